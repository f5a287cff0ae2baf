"""A wheel as an index sees it."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.target import cpus
from tfwheels.wheel import stand_in
from tfwheels.wheel.archive import Wheel


@dataclass(frozen=True)
class Distribution:
    path: Path
    sha256: str
    name: str
    version: Version
    tags: frozenset[Tag]
    requires: Mapping[str, list[SpecifierSet]]  # By project, for an install with no extras.
    requires_python: str | None
    metadata: bytes
    stands_in: bool = False
    has_files: bool = True  # Besides its metadata.

    @property
    def filename(self) -> str:
        return self.path.name

    @property
    def variant(self) -> str:
        """The CPU that it needs, if that is more than its architecture's baseline."""
        return cpus.variant(self.version)

    def copy(self, destination: Path) -> None:
        """Copy the bytes that were hashed, or fail: a build may be replacing the wheel."""
        shutil.copyfile(self.path, destination)
        if sha256(destination) != self.sha256:
            raise Error(
                f"{self.path} changed after it was checked.",
                "Let whatever is writing it finish, and run the command again.",
            )


def read_distributions(wheels: Iterable[Path]) -> tuple[list[Distribution], list[Error]]:
    """One for each file name, and what is wrong with the wheels that give none."""
    dists: dict[str, Distribution] = {}
    errors = []
    for path in wheels:
        try:
            dist = _read(path)
        except Error as error:
            errors.append(error)
            continue
        first = dists.setdefault(dist.filename, dist)
        if first.sha256 != dist.sha256:
            message = f"{first.path} and {path} have one name but different contents."
            errors.append(Error(message, "Leave one of them out."))
    return list(dists.values()), errors


def _read(path: Path) -> Distribution:
    digest = sha256(path)
    with Wheel(path) as wheel:
        if parse_wheel_filename(path.name)[:2] != (wheel.name, wheel.version):
            raise wheel.error(
                f"its METADATA says that it is {wheel.name} {wheel.version}, so pip would skip it",
                "Give the file back its name. `tfwheels rename` changes a distribution's name.",
            )
        requires: dict[str, list[SpecifierSet]] = {}
        for each in wheel.requires:
            if "extra" not in str(each.marker):
                requires.setdefault(canonicalize_name(each.name), []).append(each.specifier)
        return Distribution(
            path=path,
            sha256=digest,
            name=wheel.name,
            version=wheel.version,
            tags=wheel.tags,
            requires=requires,
            requires_python=wheel.requires_python,
            metadata=wheel.metadata_bytes,
            stands_in=bool(stand_in.provider(wheel)),
            has_files=any(not name.startswith(f"{wheel.dist_info}/") for name in wheel.names),
        )
