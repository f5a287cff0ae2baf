"""Where each origin's files are served. No address is ours: each is a setting or a client's own.

The clients' modules load late, so that a finished build is quick.
"""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tfwheels.encryption import guard_credentials
from tfwheels.errors import BRING_BUNDLE, Error
from tfwheels.executor import Executor

if TYPE_CHECKING:
    from tfwheels.store.settings import Settings
    from tfwheels.web import Network

SECURITY = "debian_security"  # It has a release before Debian's main pool does, or in its place.
SNAPSHOT = "debian_snapshot"  # The origin that has all that Debian's mirrors have ever had.

_SYSTEM_CERTIFICATES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")


def variable(origin: str) -> str:
    return f"TFWHEELS_{origin.upper()}_MIRROR"


@dataclass
class Mirrors:
    """With `offline`, that folder is the one package index, and no other origin has a mirror."""

    executor: Executor
    offline: Path | None = None
    _read: dict[str, "Settings"] = field(default_factory=dict)

    def of(self, origin: str) -> list[str]:
        """Base addresses, with no closing slash, in the order to try them."""
        if self.offline:
            if origin != "pypi":
                message = (
                    f"The cache lacks a file from {origin}, and --offline forbids fetching it."
                )
                raise Error(message, BRING_BUNDLE)
            return [self.offline.as_uri()]
        urls = os.environ.get(variable(origin), "").split() or self._settings(origin).mirrors
        return list(dict.fromkeys(self._address(url, origin).rstrip("/") for url in urls))

    def links(self) -> list[str]:
        """The folders and pages of pip's find-links, which it searches beside any index."""
        if self.offline or os.environ.get(variable("pypi")):
            return []
        return [self._address(url, "pypi") for url in self._settings("pypi").links]

    def network(self, origin: str) -> "Network":
        """The proxies and certificates that the origin's own client is told to use."""
        own = self._settings(origin).network
        for path in filter(None, (own.certificates, own.client_certificate)):
            if not Path(path).exists():
                raise Error(
                    f"The certificate {path} does not exist.", f"Correct {origin}'s settings."
                )
        bundles = [os.environ.get(name) for name in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE")]
        present = (it for it in (*bundles, *_SYSTEM_CERTIFICATES) if it and Path(it).is_file())
        return replace(own, certificates=own.certificates or next(present, None))

    def _settings(self, origin: str) -> "Settings":
        if origin not in self._read:
            self._read[origin] = self._ask_client(origin)
        return self._read[origin]

    def _ask_client(self, origin: str) -> "Settings":
        from tfwheels.store.settings import Settings, apt, conda, pip

        match origin:
            case "conda":
                return conda.settings()
            case "debian":
                return apt.settings(self.executor)
            case "pypi":
                return pip.settings(self.executor)
            case "github":
                return Settings(["https://github.com"])
        if os.environ.get(variable("debian")):  # Whoever lists those has said where a build may go.
            return Settings([])
        if origin == SECURITY:
            return apt.settings(self.executor, "-Security")
        from tfwheels.store import snapshot

        return Settings([snapshot.usual()])

    def _address(self, text: str, origin: str) -> str:
        from tfwheels.web import address

        if text.startswith(("/", "~/")):
            return Path(text).expanduser().as_uri()
        if not re.fullmatch(r"https?://\S+|file:.+", text, re.I):
            raise Error(  # It is not quoted: there is no telling where a bad one has its password.
                f"A {origin} mirror is neither an http, https or file URL nor a full path.",
                f"Correct it in {variable(origin)} or in its client's settings.",
            )
        if re.match(r"\w+://[^/]*@|http.*\?", url := address(text)):  # uv and rattler get it too.
            guard_credentials(url, self._settings(origin).network.trusted_hosts)
        return url
