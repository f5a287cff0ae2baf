"""Settles which files meet a want. This is the only place where a hash enters a lock."""

import asyncio

import rattler
from packaging.requirements import Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from rattler.exceptions import GatewayError, SolverError

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.recipe.lock import File, Want, WantConda, WantFile, WantWheel
from tfwheels.store.cache import Store
from tfwheels.store.download import Downloader
from tfwheels.store.mirrors import variable

# What the oldest machine that we build or test on offers to conda packages.
_SYSTEM = {"__glibc": "2.17", "__linux": "3.10", "__unix": "0"}


def resolve(want: Want, downloader: Downloader, store: Store) -> tuple[File, ...]:
    match want:
        case WantFile():
            return (_by_download(want.name, downloader, store),)
        case WantWheel():
            return (_wheel(want, downloader, store),)
        case WantConda():
            return asyncio.run(_packages(want, downloader.mirrors.of("conda")[0], store))


def _by_download(name: str, downloader: Downloader, store: Store) -> File:
    """Trust what arrives, and keep it for the build that is about to ask for it."""
    with store.scratch() as folder:
        path = folder / "file"
        downloader.fetch(File(name, ""), path)
        file = File(name, sha256(path), path.stat().st_size)
        slot = store.slot("downloads", file.key)
        slot.path.mkdir(parents=True, exist_ok=True)
        path.replace(slot.path / file.filename)
    return file


def _wheel(want: WantWheel, downloader: Downloader, store: Store) -> File:
    requirement = Requirement(want.requirement)
    project = canonicalize_name(requirement.name)
    accepted = want.target.accepts(want.python)
    candidates = []
    for package in downloader.releases(project):
        try:
            _, version, _, tags = parse_wheel_filename(package.filename)
        except InvalidWheelFilename:
            continue
        usable = not package.is_yanked and not version.is_prerelease
        if usable and tags & accepted and version in requirement.specifier:
            candidates.append((version, package))
    if not candidates:
        raise Error(
            f"No wheel of {requirement} fits Python {want.python} on {want.target.platform}.",
            "Change build_requires in the recipe.",
        )
    pick = max if want.pick == "newest" else min
    _, package = pick(candidates, key=lambda each: (each[0], each[1].filename))
    name = f"pypi:{project}/{package.filename}"
    if digest := package.digests.get("sha256"):
        return File(name, digest, package.size)
    return _by_download(name, downloader, store)


async def _packages(want: WantConda, channel: str, store: Store) -> tuple[File, ...]:
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _SYSTEM.items()
    ]
    try:
        records = await rattler.solve(
            [channel],
            want.specs,
            gateway=rattler.Gateway(cache_dir=store.root / "downloads" / "repodata"),
            platforms=[rattler.Subdir(want.subdir), "noarch"],
            virtual_packages=system,
        )
    except (SolverError, GatewayError) as error:
        raise Error(
            f"Cannot resolve {want}. {str(error).strip()}",
            f"Ask for another version in the recipe, or set {variable('conda')}.",
        ) from error
    return tuple(
        File(f"conda:{each.subdir}/{each.file_name}", (each.sha256 or b"").hex(), each.size)
        for each in records
    )
