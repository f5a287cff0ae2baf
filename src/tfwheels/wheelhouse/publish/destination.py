"""Where an upload goes and as whom, from the settings that twine reads."""

import configparser
import os
import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from twine import auth, repository, utils
from twine.exceptions import NonInteractive

from tfwheels.encryption import guard_credentials
from tfwheels.errors import Error, choices
from tfwheels.files import read_text
from tfwheels.redaction import redact
from tfwheels.web import Network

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
        return {secret, quote(secret, safe=""), header} if secret else set()


@dataclass(frozen=True)
class Destination:
    upload: Address
    index: Address
    index_is_guessed: bool
    network: Network

    @property
    def is_pypi(self) -> bool:
        """TestPyPI too, which has the same rules."""
        return _pypi_site(self.upload) is not None

    def login(self) -> tuple[str, str] | None:
        """For one upload. PyPI's token may be in the keyring, or be minted for a trusted job."""
        address = _completed(self.upload) if self.is_pypi else self.upload
        return (address.username, address.password) if address.secrets else None

    def redact(self, text: str) -> str:
        """A server may repeat what it was sent."""
        return redact(text, self.upload.secrets | self.index.secrets)


def find_destination(
    *, name: str = "", url: str = "", index_url: str = "", username: str = "", config_file: str = ""
) -> Destination:
    """Flags come before the environment, and that before .pypirc. There is no default."""
    if url and config_file:
        raise Error(
            "--repository-url does not read --config-file.", "Use --repository NAME instead."
        )
    upload, section = _choose(name, url, config_file or utils.DEFAULT_CONFIG_FILE)

    def setting(key: str, variable: str) -> str:
        return os.environ.get(variable) or section.get(key) or ""

    upload = Address(
        utils.normalize_repository_url(upload.url),
        username or setting("username", "TWINE_USERNAME") or upload.username,
        setting("password", "TWINE_PASSWORD") or upload.password,
    )
    site = _pypi_site(upload)
    if not site:
        with suppress(NonInteractive):  # Now, since reading the index may need it too.
            upload = _completed(upload)
    if index_url:
        index = Address.parse(index_url, "--index-url")
    else:
        index = Address(f"{(site or upload.url).rstrip('/').removesuffix('/legacy')}/simple/")
    if not site and not index.secrets and upload.shares_origin(index.url):
        index = replace(upload, url=index.url)
    for each in (upload, index):
        if each.secrets:
            guard_credentials(each.url)
    return Destination(
        upload,
        index,
        index_is_guessed=not (site or index_url),
        network=Network(
            certificates=setting("ca_cert", "TWINE_CERT") or None,
            client_certificate=section.get("client_cert"),
        ),
    )


def _choose(name: str, url: str, config_file: str) -> tuple[Address, dict[str, str]]:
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
            "--config-file names another file. " + choices(name, sections),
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


def _read_pypirc(name: str) -> dict[str, dict[str, str]]:
    """As twine reads it, but for twine's refusing a file that a Windows editor has saved."""
    path, parser = Path(name).expanduser(), configparser.RawConfigParser()
    try:
        if path.exists() or name != utils.DEFAULT_CONFIG_FILE:
            parser.read_string(read_text(path))
    except configparser.Error:
        # The parser's own message quotes the line, which may be the password's.
        raise Error(
            f"{name} is not a sound .pypirc file.",
            "It takes [sections] of `key = value` lines, each once.",
        ) from None

    def section(name: str) -> dict[str, str]:
        return dict(parser[name]) if name in parser else {}

    public = {"pypi": utils.DEFAULT_REPOSITORY, "testpypi": utils.TEST_REPOSITORY}
    listed = section("distutils").get("index-servers", " ".join(public)).split()
    own = {each: section(each) for each in listed}
    return {
        each: section("server-login") | {"repository": public.get(each, "")} | own.get(each, {})
        for each in ("pypi", *listed)
    }


def _completed(address: Address) -> Address:
    """Look up the missing credentials as twine would, with no prompt."""
    given = auth.CredentialInput(address.username or None, address.password or None)
    resolver = auth.Private({"repository": address.url}, given)
    return Address(address.url, resolver.username or "", resolver.password or "")


def _pypi_site(address: Address) -> str | None:
    return _PYPI_SITES.get((urlsplit(address.url).hostname or "").rstrip("."))
