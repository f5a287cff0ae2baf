"""Settles which files meet a want. This is the only place where a hash enters a lock."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from pypi_simple import DistributionPackage

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.recipe.lock import (
    File,
    Want,
    WantConda,
    WantDebs,
    WantFile,
    WantRelease,
    WantWheel,
    WantWheels,
)
from tfwheels.redaction import redact
from tfwheels.store import conda, debian
from tfwheels.store.cache import Store
from tfwheels.store.download import Downloader
from tfwheels.store.uv import uv_pip

_Candidate = tuple[Version, DistributionPackage]


def resolve(want: Want, downloader: Downloader, store: Store) -> tuple[File, ...]:
    match want:
        case WantFile():
            return (_by_download(want.name, downloader, store),)
        case WantWheel() | WantRelease():
            return (_from_index(want, downloader, store),)
        case WantWheels():
            return _wheels(want, downloader, store)
        case WantDebs():
            with store.scratch() as folder:
                downloader.fetch(debian.index_of(want), folder / "index")
                return debian.closure(want, folder / "index")
        case WantConda():
            return conda.solve(want, downloader.mirrors, store.root / "downloads" / "repodata")


def _by_download(name: str, downloader: Downloader, store: Store) -> File:
    return keep(name, partial(downloader.fetch, File(name, "")), store)


def keep(name: str, write: Callable[[Path], object], store: Store) -> File:
    """Trust what `write` brings, and keep it for the build that is about to ask for it."""
    with store.scratch() as folder:
        write(path := folder / "file")
        file = File(name, sha256(path), path.stat().st_size)
        slot = store.slot("downloads", file.key)
        slot.path.mkdir(parents=True, exist_ok=True)
        path.replace(slot.path / file.filename)
    return file


def _from_index(want: WantWheel | WantRelease, downloader: Downloader, store: Store) -> File:
    candidates = _candidates(want, downloader)
    wheels = [each for each in candidates if each[1].package_type == "wheel"]
    if not (usable := wheels if isinstance(want, WantWheel) else wheels or candidates):
        raise Error(
            f"No file of {want.requirement} fits Python {want.python} on {want.target.platform}.",
            "Change that requirement in the recipe.",
        )
    best = min if isinstance(want, WantWheel) and want.pick == "oldest" else max
    _, package = best(usable, key=lambda each: (each[0], each[1].filename))
    name = f"pypi:{canonicalize_name(Requirement(want.requirement).name)}/{package.filename}"
    if digest := package.digests.get("sha256"):
        return File(name, digest, package.size)
    return _by_download(name, downloader, store)


def _candidates(want: WantWheel | WantRelease, downloader: Downloader) -> list[_Candidate]:
    """The sdists, and the wheels that fit the target, of the releases that meet the want."""
    requirement = Requirement(want.requirement)
    accepted = want.target.accepts(want.python)
    found = []
    for package in downloader.releases(canonicalize_name(requirement.name)):
        with suppress(ValueError):  # Old files have names and versions that nothing installs.
            if package.package_type == "wheel":
                _, version, _, tags = parse_wheel_filename(package.filename)
                fits = bool(tags & accepted)
            else:
                version, fits = parse_sdist_filename(package.filename)[1], True
            fits &= f"{want.python}.99" in SpecifierSet(package.requires_python or "")
            stable = not version.is_prerelease or requirement.specifier.prereleases
            if fits and stable and not package.is_yanked and version in requirement.specifier:
                found.append((version, package))
    return found


def _wheels(want: WantWheels, downloader: Downloader, store: Store) -> tuple[File, ...]:
    with store.scratch() as folder:
        (folder / "in").write_text("\n".join(want.requirements))
        (folder / "without").write_text("\n".join(want.without))
        arguments = ["compile", "in", "--excludes=without", "--output-file=out"]
        arguments += ["--no-header", "--no-annotate"]
        command = uv_pip(arguments, want.target, want.python, downloader.mirrors)
        result = downloader.mirrors.executor.run(replace(command, cwd=folder))
        if result.status != 0:
            raise Error(
                f"Cannot resolve {want}.\n{redact(result.output.strip())}",
                "Change build_requires in the recipe, or add a Dependency for what has no wheel.",
            )
        pins = (folder / "out").read_text().split()
    wants = (WantWheel(pin, want.target, want.python) for pin in pins)
    return tuple(_from_index(each, downloader, store) for each in wants)
