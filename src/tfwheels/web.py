"""The one HTTP client, for downloads, indexes and uploads."""

import os
import re
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

import requests
from packaging.utils import canonicalize_name
from pypi_simple import ACCEPT_ANY, DistributionPackage, ProjectPage
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies, select_proxy, should_bypass_proxies
from urllib3 import Retry
from urllib3.exceptions import InsecureRequestWarning

from tfwheels.encryption import guard_credentials
from tfwheels.files import human_size
from tfwheels.redaction import note_address

MAX_PAGE = 64 * 10**6  # Bytes of an answer that is read whole. The page of grpcio has about 5 MB.
_PAGE_SECONDS = 600
_TIMEOUT = (20, 300)  # Seconds to connect, and between bytes.
# What follows USER: and is no port. Unescaped, it would be sent as the host's name and the path.
_RAW_PASSWORD = re.compile(r"((?:\w+://)?+[^/:@\[]+:)(?!\d+/)(.*[/#?@].*)(?=@)")
BUSY = (408, 429, *range(500, 600))  # Answers after which another try may succeed.


@dataclass(frozen=True)
class Network:
    """How to reach some servers, where a settings file says more than the environment does.

    A key of `proxies` is SCHEME or SCHEME://HOST. An empty value means a direct connection.
    """

    proxies: Mapping[str, str] = field(default_factory=dict)
    certificates: str | None = None
    client_certificate: str | None = None
    trusted_hosts: tuple[str, ...] = ()  # HOST or HOST:PORT, whose certificate is not verified.

    def session(self, retries: int = 0) -> requests.Session:
        """No Retry-After is waited out, since a server may ask for hours."""
        session = _Session()
        session.cert = self.client_certificate
        retry = Retry(
            retries,
            other=0,
            backoff_factor=0.25,
            status_forcelist=BUSY,
            respect_retry_after_header=False,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Adapter(self, retry if retries else 0))
        return session

    def proxy(self, url: str) -> str:
        """It is empty for a direct connection. As in apt, a host's own proxy beats no_proxy."""
        parts = urlsplit(url)
        proxy = self.proxies.get(f"{parts.scheme}://{parts.hostname}")
        if proxy is None and not should_bypass_proxies(url, None):
            proxy = select_proxy(url, {**get_environ_proxies(url), **self.proxies})
        return address(proxy or "")


def address(typed: str) -> str:
    """A mirror's or a proxy's address as a client can use it. Its secrets are noted."""
    raw = _RAW_PASSWORD.match(typed)
    url = raw[1] + quote(raw[2], safe="%") + typed[raw.end() :] if raw else typed
    note_address(typed)
    note_address(url)
    return url


def environment_proxies() -> dict[str, str]:
    """The user's proxy variables, for another program."""
    names = ("all_proxy", "http_proxy", "https_proxy", "no_proxy")
    return {name: address(value) for name, value in os.environ.items() if name.lower() in names}


class _Session(requests.Session):
    def request(self, method: Any, url: Any, *more: Any, **options: Any) -> requests.Response:
        """conda's solver, uv and apt send a login as UTF-8, and pip as Latin-1. Both are tried."""
        parts = urlsplit(url)
        login = [unquote_to_bytes(each or "") for each in (parts.username, parts.password)]
        if all(each.isascii() for each in login):
            return super().request(method, url, *more, **options)
        options["auth"] = tuple(login)
        response = super().request(method, url, *more, **options)
        if response.status_code != requests.codes.unauthorized:
            return response
        options["auth"] = tuple(
            it.decode(errors="replace").encode("latin-1", "replace") for it in login
        )
        return super().request(method, url, *more, **options)


