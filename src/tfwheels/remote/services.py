"""The addresses and logins of remote services, and whether they answer."""

import os
import re
import socket
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from tfwheels.encryption import guard_credentials
from tfwheels.errors import Error
from tfwheels.remote.folder import DiskCache

HEADERS = "TFWHEELS_REMOTE_HEADERS"

_ONE_CACHE = "Leave out --remote-cache: an executor has a cache of its own."

_PORTS = {"grpc": 80, "grpcs": 443, "http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)*")  # Bazel can tie credentials to no other.
_HEADER = re.compile(r"([\w.-]+) *[:=] *([!-~][ -~]*)", re.ASCII)
FOR_SECRETS = f"Put credentials in {HEADERS}, as in 'Authorization: Bearer TOKEN'."

_GRPC, _HTTP = ("grpc", "grpcs"), ("http", "https")
_PATIENCE_SECONDS = 10
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"


@dataclass(frozen=True)
class Service:
    """`url` holds no credentials, so it may be shown. `headers` may not."""

    url: str
    host: str
    port: int
    instance: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_grpc(self) -> bool:
        return self.url.startswith("grpc")


@dataclass(frozen=True)
class Remote:
    cache: Service | None = None
    executor: Service | None = None
    folder: DiskCache | None = None  # In place of a cache that is a service.

    @classmethod
    def of(cls, cache: str | None, executor: str | None) -> "Remote":
        if cache and _is_folder(cache):
            if executor is not None:
                raise Error("A folder cannot be the cache of an executor.", _ONE_CACHE)
            return cls(folder=DiskCache(Path(cache).expanduser().absolute()))
        remote = cls(
            None if cache is None else _service("--remote-cache", cache, _GRPC + _HTTP),
            None if executor is None else _service("--remote-executor", executor, _GRPC),
        )
        if remote.cache and remote.executor:
            _check_pair(remote.cache, remote.executor)
        return remote

    @property
    def services(self) -> list[Service]:
        return [each for each in (self.cache, self.executor) if each]


def silence(service: Service) -> str | None:
    """Why the service gives no sign of life, if it gives none.

    A server that has hung still accepts connections. Any other answers the greeting or hangs up,
    whichever protocol it speaks.
    """
    try:
        with socket.create_connection((service.host, service.port), _PATIENCE_SECONDS) as link:
            link.sendall(_HTTP2_GREETING)
            link.recv(1)
    except ConnectionResetError:
        return None
    except (OSError, UnicodeError) as error:
        return getattr(error, "strerror", None) or str(error)
    return None


def _is_folder(given: str) -> bool:
    """What may be an address with a slip in it is not made a folder: it could hold a password."""
    return bool(given) and ":" not in given and "@" not in given.partition("/")[0]


def _service(flag: str, given: str, schemes: tuple[str, ...]) -> Service:
    """No error repeats the address, which may hold a password."""
    forms = ", ".join(f"{scheme}://HOST:PORT" for scheme in schemes)
    remedy = f"Write one of {forms}. In a password, write / ? # and @ as %2F %3F %23 and %40."
    if flag == "--remote-cache":
        remedy += " Or name a folder, whose path has no colon."
    try:
        parts = urlsplit(given)
        port = parts.port
    except ValueError:
        raise Error(f"{flag} has no valid host and port.", remedy) from None
    if parts.scheme not in schemes:
        raise Error(f"{flag} does not start with {' or '.join(schemes)}.", remedy)
    if not parts.hostname or port == 0 or not re.fullmatch(r"[!-~]+", given):
        raise Error(f"{flag} has no valid host and port.", remedy)
    if parts.query or parts.fragment or "@" in parts.path:
        raise Error(f"{flag} has ?, # or @ after its host.", f"{remedy}\n{FOR_SECRETS}")
    headers = _headers() | _login(parts)
    if headers and not _HOST.fullmatch(parts.hostname):
        message = f"Bazel cannot give credentials to the host of {flag}."
        raise Error(message, "Use an IPv4 address, or a name of letters, digits, - and dots.")
    if headers:
        guard_credentials(given)
    port = port or _PORTS[parts.scheme]
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    url, path = f"{parts.scheme}://{host}:{port}", parts.path.strip("/")
    if parts.scheme.startswith("grpc"):
        return Service(url, parts.hostname, port, path, headers)
    return Service(f"{url}/{path}".rstrip("/"), parts.hostname, port, "", headers)


def _login(parts: SplitResult) -> dict[str, str]:
    if parts.username is None:
        return {}
    login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return {"authorization": f"Basic {b64encode(login).decode()}"}


def _headers() -> dict[str, str]:
    headers = {}
    for number, line in enumerate(os.environ.get(HEADERS, "").splitlines(), 1):
        if match := _HEADER.fullmatch(line.strip()):
            headers[match[1].lower()] = match[2]
        elif line.strip():
            message = f"Line {number} of {HEADERS} is not a header."
            raise Error(message, "Write one to a line, in ASCII, as NAME: VALUE.")
    return headers


def _check_pair(cache: Service, executor: Service) -> None:
    if not cache.is_grpc:
        raise Error("Bazel cannot use an HTTP cache together with an executor.", _ONE_CACHE)
    if cache.instance != executor.instance:
        raise Error("The cache and the executor name different instances.", _ONE_CACHE)
    if cache.host == executor.host and cache.headers != executor.headers:
        raise Error("The cache and the executor have different logins on one host.", _ONE_CACHE)
