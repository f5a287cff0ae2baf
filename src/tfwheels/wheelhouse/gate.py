"""May these wheels leave? `publish` and `index` both ask here, and hear every objection at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.tags import Tag
from packaging.version import Version

from tfwheels.errors import Error, Problems
from tfwheels.wheel.check import PYPI_SIZE_LIMIT, check
from tfwheels.wheel.findings import Finding
from tfwheels.wheelhouse.distribution import Distribution, read_distributions
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import Receipt


@dataclass(frozen=True)
class Policy:
    """What is allowed still gets a warning."""

    allow_untested: bool = False
    allow_partial: bool = False
    size_limit: int | None = None  # Bytes. Left out, it is PyPI's there and nothing elsewhere.
    for_pypi: bool = False


def admit(
    house: Wheelhouse,
    wheels: Sequence[Path],
    policy: Policy,
    note: Callable[[str], None],
    *,
    refusal: str,
) -> list[Distribution]:
    """All of the wheels, or else an error that opens with `refusal`."""
    dists, errors = read_distributions(wheels)
    caps = Caps(dists)
    size_limit = policy.size_limit or (PYPI_SIZE_LIMIT if policy.for_pypi else None)
    receipts = {}

    def object_to(error: Error, *, allowed: bool = False) -> None:
        if allowed:
            note(f"warning: {error.message}")
        else:
            errors.append(error)

    for dist in dists:
        note(f"Checking {dist.filename}")
        errors += _pypi_errors(dist) if policy.for_pypi else ()
        try:
            for finding in check(dist.path, size_limit=size_limit).findings:
                if size_limit or finding.kind != "size":
                    error = Error(f"{dist.filename}: {finding.as_error().message}", finding.remedy)
                    harmless = finding.severity != "error" or caps.make_up_for(finding, dist)
                    object_to(error, allowed=harmless)
            receipt = _receipt(house, dist)
        except Error as error:
            object_to(error)
            continue
        if receipt:
            receipts[dist.filename] = receipt
        if receipt and receipt.status == "failed":
            object_to(receipt.failure(f"{dist.filename} failed its tests."))
        elif dist.stands_in and not dist.has_files:  # There is nothing in it to test.
            continue
        elif not receipt or receipt.status == "untested":
            remedy = "Run `tfwheels test` on it, or admit it as it is with --allow-untested."
            object_to(Error(f"{dist.filename} is untested.", remedy), allowed=policy.allow_untested)
    for missing in _missing_pythons(dists, receipts):
        object_to(missing, allowed=policy.allow_partial)
    if errors:
        raise Problems(refusal, errors)
    return dists


class Caps:
    """A dependency may lack a cap that all its users here have, as h5py does beside TensorFlow."""

    def __init__(self, dists: Iterable[Distribution]) -> None:
        self._users: dict[str, list[Distribution]] = defaultdict(list)
        self._known: dict[tuple[str, str], bool] = {}
        for dist in dists:
            for project in dist.requires:
                self._users[project].append(dist)

    def make_up_for(self, finding: Finding, dist: Distribution) -> bool:
        if not finding.kind.endswith("-cap") or not (users := self._users.get(dist.name)):
            return False
        if (question := (dist.name, finding.allowed)) not in self._known:
            project, _, bound = finding.allowed.partition("<")
            self._known[question] = all(
                (asked := user.requires.get(project))
                and not any(list(each.filter((bound, "9999"))) for each in asked)
                for user in users
            )
        return self._known[question]


def _receipt(house: Wheelhouse, dist: Distribution) -> Receipt | None:
    named = house.receipt(dist.path)
    receipt = house.history(dist.path, dist.sha256)
    if named and not receipt:
        raise Error(
            f"{dist.filename} has changed since its receipt was written.",
            "Run `tfwheels test` on it, or build it again.",
        )
    return receipt


def _missing_pythons(
    dists: Sequence[Distribution], receipts: Mapping[str, Receipt]
) -> Iterator[Error]:
    requested: dict[tuple[str, Version, str], set[str]] = defaultdict(set)
    tags: dict[tuple[str, Version], set[Tag]] = defaultdict(set)
    for dist in dists:
        tags[dist.name, dist.version] |= dist.tags
        pure = dist.filename.endswith("-none-any.whl")  # One such file serves every Python.
        if not pure and (receipt := receipts.get(dist.filename)) and (build := receipt.build):
            requested[dist.name, dist.version, build.arch].update(build.requested_pythons)
    for (name, version, arch), pythons in requested.items():
        present = {tag.interpreter for tag in tags[name, version] if tag.platform.endswith(arch)}
        if missing := [each for each in pythons if f"cp{each.replace('.', '')}" not in present]:
            yield Error(
                f"{name} {version} for {arch} lacks Python "
                f"{', '.join(sorted(missing, key=Version))}, which its build was asked for.",
                "Run that build again, or admit what there is with --allow-partial.",
            )


def _pypi_errors(dist: Distribution) -> Iterator[Error]:
    if dist.version.local:
        yield Error(
            f"{dist.filename} has a local version, +{dist.version.local}, which PyPI refuses.",
            "Publish it to an index of your own, or serve it with `tfwheels index --out DIR`.",
        )
    # PyPI makes an exception for the Raspberry Pi's linux_armv6l and linux_armv7l.
    platforms = {tag.platform for tag in dist.tags} - {"linux_armv6l", "linux_armv7l"}
    if any(platform.startswith("linux_") for platform in platforms):
        yield Error(
            f"{dist.filename} has a plain linux tag, which PyPI refuses.",
            "`tfwheels repair` gives it a manylinux tag.",
        )
