"""apt's Debian mirrors and proxies, as apt itself reports them."""

import platform
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from tfwheels.executor import Command, Executor
from tfwheels.files import read_text
from tfwheels.store.settings import Settings
from tfwheels.web import Network

_PROXY = re.compile(r"Acquire::(https?)::Proxy(?:::([^=]+))?=(.+)", re.I)


def settings(executor: Executor, suffix: str = "") -> Settings:
    """`suffix` is what the archive's label has after "Debian"."""
    return Settings(_mirrors(executor, suffix), _network(executor))


def _mirrors(executor: Executor, suffix: str) -> list[str]:
    query = ("apt-get", "indextargets", "--format", "$(REPO_URI)", "Component: main")
    uris = _ask(executor, *query, f"Label: Debian{suffix}")
    if not uris and (codename := _debian_codename()):
        # Before the first `apt-get update`, apt knows its sources' names but not their labels.
        uris = _ask(executor, *query, "--no-release-info", f"Release: {codename}{suffix.lower()}")
    return [url for uri in dict.fromkeys(uris) for url in _expand(uri)]


def _network(executor: Executor) -> Network:
    """What is set for http holds for https too, unless that has its own."""
    lines = _ask(executor, "apt-config", "dump", "--no-empty", "--format=%f=%v%n", "Acquire")
    found = sorted(match.groups("") for line in lines if (match := _PROXY.fullmatch(line)))
    return Network(
        {
            f"{scheme}://{host}" if host else scheme: proxy if "://" in proxy else ""  # DIRECT
            for given, host, proxy in found
            for scheme in {given.lower(), "https"}
        }
    )


def _ask(executor: Executor, *argv: str) -> list[str]:
    """What one of apt's programs prints, less its warnings."""
    lines: list[str] = []
    if not shutil.which(argv[0]) or executor.run(Command(argv), lines.append).status != 0:
        return []
    return [line for line in lines if not line.startswith(("W: ", "N: "))]


def _debian_codename() -> str | None:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return None
    return release.get("VERSION_CODENAME") if release["ID"] == "debian" else None


def _expand(uri: str) -> Iterator[str]:
    if uri.startswith("mirror+file:"):  # Debian's cloud images list their mirrors in a file.
        listing = Path(uri.removeprefix("mirror+file:"))
        lines = read_text(listing).splitlines() if listing.is_file() else []
        yield from (line.split()[0] for line in lines if line.startswith(("http", "file:")))
    elif uri.startswith(("http:", "https:", "file:")):
        yield uri
