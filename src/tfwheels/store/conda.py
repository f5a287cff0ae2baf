"""Solves for conda packages, and installs locked ones, with no conda on the machine."""

import asyncio
import os
import re
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError, InvalidMatchSpecError, SolverError

from tfwheels.errors import FREE_SPACE, Error
from tfwheels.recipe.lock import File, WantConda
from tfwheels.redaction import redact
from tfwheels.store.mirrors import Mirrors, variable

_TEN_YEARS = 10 * 365 * 24 * 3600
# What the oldest machine that we build or test on offers to conda packages.
_SYSTEM = {"__glibc": "2.17", "__linux": "3.10", "__unix": "0"}


def solve(want: WantConda, mirrors: Mirrors, cache: Path) -> tuple[File, ...]:
    """On the first mirror that can meet the want."""
    # A newer sysroot asks that the machine be as new, though only QEMU will load it.
    sysroot = re.fullmatch(r"sysroot_[\w-]+=([\d.]+)", " ".join(want.specs))
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in (_SYSTEM | ({"__glibc": sysroot[1]} if sysroot else {})).items()
    ]
    reasons = []
    for channel in mirrors.of("conda"):
        config = rattler.Config()
        if proxy := mirrors.network("conda").proxy(channel):
            config.set(f"proxy-config.{channel.partition(':')[0]}", proxy)
        solving = rattler.solve(
            [channel],
            want.specs,
            gateway=rattler.Gateway(cache, client=rattler.Client.from_config(config)),
            platforms=[rattler.Subdir(want.subdir), "noarch"],
            virtual_packages=system,
        )
        try:
            return tuple(
                File(f"conda:{each.subdir}/{each.file_name}", (each.sha256 or b"").hex(), each.size)
                for each in asyncio.run(solving)
            )
        except (GatewayError, InvalidMatchSpecError, SolverError) as error:
            reasons.append(redact(f"{channel}: {str(error).strip()}"))
    reasons = reasons or ["This machine's settings allow no mirror of conda-forge."]
    raise Error(
        "\n".join([f"Cannot resolve {want}.", *reasons]),
        f"Ask for another version in the recipe, or set {variable('conda')}.",
    )


def install(packages: Mapping[File, Path], subdir: str, prefix: Path, *, placeless: bool) -> None:
    records = [_record(file, path) for file, path in packages.items()]
    # With a package cache of its own, no other environment shares the files that we adjust.
    with tempfile.TemporaryDirectory(dir=prefix.parent) as cache:
        installing = rattler.install(
            records,
            prefix,
            cache_dir=Path(cache),
            platform=rattler.Subdir(subdir),
            alternative_target_prefix=Path("/nonexistent") if placeless else None,
            execute_link_scripts=False,
            show_progress=False,
        )
        try:
            asyncio.run(installing)
        except Exception as error:  # rattler's errors share no narrower base class.
            raise Error(f"Cannot install into {prefix}: {error}", FREE_SPACE) from error
    _postdate_bazel(prefix)
    _drop_gcc_rpath(prefix)


def _record(file: File, path: Path) -> rattler.RepoDataRecord:
    stem = file.filename.removesuffix(".conda").removesuffix(".tar.bz2")
    name, version, build = stem.rsplit("-", 2)
    subdir = file.path.partition("/")[0]
    package = rattler.PackageRecord(name, version, rattler.BuildString(build), 0, subdir)
    return rattler.RepoDataRecord(package, file.filename, path.as_uri(), path.parent.as_uri())


def _postdate_bazel(prefix: Path) -> None:
    """Bazel calls its installation corrupt unless the files are dated about ten years ahead."""
    future = time.time() + _TEN_YEARS
    for path in prefix.glob("share/bazel/install/*/**/*"):
        os.utime(path, (future, future))


def _drop_gcc_rpath(prefix: Path) -> None:
    """conda's GCC is set up to write its own folder into the RPATH of all that it links."""
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        specs.write_bytes(re.sub(rb"%\{!static:-rpath [^}]*\}", b"", specs.read_bytes()))
