"""Where each origin's files are served, as this machine's apt, pip and conda are set up."""

import configparser
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from platformdirs import site_config_dir, user_config_path

from tfwheels.errors import Error
from tfwheels.executor import Command, Executor

_CHANNEL = "conda-forge"


def variable(origin: str) -> str:
    return f"TFWHEELS_{origin.upper()}_MIRROR"


@dataclass
class Mirrors:
    """With `offline`, that folder is the one package index, and no other origin has a mirror."""

    executor: Executor
    offline: Path | None = None

    def of(self, origin: str) -> list[str]:
        """Base addresses, with no closing slash, in the order to try them."""
        if self.offline:
            if origin != "pypi":
                message = (
                    f"The cache lacks a file from {origin}, and --offline forbids fetching it."
                )
                raise Error(message, "Bring it with `tfwheels bundle`, and give that to --bundle.")
            return [self.offline.as_uri()]
        urls = os.environ.get(variable(origin), "").split()
        if not urls:
            lookups = {
                "conda": _conda_channels,
                "debian": lambda: self._apt_mirrors,
                "github": lambda: ["https://github.com"],
                "pypi": _pip_indexes,
            }
            urls = lookups[origin]()
        return list(dict.fromkeys(url.rstrip("/") for url in urls))

    def proxies(self, origin: str) -> dict[str, str]:
        """The proxies that the origin's own client is told to use, by scheme."""
        if origin == "pypi" and (proxy := pip_setting("proxy")):
            return {"http": proxy, "https": proxy}
        if origin == "debian":
            found = {
                scheme: self._ask("apt-config", "dump", "--no-empty", "--format=%v%n", setting)
                for scheme in ("http", "https")
                for setting in [f"Acquire::{scheme}::Proxy"]
            }
            return {scheme: urls[0] for scheme, urls in found.items() if urls and "://" in urls[0]}
        if origin == "conda":
            return dict(_condarc().get("proxy_servers") or {})
        return {}

    def certificates(self, origin: str) -> str | None:
        """The bundle of authorities to trust, if the machine names one."""
        own = _condarc().get("ssl_verify") if origin == "conda" else None
        paths = (
            pip_setting("cert") if origin == "pypi" else own,
            os.environ.get("REQUESTS_CA_BUNDLE"),
            os.environ.get("SSL_CERT_FILE"),
            "/etc/ssl/certs/ca-certificates.crt",
            "/etc/pki/tls/certs/ca-bundle.crt",
        )
        return next((p for p in paths if isinstance(p, str) and Path(p).is_file()), None)

    @cached_property
    def _apt_mirrors(self) -> list[str]:
        query = ("apt-get", "indextargets", "--format", "$(REPO_URI)", "Component: main")
        uris = self._ask(*query, "Label: Debian")
        if not uris and (codename := _debian_codename()):
            # Before the first `apt-get update`, apt knows its sources' names but not their labels.
            uris = self._ask(*query, "--no-release-info", f"Release: {codename}")
        return [url for uri in dict.fromkeys(uris) for url in _expand_apt_uri(uri)]

    def _ask(self, *argv: str) -> list[str]:
        """What one of apt's programs prints, less its warnings."""
        if not shutil.which(argv[0]):
            return []
        answer = self.executor.run(Command(argv))
        lines = answer.output.splitlines() if answer.status == 0 else []
        return [line for line in lines if not line.startswith(("W: ", "N: "))]


def _debian_codename() -> str | None:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return None
    return release.get("VERSION_CODENAME") if release["ID"] == "debian" else None


def _expand_apt_uri(uri: str) -> Iterator[str]:
    if uri.startswith("mirror+file:"):  # Debian's cloud images list their mirrors in a file.
        listing = Path(uri.removeprefix("mirror+file:"))
        lines = listing.read_text().splitlines() if listing.is_file() else []
        yield from (line.split()[0] for line in lines if line.startswith(("http", "file:")))
    elif uri.startswith(("http:", "https:", "file:")):
        yield uri


def pip_setting(name: str) -> str | None:
    """One of pip's options, from its variable or from the last of its files that sets it."""
    if value := os.environ.get("PIP_" + name.upper().replace("-", "_")):
        return value
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return None
    folders = [*site_config_dir("pip", multipath=True).split(os.pathsep), "/etc"]
    folders += [str(Path.home() / ".pip"), str(user_config_path("pip")), sys.prefix]
    settings = configparser.RawConfigParser(strict=False)
    try:
        settings.read([*(Path(folder, "pip.conf") for folder in folders), chosen or ""])
    except (configparser.Error, UnicodeError) as error:
        raise Error(f"pip's settings cannot be read: {error}", "Correct that file.") from error
    keys = [(section, key) for section in ("install", "global") for key in _spellings(name)]
    return next((settings.get(*key) for key in keys if settings.has_option(*key)), None)


def _spellings(name: str) -> tuple[str, str]:
    return name, name.replace("-", "_")


def _pip_indexes() -> list[str]:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    main = pip_setting("index-url") or PYPI_SIMPLE_ENDPOINT
    return [main, *(pip_setting("extra-index-url") or "").split()]


def _condarc() -> dict[str, Any]:
    import yaml

    home = Path.home()
    paths = [Path("/etc/conda/.condarc"), Path("/etc/conda/condarc")]
    paths += [user_config_path("conda") / ".condarc", home / ".conda/.condarc"]
    paths += [home / ".condarc", home / ".mambarc", Path(os.environ.get("CONDARC", ""))]
    settings: dict[str, Any] = {}
    for path in filter(Path.is_file, paths):
        try:
            settings |= yaml.safe_load(path.read_bytes()) or {}
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise Error(f"{path} cannot be read: {error}", "Correct that file.") from error
    return settings


def _conda_channels() -> list[str]:
    settings = _condarc()
    alias = os.environ.get("CONDA_CHANNEL_ALIAS") or settings.get("channel_alias")
    base = (settings.get("custom_channels") or {}).get(_CHANNEL) or alias
    listed = [
        *((settings.get("mirrored_channels") or {}).get(_CHANNEL) or ()),
        *(
            url
            for url in settings.get("channels") or ()
            if url.rstrip("/").endswith(f"/{_CHANNEL}")
        ),
    ]
    if base:
        listed.append(f"{base.rstrip('/')}/{_CHANNEL}")
    if listed:
        return [os.path.expandvars(url) for url in listed]
    from rattler import Channel

    return [Channel(_CHANNEL).base_url]
