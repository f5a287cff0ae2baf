"""What a destination already holds, as its simple index tells."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from urllib.parse import urljoin

import requests
from packaging.utils import canonicalize_name
from pypi_simple import DistributionPackage, UnsupportedRepoVersionError
from urllib3.exceptions import HTTPError as TransportError

from tfwheels import web
from tfwheels.errors import Error
from tfwheels.wheelhouse.publish.destination import Destination

_GIVE_INDEX = "Give --index-url the address from which pip installs that destination's wheels."
_LARGEST_MIB = 4096  # Of a file that we hash. One that never ends then differs from ours.
_FORM = re.compile(r"<input[^>]*password|<form(?![^>]*refresh)", re.I)  # devpi has one to refresh.
_LINK = re.compile(r"""<a\s[^>]*?href=["']?([^"'\s>]*)[^>]*>([^<]*)""", re.I)


class _Elsewhere(ValueError):
    """The server sends us to another one."""


class UnreadableIndex(Error):
    """It may or may not hold the file."""


class RemoteIndex:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._index = destination.index
        self._fronts: dict[str, set[str]] = {}

    @property
    def url(self) -> str:
        return self._index.url

    def locate(self) -> None:
        """Where the address is only a guess, try devpi's too. A wrong one would seem empty."""
        if self._destination.index_is_guessed:
            try:
                self._projects()
            except UnreadableIndex as error:
                guess = self._index
                self._index = replace(guess, url=guess.url.removesuffix("simple/") + "+simple/")
                try:
                    self._projects()
                except UnreadableIndex:
                    self._index = guess
                    if guess.url.endswith("/simple/simple/"):
                        remedy = "Take simple/ off the end of the upload address."
                        raise UnreadableIndex(error.message, remedy) from None
                    raise error from None

    def confirm_absent(self, project: str) -> None:
        """A page that is missing or empty means a new project only on an index that says so."""
        if self._destination.is_pypi:  # It never replaces a file.
            return
        try:
            listed = project in self._projects()
        except UnreadableIndex as error:
            remedy = (
                f"{error.remedy} If it is right, and {project} is new there, add --first-upload."
            )
            raise UnreadableIndex(error.message, remedy) from None
        if listed and not self._is_served(project):
            message = f"Cannot read the index at {self.url}: it lists {project}, but not its files."
            raise UnreadableIndex(message, f"{_GIVE_INDEX} If it has none, add --first-upload.")

    def _projects(self) -> set[str]:
        """Those on the index's front page."""
        if self.url not in self._fronts:
            self._fronts[self.url] = _linked_projects(self._page(self.url), self._explain)
        return self._fronts[self.url]

    def _is_served(self, project: str) -> bool:
        with suppress(UnreadableIndex):
            return not _FORM.search(self._page(web.under(self.url, f"{project}/")))
        return False

    def _page(self, url: str) -> str:
        with self._session() as session:
            session.hooks["response"].append(self._stay)
            (response := session.get(url, headers={"Accept": "text/html"})).raise_for_status()
            return response.content.decode(errors="replace")

    def files(self, project: str) -> dict[str, DistributionPackage]:
        with self._session() as session:
            session.hooks["response"].append(self._stay)
            try:
                files = web.project_files(session, self._index.url, project)
            except _Elsewhere:
                return {}
        return {file.filename: file for file in files if file.package_type}

    def sha256(self, file: DistributionPackage) -> str:
        """As the index states it, or else from the file itself."""
        if stated := file.digests.get("sha256"):
            return stated.lower()
        digest = hashlib.sha256()
        with (
            self._session() as session,
            session.get(file.url, stream=True) as response,
        ):
            response.raise_for_status()
            for chunk in islice(response.raw.stream(1 << 20, decode_content=True), _LARGEST_MIB):
                digest.update(chunk)
        return digest.hexdigest()

    def _stay(self, response: requests.Response, **_: object) -> None:
        """Servers redirect to PyPI for a project that they lack. PyPI's files are not theirs."""
        if response.is_redirect:
            target = urljoin(response.url, response.headers["Location"])
            if not self._index.shares_origin(target):
                raise _Elsewhere("it redirects to another server")

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._index.shares_origin(request.url or ""):
            request.prepare_auth((self._index.username, self._index.password))
        return request

    @contextmanager
    def _session(self) -> Iterator[requests.Session]:
        with self._destination.network.session(retries=4) as session:
            session.auth = self._authorize if self._index.secrets else None
            try:
                yield session
            except (OSError, TransportError, ValueError, UnsupportedRepoVersionError) as error:
                raise self._explain(error) from None

    def _explain(self, error: Exception) -> Error:
        remedy = _GIVE_INDEX
        if status := web.status_of(error):
            if status in (401, 403):
                remedy = "Set TWINE_USERNAME and TWINE_PASSWORD to an account that may read it."
        elif "certificate" in str(error):
            remedy = "If the server has its own certificate authority, name it in TWINE_CERT."
        elif isinstance(error, OSError):
            remedy = "Check the address and that the server is up, then run the command again."
        cause = self._destination.redact(web.cause(error))
        return UnreadableIndex(f"Cannot read the index at {self._index.url}: {cause}", remedy)


def _linked_projects(page: str, explain: Callable[[Exception], Error]) -> set[str]:
    """A simple index links each project by its name. A sign-in page or a list of files does not."""
    links = [
        (to.rstrip("/").rpartition("/")[2], text.strip(" /\n")) for to, text in _LINK.findall(page)
    ]
    names = {
        canonicalize_name(to)
        for to, text in links
        if canonicalize_name(text) == canonicalize_name(to)
    }
    says_so = re.search(r"(?i)simple.(index|package|list)|repository-version|index of|^\s*$", page)
    lists_files = any(re.search(r"\.(whl|tar\.gz)\b", to) for to, _ in links)
    if lists_files or _FORM.search(page) or not (says_so or len(names) > len(links) / 2):
        raise explain(ValueError("that page is no simple index"))
    return set(names)
