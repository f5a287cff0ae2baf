"""Downloads that are retried, resumed, and verified by hash."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import requests
from pypi_simple import DistributionPackage, NoSuchProjectError, ProjectPage, PyPISimple
from urllib3.exceptions import HTTPError as TransportError

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.recipe.lock import File
from tfwheels.store.mirrors import Mirrors, variable

_PAUSES = (0.5, 1, 2, 4, 8)  # Seconds before each retry. One that gained bytes is not counted.
_TIMEOUT = (20, 120)  # To connect, and between bytes.
_PASSING = (408, 429)  # As are all 5xx.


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
        if file.sha256 and sha256(destination) == file.sha256:
            return
        reasons = []
        with self._session(file.origin) as session:
            for mirror in self._mirrors(file.origin):
                try:
                    self._fetch_from(session, mirror, file, destination)
                    return
                except _Refused as refusal:
                    reasons.append(_redact(f"{mirror}: {refusal}"))
        raise Error(
            "\n".join([f"Cannot download {file.filename}.", *reasons]),
            f"Check the network, or set {variable(file.origin)} to a mirror that has it. "
            "A file whose hash differs from the lock's is never accepted.",
        )

    def releases(self, project: str) -> Iterator[DistributionPackage]:
        """Every file of a project, on each of pip's indexes."""
        with self._session("pypi") as session:
            for index in self._mirrors("pypi"):
                try:
                    if (index, project) not in self._pages:
                        self._pages[index, project] = _project_page(session, index, project)
                    yield from self._pages[index, project]
                except requests.RequestException as error:
                    raise Error(
                        _redact(f"Cannot list {project} at {index}: {_cause(error)}"),
                        f"Check the network, or set {variable('pypi')}.",
                    ) from error

    def _mirrors(self, origin: str) -> list[str]:
        if mirrors := self.mirrors.of(origin):
            return mirrors
        raise Error(f"This machine names no {origin} mirror.", f"Set {variable(origin)}.")

    def _session(self, origin: str) -> requests.Session:
        session = requests.Session()
        session.proxies = self.mirrors.proxies(origin)
        session.verify = self.mirrors.certificates(origin) or True
        return session

    def _fetch_from(self, session: requests.Session, mirror: str, file: File, path: Path) -> None:
        pauses = iter(_PAUSES)
        resumed = False
        most = path.stat().st_size
        while True:
            try:
                url = _address(session, mirror, file)
                self.log(_redact(f"GET {url} from byte {path.stat().st_size}"))
                resumed |= self._transfer(session, url, path)
            except (requests.RequestException, TransportError) as error:
                self.log(_redact(_cause(error)))
                if path.stat().st_size > most:
                    most, pauses = path.stat().st_size, iter(_PAUSES)
                if _final(error) or (pause := next(pauses, None)) is None:
                    raise _Refused(_cause(error)) from error
                time.sleep(pause)
                continue
            found = sha256(path)
            if file.sha256 in ("", found):
                return
            path.write_bytes(b"")
            if not resumed:
                raise _Refused(f"its SHA-256 is {found}, but the lock says {file.sha256}")
            resumed = False  # The bytes that we went on from may have been the bad ones.

    def _transfer(self, session: requests.Session, url: str, path: Path) -> bool:
        """Complete `path`, and say whether any of its earlier bytes were kept."""
        if url.startswith("file:"):
            if not _local(url).is_file():
                raise _Refused("it has no such file")
            shutil.copyfile(_local(url), path)
            return False
        start = path.stat().st_size
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response:
            if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return True
            response.raise_for_status()
            resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
            with path.open("ab" if resumed else "wb") as output:
                # Undecoded: some servers label a .tar.gz as a gzipped transfer.
                for chunk in response.raw.stream(1 << 18, decode_content=False):
                    output.write(chunk)
                    self.progress(output.tell())
        return resumed


def _address(session: requests.Session, mirror: str, file: File) -> str:
    if file.origin != "pypi":
        return f"{mirror}/{quote(file.path, safe='/+~')}"
    for package in _project_page(session, mirror, file.path.partition("/")[0]):
        if package.filename == file.filename:
            return _with_credentials_of(mirror, package.url)
    raise _Refused("it lists no such file")


def _with_credentials_of(index: str, url: str) -> str:
    """A private index links to its own files without the password that they need."""
    home, link = urlsplit(index), urlsplit(url)
    if (home.scheme, home.netloc.rpartition("@")[2]) == (link.scheme, link.netloc):
        return link._replace(netloc=home.netloc).geturl()
    return url


def _project_page(session: requests.Session, index: str, project: str) -> list[DistributionPackage]:
    if index.startswith("file:"):
        page = _local(index) / project / "index.html"
        if not page.is_file():
            return []
        return ProjectPage.from_html(project, page.read_bytes(), page.as_uri()).packages
    try:
        return PyPISimple(index, session=session).get_project_page(project, _TIMEOUT).packages
    except NoSuchProjectError:
        return []


def _local(url: str) -> Path:
    return Path(unquote(urlsplit(url).path))


def _final(error: Exception) -> bool:
    """A refusal, a malformed address or a bad certificate: no retry will mend these."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code < 500 and error.response.status_code not in _PASSING
    return isinstance(error, ValueError) or "CERTIFICATE_VERIFY_FAILED" in str(error)


def _cause(error: BaseException) -> str:
    """The innermost reason, without the layers that requests wraps around it."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"{error.response.status_code} {error.response.reason}"
    inner = error.__cause__ or error.__context__
    return _cause(inner) if inner else str(error)


def _redact(text: str) -> str:
    """Hide passwords, and the tokens that conda puts in a path."""
    return re.sub(r"(?<=://)[^/\s]+(?=@)|(?<=/t/)[^/\s]+", "***", text)
