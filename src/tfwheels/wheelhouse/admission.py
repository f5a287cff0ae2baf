"""May this set of wheels go to that destination? Each rule yields all that it objects to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.wheel.findings import Finding
from tfwheels.wheelhouse.entry import Entry
from tfwheels.wheelhouse.receipt import Receipt


def is_harmless(finding: Finding, entry: Entry, entries: Sequence[Entry]) -> bool:
    """A dependency may lack a cap that all its users here have, as h5py does beside TensorFlow."""
    if finding.severity != "error":
        return True
    if not finding.kind.endswith("-cap"):
        return False
    project, _, bound = finding.allowed.partition("<")
    asked = [user.specifiers(project) for user in entries if user.specifiers(entry.name)]
    too_new = (bound, "9999")
    return bool(asked) and all(
        specifiers and not any(list(each.filter(too_new)) for each in specifiers)
        for specifiers in asked
    )


def failure_errors(entry: Entry, receipt: Receipt | None) -> Iterator[Error]:
    if receipt and (receipt.sha256, receipt.status) == (entry.sha256, "failed"):
        yield Error(
            f"{entry.filename} failed its tests.",
            "`tfwheels test` shows why. Build it again, or take it out of the wheelhouse.",
        )


def receipt_errors(
    entry: Entry, receipt: Receipt | None, *, allow_untested: bool
) -> Iterator[Error]:
    if receipt and receipt.sha256 != entry.sha256:
        yield Error(
            f"{entry.filename} has changed since its receipt was written.",
            "Run `tfwheels test` on it, or build it again.",
        )
    elif not allow_untested and (not receipt or receipt.status == "untested"):
        yield Error(
            f"{entry.filename} is untested.",
            "Run `tfwheels test` on it, or publish it as it is with --allow-untested.",
        )
    yield from failure_errors(entry, receipt)


def missing_pythons(entries: Sequence[Entry], receipts: Mapping[str, Receipt]) -> Iterator[Error]:
    requested: dict[tuple[str, Version, str], set[str]] = defaultdict(set)
    for entry in entries:
        pure = entry.filename.endswith("-none-any.whl")  # One such file serves every Python.
        if not pure and (receipt := receipts.get(entry.filename)) and (build := receipt.build):
            requested[entry.name, entry.version, build.arch].update(build.requested_pythons)
    for (name, version, arch), pythons in requested.items():
        present = {
            tag.interpreter
            for entry in entries
            for tag in entry.tags
            if (entry.name, entry.version) == (name, version) and tag.platform.endswith(arch)
        }
        if missing := [each for each in pythons if f"cp{each.replace('.', '')}" not in present]:
            yield Error(
                f"{name} {version} for {arch} lacks Python "
                f"{', '.join(sorted(missing, key=lambda python: (len(python), python)))}, "
                "which its build was asked for.",
                "Run that build again, or publish what there is with --allow-partial.",
            )


def pypi_errors(entry: Entry) -> Iterator[Error]:
    if entry.version.local:
        yield Error(
            f"{entry.filename} has a local version, +{entry.version.local}, which PyPI refuses.",
            "Publish it to an index of your own, or serve it with `tfwheels index --out DIR`.",
        )
    # PyPI makes an exception for the Raspberry Pi's linux_armv6l and linux_armv7l.
    platforms = {tag.platform for tag in entry.tags} - {"linux_armv6l", "linux_armv7l"}
    if any(platform.startswith("linux_") for platform in platforms):
        yield Error(
            f"{entry.filename} has a plain linux tag, which PyPI refuses.",
            "`tfwheels repair` gives it a manylinux tag.",
        )


def mixed_variants(entries: Sequence[Entry], held: Iterable[str] = ()) -> Iterator[Error]:
    """Among `entries`, or between them and the files that the destination has `held`."""
    variants: dict[tuple[str, Version], set[Version]] = defaultdict(set)
    for entry in entries:
        variants[entry.name, Version(entry.version.public)].add(entry.version)
    for filename in held:
        with suppress(InvalidWheelFilename):
            name, version, _, _ = parse_wheel_filename(filename)
            variants.get((name, Version(version.public)), set()).add(version)
    for (project, _), versions in variants.items():
        if len(versions) > 1:
            yield Error(
                f"The destination would hold {project} {' and '.join(map(str, sorted(versions)))}, "
                f"and pip would prefer {max(versions)} whatever the CPU.",
                "Give each variant its own destination, choosing wheels with --wheel. "
                "`tfwheels index --out DIR` writes one index for each.",
            )
