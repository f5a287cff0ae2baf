"""Do the file's name, METADATA, WHEEL and RECORD agree with each other and with the contents?"""

import re
from collections.abc import Iterator

from packaging.tags import Tag
from packaging.utils import canonicalize_name, canonicalize_version

from tfwheels.errors import choices
from tfwheels.wheel import headers, record
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.contents import Contents
from tfwheels.wheel.findings import Finding, some
from tfwheels.wheel.platforms import Platform, arches
from tfwheels.wheel.pythons import admitted_pythons, pythons_of
from tfwheels.wheel.tensorflow import expected_package, packages

_OTHER_SYSTEMS = ("macosx_", "win", "android_", "ios_", "pyodide_", "pyemscripten_", "freebsd_")
_UNAUDITED_ARCHES = ("armv6l", "armv8l", "mips64", "ppc", "sparc64")  # Under plain linux_.


def findings(wheel: Wheel, contents: Contents) -> Iterator[Finding]:
    yield from _record(wheel, contents)
    yield from names(wheel)
    yield from _package(wheel)
    yield from _wheel_file(wheel)
    yield from _platform_tags(wheel)
    yield from _python_tags(wheel)


def _record(wheel: Wheel, contents: Contents) -> Iterator[Finding]:
    claimed = record.read(wheel)
    present = contents.rows.keys() - record.unlisted(wheel.dist_info)

    def matches(name: str) -> bool:
        row, true = claimed[name], contents.rows[name]
        if row.algorithm != true.algorithm and row.algorithm in record.ALGORITHMS:
            true = record.row_of(wheel.chunks(name), row.algorithm)
        return row.hash == true.hash and row.size in ("", true.size)

    faults = {
        "not as recorded": {name for name in present & claimed.keys() if not matches(name)},
        "not recorded": present - claimed.keys(),
        "recorded but absent": claimed.keys() - present,
    }
    if members := sorted(name for names in faults.values() for name in names):
        yield Finding(
            "record",
            "error",
            "RECORD does not match the contents." if claimed else "RECORD is missing or empty.",
            "; ".join(f"{fault}: {some(names)}" for fault, names in faults.items() if names),
            "each file listed with its true hash and size",
            "If you changed the wheel yourself, `tfwheels repair` writes RECORD anew. If not, "
            "download it again.",
            tuple(members),
        )


def names(wheel: Wheel) -> Iterator[Finding]:
    expected = (wheel.name, canonicalize_version(wheel.version))
    stems = {
        "The file's name": "-".join(wheel.path.name.split("-")[:2]),
        "The .dist-info folder": wheel.dist_info.removesuffix(".dist-info"),
    }
    for place, stem in stems.items():
        name, _, version = stem.rpartition("-")
        if (canonicalize_name(name), canonicalize_version(version)) != expected:
            yield Finding(
                "name",
                "error",
                f"{place} and METADATA disagree.",
                f"{name} {version}",
                f"{wheel.name} {wheel.version}",
                "`tfwheels repair` restores METADATA's. `tfwheels rename --name NAME` changes a "
                "name everywhere at once.",
            )


def _package(wheel: Wheel) -> Iterator[Finding]:
    """Whoever requires one of these names goes on to import its package."""
    if (wanted := expected_package(wheel.name)) and (has := packages(wheel)) and wanted not in has:
        yield Finding(
            "import-name",
            "error",
            f"A program that requires {wheel.name} imports {wanted}, which the wheel lacks.",
            some(has),
            wanted,
            "Give it back its name with `tfwheels rename --name NAME`. That changes no import.",
        )


def _wheel_file(wheel: Wheel) -> Iterator[Finding]:
    document = wheel.read(f"{wheel.dist_info}/WHEEL")
    versions = headers.values(document, "Wheel-Version")
    if [version.partition(".")[0] for version in versions] != ["1"]:
        yield Finding(
            "wheel-version",
            "error",
            "WHEEL names a version of the format that pip does not install.",
            some(versions) or "none",
            "1.x",
            "Build the wheel again with current tools.",
        )
    if (tags := headers.tags(wheel)) != wheel.tags:
        yield Finding(
            "tag",
            "error",
            "WHEEL and the file's name give different tags.",
            some([str(tag) for tag in tags]) or "none",
            some([str(tag) for tag in wheel.tags]),
            "Give the file back its name; `tfwheels repair` sets the platform in both places.",
        )


def _platform_tags(wheel: Wheel) -> Iterator[Finding]:
    for tag in sorted({tag.platform for tag in wheel.tags} - {"any"}):
        platform = Platform.parse(tag)
        if tag.startswith(_OTHER_SYSTEMS):
            yield Finding(
                "not-linux",
                "warning",
                "The wheel is not for Linux, so its binaries were not examined.",
                tag,
                "a linux, manylinux or musllinux tag",
                "Check them with that system's tool, such as delocate or delvewheel.",
            )
        elif not platform or platform.arch not in (*arches(), *_UNAUDITED_ARCHES):
            yield Finding(
                "tag",
                "error",
                "pip knows no platform by this tag.",
                tag,
                "linux_ARCH, manylinux_X_Y_ARCH or musllinux_X_Y_ARCH",
                "Correct it with `tfwheels repair`, which reads ARCH from the binaries. "
                + choices(platform.arch if platform else tag, arches()),
            )


def _python_tags(wheel: Wheel) -> Iterator[Finding]:
    if not any(map(_is_possible, wheel.tags)):
        tag = min(wheel.tags, key=str)
        suffix = "m" if pythons_of(tag) < [(3, 8)] else ""
        yield Finding(
            "python-abi",
            "error",
            "No Python has both the version and the ABI in the tag.",
            f"{tag.interpreter}-{tag.abi}",
            f"{tag.interpreter}-{tag.interpreter}{suffix}",
            "`tfwheels repair` takes the tag from the extensions' names, if they have one. "
            "Otherwise build again, and let the build name the file.",
        )
    if any(map(pythons_of, wheel.tags)) and not admitted_pythons(wheel):
        yield Finding(
            "python-abi",
            "error",
            "Requires-Python excludes the Python in the tag.",
            some({tag.interpreter for tag in wheel.tags}),
            f"Python {wheel.requires_python}",
            "Build for a Python that this release supports.",
        )


def _is_possible(tag: Tag) -> bool:
    if not tag.abi.startswith("cp"):
        return True
    flags = "d?mu?" if pythons_of(tag) < [(3, 8)] else "t?d?"
    return re.fullmatch(re.escape(tag.interpreter) + flags, tag.abi) is not None
