"""Where an upload goes and as whom, from the settings that twine reads."""

import configparser
import html
import os
import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import quote, unquote, urlsplit

from twine import auth, repository, utils
from twine.exceptions import NonInteractive, TwineException

from tfwheels.errors import Error, choices

# For each host that takes uploads for PyPI or TestPyPI, the site that lists them.
_PYPI_SITES = {
    urlsplit(address).hostname: site
    for address, site in (
        (repository.WAREHOUSE, repository.WAREHOUSE_WEB),
        (repository.WAREHOUSE_WEB, repository.WAREHOUSE_WEB),
        (repository.OLD_WAREHOUSE, repository.WAREHOUSE_WEB),
        (repository.LEGACY_PYPI, repository.WAREHOUSE_WEB),
        (repository.TEST_WAREHOUSE, repository.TEST_WAREHOUSE),
        (repository.LEGACY_TEST_PYPI, repository.TEST_WAREHOUSE),
    )
}
_HIDDEN = "****"


@dataclass(frozen=True)
class Address:
    """A URL that is safe to print, and the credentials that go with it."""

    url: str
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if re.search(r"[^\x01-\xff]", self.username + self.password):
            raise Error(
                "The user name or password has a character that twine cannot send.",
                "Use Latin-1 characters only, or an API token.",
            )

    @classmethod
    def parse(cls, url: str, origin: str) -> "Address":
        # The message never quotes the URL: there is no telling where a bad one has its password.
        with suppress(ValueError):
            parts = urlsplit(url.strip())
            bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
            reachable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            if reachable and not re.search(r"[@?#\s]", bare):
                return cls(bare, unquote(parts.username or ""), unquote(parts.password or ""))
        raise Error(
            f"{origin} is not a URL of the form http[s]://HOST[:PORT]/PATH.",
            "Correct it. Credentials are best given in TWINE_USERNAME and TWINE_PASSWORD.",
        )

    def shares_origin(self, url: str) -> bool:
        """Whether `url` is on this server, so that it may be sent these credentials."""
        ours, theirs = urlsplit(self.url), urlsplit(url)
        as_secure = theirs.scheme in (ours.scheme, "https")
        return as_secure and ours.netloc.lower() == theirs.netloc.lower()

    @property
    def secrets(self) -> set[str]:
        secret = self.password or self.username  # Some indexes take a token as the name.
        header = b64encode(f"{self.username}:{self.password}".encode("latin-1")).decode()
        return {secret, quote(secret, safe=""), html.unescape(secret), header} if secret else set()


@dataclass(frozen=True)
class Destination:
    upload: Address
    index: Address
    index_is_guessed: bool
    ca_cert: str | None
    client_cert: str | None

    @property
    def is_pypi(self) -> bool:
        """TestPyPI too, which has the same rules."""
        return _pypi_site(self.upload) is not None

    @property
    def extra_index_url(self) -> str | None:
        """What pip must be told, if anything, to find the wheels."""
        return None if _pypi_site(self.index) == repository.WAREHOUSE_WEB else self.index.url

    def redact(self, text: str) -> str:
        """For all that twine or a server says."""
        for secret in sorted(self.upload.secrets | self.index.secrets, key=len, reverse=True):
            text = text.replace(secret, _HIDDEN)
        return re.sub(r"(?<=://)[^/\s]+(?=@)", _HIDDEN, text)


def find_destination(
    *, name: str = "", url: str = "", index_url: str = "", username: str = "", config_file: str = ""
) -> Destination:
    """Flags come before the environment, and that before .pypirc. There is no default."""
    upload, section = _choose(name, url, config_file or utils.DEFAULT_CONFIG_FILE)

    def setting(key: str, variable: str) -> str:
        return os.environ.get(variable) or section.get(key) or ""

    upload = Address(
        upload.url,
        username or setting("username", "TWINE_USERNAME") or upload.username,
        setting("password", "TWINE_PASSWORD") or upload.password,
    )
    site = _pypi_site(upload)
    if not site:
        upload = _with_keyring(upload)
    if index_url:
        index = Address.parse(index_url, "--index-url")
    else:
        index = Address(f"{(site or upload.url).rstrip('/').removesuffix('/legacy')}/simple/")
    if not site and not index.secrets and upload.shares_origin(index.url):
        index = replace(upload, url=index.url)
    return Destination(
        upload,
        index,
        index_is_guessed=not (site or index_url),
        ca_cert=setting("ca_cert", "TWINE_CERT") or None,
        client_cert=section.get("client_cert"),
    )


def _choose(name: str, url: str, config_file: str) -> tuple[Address, utils.RepositoryConfig]:
    if name and url:
        raise Error("--repository and --repository-url each name a destination.", "Give only one.")
    if url:
        return Address.parse(url, "--repository-url"), {}
    if not name and (url := os.environ.get("TWINE_REPOSITORY_URL", "")):
        return Address.parse(url, "TWINE_REPOSITORY_URL"), {}

    sections = _read_pypirc(config_file)
    name = name or os.environ.get("TWINE_REPOSITORY", "")
    if re.search("[/:@]", name) and name not in sections:
        raise Error("The repository's name looks like a URL.", "Give a URL to --repository-url.")
    section = sections.get(name or "pypi", {})
    if not (url := section.get("repository") or ""):
        raise Error(
            f"{config_file} gives no address for a repository named {name}.",
            "It needs a section with `repository = URL`, listed in [distutils] index-servers. "
            + choices(name, sections),
        )
    address = Address.parse(url, f"The repository of [{name or 'pypi'}] in {config_file}")
    if not name and _pypi_site(address):
        raise Error(
            "No destination is set. PyPI is not assumed: these names belong to others there.",
            "Give --repository-url URL (or TWINE_REPOSITORY_URL), or --repository NAME (or "
            f"TWINE_REPOSITORY) with one of: {', '.join(sections)}. "
            "`tfwheels index --out DIR` needs no server.",
        )
    return address, section


def _read_pypirc(path: str) -> dict[str, utils.RepositoryConfig]:
    try:
        return utils.get_config(path)
    except (configparser.Error, TwineException):
        # The parser's own message quotes the line, which may be the password's.
        raise Error(
            f"{path} is not a sound .pypirc file.",
            "It takes [sections] of `key = value` lines, each once, in plain UTF-8.",
        ) from None


def _with_keyring(address: Address) -> Address:
    """Look up what is missing as twine would, since reading the index may need it too."""
    given = auth.CredentialInput(address.username or None, address.password or None)
    resolver = auth.Private({"repository": address.url}, given)
    with suppress(NonInteractive):
        return Address(address.url, resolver.username or "", resolver.password or "")
    return address


def _pypi_site(address: Address) -> str | None:
    return _PYPI_SITES.get((urlsplit(address.url).hostname or "").rstrip("."))