class _Adapter(HTTPAdapter):
    """Applies the settings at each redirect. requests would let the environment override them."""

    def __init__(self, network: Network, retries: Retry | int) -> None:
        super().__init__(max_retries=retries)
        self._network = network

    def send(  # type: ignore[override]
        self, request: requests.PreparedRequest, **options: Any
    ) -> requests.Response:
        network, parts = self._network, urlsplit(url := request.url or "")
        proxy = network.proxy(url)
        options["proxies"] = {"all": proxy} if proxy else {}
        request.headers.pop("Proxy-Authorization", None)  # It was for the environment's proxy.
        if "Authorization" in request.headers:
            guard_credentials(url, network.trusted_hosts)
        port = parts.port or 443
        trusted = {parts.hostname, f"{parts.hostname}:{port}"} & set(network.trusted_hosts)
        options["verify"] = False if trusted else network.certificates or options["verify"]
        options["timeout"] = _TIMEOUT
        with warnings.catch_warnings(action="ignore", category=InsecureRequestWarning):
            response = super().send(request, **options)
        response.iter_content = _bounded(response.iter_content)  # type: ignore[method-assign]
        return response


def _bounded(read: Callable[..., Iterator[Any]]) -> Callable[..., Iterator[Any]]:
    """requests reads every page through this. A download is read from `raw` instead."""

    def chunks(*arguments: Any, **options: Any) -> Iterator[Any]:
        size, deadline = 0, time.monotonic() + _PAGE_SECONDS
        for chunk in read(*arguments, **options):
            if (size := size + len(chunk)) > MAX_PAGE or time.monotonic() > deadline:
                limits = f"{human_size(MAX_PAGE)} and {_PAGE_SECONDS} s"
                raise ValueError(f"its answer does not end within {limits}")
            yield chunk

    return chunks


def project_files(session: requests.Session, index: str, project: str) -> list[DistributionPackage]:
    """What a simple index lists for a project, which has its normalized name."""
    if index.startswith("file:"):
        page = local_path(index) / project / "index.html"
        if not page.is_file():
            return []
        return ProjectPage.from_html(project, page.read_bytes(), page.as_uri()).packages
    headers = {"Accept": ACCEPT_ANY, "Cache-Control": "max-age=0"}
    response = session.get(under(index, f"{project}/"), headers=headers)
    if response.status_code == requests.codes.not_found:
        return []
    response.raise_for_status()
    return ProjectPage.from_response(response, project).packages


def linked_files(session: requests.Session, place: str, project: str) -> list[DistributionPackage]:
    """What a folder or a page of pip's find-links has of a project."""
    page: str | bytes
    if not place.startswith("file:"):
        (response := session.get(place)).raise_for_status()
        page, base = response.content, response.url
    elif (path := local_path(place)).is_dir():
        page = "".join(f'<a href="{it.as_uri()}">{escape(it.name)}</a>' for it in path.iterdir())
        base = place
    else:
        page, base = path.read_bytes() if path.is_file() else b"", place
    files = ProjectPage.from_html(project, page, base).packages
    return [each for each in files if canonicalize_name(each.project or "") == project]


def under(base: str, path: str) -> str:
    """An address below `base`, with any token that `base` has as its query."""
    folder, mark, query = base.partition("?")
    return f"{folder.rstrip('/')}/{path}{mark}{query}"


def local_path(url: str) -> Path:
    return Path(unquote(urlsplit(url).path))


def status_of(error: BaseException) -> int | None:
    refused = isinstance(error, requests.HTTPError) and error.response is not None
    return error.response.status_code if refused else None  # type: ignore[attr-defined]


def may_pass(error: BaseException) -> bool:
    """No retry mends a refusal, a malformed address or a bad certificate."""
    if status := status_of(error):
        return status in BUSY
    return not isinstance(error, ValueError) and "CERTIFICATE_VERIFY_FAILED" not in str(error)


def cause(error: BaseException) -> str:
    """The innermost reason, without the layers that requests wraps around it."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        wait = error.response.headers.get("Retry-After")
        asked = f", with Retry-After: {wait}" if wait else ""
        return f"{error.response.status_code} {error.response.reason}{asked}"
    inner = error.__cause__ or error.__context__
    return cause(inner) if inner else str(error).partition("\n")[0]
