"""Downloads that are retried, resumed, and verified by hash."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlsplit

import requests
from pypi_simple import DistributionPackage, UnsupportedRepoVersionError
from urllib3.exceptions import HTTPError as TransportError

from tfwheels import web
from tfwheels.encryption import is_exposed
from tfwheels.errors import Error
from tfwheels.files import human_size, sha256
from tfwheels.recipe.lock import File
from tfwheels.redaction import redact
from tfwheels.store.mirrors import SECURITY, SNAPSHOT, Mirrors, variable

_PAUSES = (0.5, 1, 2, 4, 8)  # Seconds before each retry. One that gained bytes is not counted.
_LARGEST = 4 * 10**9  # Bytes of a file whose size no lock has.
# A ValueError is a malformed address, or a page that is no index.
_FAILURES = (requests.RequestException, TransportError, UnsupportedRepoVersionError, ValueError)

_Locate = Callable[[requests.Session, str, File], Iterator[str]]  # A file's addresses on a mirror.
_List = Callable[[requests.Session, str, str], list[DistributionPackage]]
_Act = Callable[[requests.Session, Callable[[], Iterator[str]], File], None]


class _Refused(Exception):
    """This address does not give the file, and asking again will not help."""


@dataclass(frozen=True)
class Downloader:
    mirrors: Mirrors
    log: Callable[[str], None]
    progress: Callable[[int], None]
    _pages: dict[tuple[str, str], list[DistributionPackage]] = field(default_factory=dict)

    def fetch(self, file: File, destination: Path) -> None:
        """Go on from any bytes that `destination` has. With no hash in `file`, take what comes."""
        destination.touch()
        if not file.sha256 or sha256(destination) != file.sha256:
            self._from_any_mirror(file, partial(self._fetch_from, path=destination))

    def find(self, file: File) -> str:
        """The first mirror that has the file. For `pypi:PROJECT/`, any file of that project."""
        return self._from_any_mirror(file, _look)

    def _from_any_mirror(self, file: File, act: _Act) -> str:
        reasons = []
        for mirror, locate in self._places(file.origin):
            with self.mirrors.network(file.origin).session() as session:
                try:
                    act(session, partial(locate, session, mirror, file), file)
                    return mirror
                except _Refused as refusal:
                    reasons.append(redact(f"{mirror}: {refusal}"))
        reasons = reasons or [f"This machine's settings name no mirror of {file.origin}."]
        raise Error(
            "\n".join([f"Cannot download {file.filename or file.path}.", *reasons]),
            f"Check the network, or set {variable(file.origin)} to a mirror that has it. "
            "A file whose hash differs from the lock's is never accepted.",
        )

    def releases(self, project: str) -> Iterator[DistributionPackage]:
        """Every file of a project, wherever pip would look."""
        with self.mirrors.network("pypi").session() as session:
            for index, list_files in self._listings():
                try:
                    if (index, project) not in self._pages:
                        self._pages[index, project] = list_files(session, index, project)
                except _FAILURES as error:
                    raise Error(
                        redact(f"Cannot list {project} at {index}: {web.cause(error)}"),
                        f"Check the network, or set {variable('pypi')}.",
                    ) from error
                yield from self._pages[index, project]

    def has_left(self, file: File) -> bool:
        """Does every mirror say that it has no such file? One that cannot be asked does not."""
        with self.mirrors.network(file.origin).session() as session, suppress(*_FAILURES):
            urls = [next(_by_path(session, each, file)) for each in self.mirrors.of(file.origin)]
            return bool(urls) and all(
                not web.local_path(url).exists()
                if url.startswith("file:")
                else session.head(url, allow_redirects=True).status_code == HTTPStatus.NOT_FOUND
                for url in urls
            )
        return False

    def _listings(self) -> list[tuple[str, _List]]:
        indexes: list[tuple[str, _List]] = [
            (it, web.project_files) for it in self.mirrors.of("pypi")
        ]
        return indexes + [(each, web.linked_files) for each in self.mirrors.links()]

    def _places(self, origin: str) -> Iterator[tuple[str, _Locate]]:
        if origin == "pypi":
            yield from ((place, partial(_listed, how)) for place, how in self._listings())
            return
        mirrors = self.mirrors.of(origin)
        yield from ((each, _by_path) for each in mirrors)
        if origin == "debian":
            # A mirror that carries Debian's other archives has them beside the main one.
            usual = [each for each in mirrors if each.endswith("/debian")]
            security = [*self.mirrors.of(SECURITY), *(f"{each}-security" for each in usual)]
            yield from ((each, _in_security_pool) for each in dict.fromkeys(security))
            yield from ((f"{each}-archive/debian", _by_path) for each in usual)
            from tfwheels.store import snapshot  # Seldom needed, and slow to load.

            yield from ((each, snapshot.addresses) for each in self.mirrors.of(SNAPSHOT))

    def _fetch_from(
        self, session: requests.Session, urls: Callable[[], Iterator[str]], file: File, path: Path
    ) -> None:
        pauses, most = iter(_PAUSES), path.stat().st_size
        while True:
            try:
                refusal = _Refused("it has no such file")
                for url in urls():
                    try:
                        return self._verified(session, url, file, path)
                    except _Refused as error:
                        refusal = error
                raise refusal
            except _FAILURES as error:
                self.log(redact(web.cause(error)))
                if path.stat().st_size > most:
                    most, pauses = path.stat().st_size, iter(_PAUSES)
                if not web.may_pass(error) or (pause := next(pauses, None)) is None:
                    raise _Refused(web.cause(error)) from error
                time.sleep(pause)

    def _verified(self, session: requests.Session, url: str, file: File, path: Path) -> None:
        self.log(redact(f"GET {url} from byte {path.stat().st_size}"))
        if file.origin == "github" and not file.sha256 and is_exposed(url):
            raise _Refused("no lock has its hash yet, so it is taken only over https")
        resumed = self._transfer(session, url, path, max(file.size or _LARGEST, web.MAX_PAGE))
        if file.sha256 not in ("", found := sha256(path)):
            path.write_bytes(b"")
            if not resumed:
                raise _Refused(f"its SHA-256 is {found}, but the lock says {file.sha256}")
            self._verified(session, url, file, path)  # The earlier bytes may be the bad ones.

    def _transfer(self, session: requests.Session, url: str, path: Path, limit: int) -> bool:
        """Complete `path`, and say whether any of its earlier bytes were kept."""
        if url.startswith("file:"):
            if not web.local_path(url).is_file():
                raise _Refused("it has no such file")
            shutil.copyfile(web.local_path(url), path)
            return False
        start = path.stat().st_size
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        with session.get(url, headers=headers, stream=True) as response:
            if response.status_code == HTTPStatus.NOT_FOUND:
                raise _Refused("404 Not Found")
            if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return True
            response.raise_for_status()
            resumed = start > 0 and response.status_code == HTTPStatus.PARTIAL_CONTENT
            with path.open("ab" if resumed else "wb") as output:
                # Undecoded: some servers label a .tar.gz as a gzipped transfer.
                for chunk in response.raw.stream(1 << 18, decode_content=False):
                    output.write(chunk)
                    self.progress(output.tell())
                    if output.tell() > limit:
                        output.truncate(0)
                        raise _Refused(f"its answer does not end within {human_size(limit)}")
        return resumed


def _look(session: requests.Session, urls: Callable[[], Iterator[str]], file: File) -> None:
    """Asks for one byte, as some servers refuse HEAD."""
    try:
        url = next(urls(), None)
        if url is None or (url.startswith("file:") and not web.local_path(url).is_file()):
            raise _Refused("it has no such file")
        if not url.startswith("file:"):
            with session.get(url, headers={"Range": "bytes=0-0"}, stream=True) as response:
                response.raise_for_status()
                if response.headers.get("Content-Type", "").startswith("text/html"):
                    raise _Refused("it answers with a web page, perhaps to sign in")
    except _FAILURES as error:
        raise _Refused(web.cause(error)) from error


def _by_path(_: requests.Session, mirror: str, file: File) -> Iterator[str]:
    yield web.under(mirror, quote(file.path, safe="/+~"))


def _in_security_pool(session: requests.Session, mirror: str, file: File) -> Iterator[str]:
    """A lock names a file as in the main pool, to which Debian moves it at a point release."""
    if file.path.startswith("pool/"):
        moved = replace(file, name=file.name.replace("pool/", "pool/updates/", 1))
        yield from _by_path(session, mirror, moved)


def _listed(list_files: _List, session: requests.Session, index: str, file: File) -> Iterator[str]:
    for package in list_files(session, index, file.path.partition("/")[0]):
        if file.filename in (package.filename, ""):
            yield _with_credentials_of(index, package.url)


def _with_credentials_of(index: str, url: str) -> str:
    """A private index links to its own files without the password that they need."""
    home, link = urlsplit(index), urlsplit(url)
    if (home.scheme, home.netloc.rpartition("@")[2]) == (link.scheme, link.netloc):
        return link._replace(netloc=home.netloc).geturl()
    return url
