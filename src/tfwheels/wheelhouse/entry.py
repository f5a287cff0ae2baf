"""A wheel as an index sees it."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.wheel.archive import Wheel


@dataclass(frozen=True)
class Entry:
    path: Path
    sha256: str
    name: str
    version: Version
    tags: frozenset[Tag]
    requires: tuple[Requirement, ...]
    requires_python: str | None
    metadata: bytes

    @property
    def filename(self) -> str:
        return self.path.name

    def specifiers(self, project: str) -> list[SpecifierSet]:
        """What it asks of a project when it is installed with no extras."""
        return [
            each.specifier
            for each in self.requires
            if canonicalize_name(each.name) == project and "extra" not in str(each.marker)
        ]

    def copy(self, destination: Path) -> None:
        """Copy the bytes that were hashed, or fail: a build may be replacing the wheel."""
        shutil.copyfile(self.path, destination)
        if sha256(destination) != self.sha256:
            raise Error(
                f"{self.path} changed after it was checked.",
                "Let whatever is writing it finish, and run the command again.",
            )


def read_entries(wheels: Iterable[Path]) -> tuple[list[Entry], list[Error]]:
    """One entry for each file name, and what is wrong with the wheels that give none."""
    entries: dict[str, Entry] = {}
    errors = []
    for path in wheels:
        try:
            entry = _read(path)
        except Error as error:
            errors.append(error)
            continue
        first = entries.setdefault(entry.filename, entry)
        if first.sha256 != entry.sha256:
            message = f"{first.path} and {path} have one name but different contents."
            errors.append(Error(message, "Leave one of them out."))
    return list(entries.values()), errors


def _read(path: Path) -> Entry:
    digest = sha256(path)
    with Wheel(path) as wheel:
        if parse_wheel_filename(path.name)[:2] != (wheel.name, wheel.version):
            raise wheel.error(
                f"its METADATA says that it is {wheel.name} {wheel.version}, so pip would skip it",
                "Give the file back its name. `tfwheels rename` changes a distribution's name.",
            )
        return Entry(
            path=path,
            sha256=digest,
            name=wheel.name,
            version=wheel.version,
            tags=wheel.tags,
            requires=wheel.requires,
            requires_python=wheel.requires_python,
            metadata=wheel.metadata_bytes,
        )
