"""The hash of every file that a recipe's builds download. It holds names, never addresses."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tfwheels.formats import Format
from tfwheels.target import Target


@dataclass(frozen=True)
class File:
    """`name` is `ORIGIN:PATH`, where the origin is conda, debian, github or pypi."""

    name: str
    sha256: str
    size: int | None = None

    @property
    def origin(self) -> str:
        return self.name.partition(":")[0]

    @property
    def path(self) -> str:
        return self.name.partition(":")[2]

    @property
    def filename(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def key(self) -> str:
        """Its name in the store."""
        return f"{self.sha256[:32]}-{self.filename}"


@dataclass(frozen=True)
class WantFile:
    """One file, by name."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class WantConda:
    """Some conda-forge packages, with all that they depend on."""

    subdir: str
    specs: tuple[str, ...]

    def __str__(self) -> str:
        return f"conda {self.subdir}: {', '.join(self.specs)}"


@dataclass(frozen=True)
class WantDebs:
    """Some of Debian's binary packages, by default with the libraries that they depend on."""

    suite: str
    arch: str
    packages: tuple[str, ...]
    with_libraries: bool = True
    moves: bool = False  # Those that only run tests follow Debian's updates, and are in no lock.

    def __str__(self) -> str:
        return f"debian {self.suite} {self.arch}: {', '.join(self.packages)}"


@dataclass(frozen=True)
class WantWheel:
    """The oldest or newest wheel that meets a requirement on a target."""

    requirement: str
    target: Target
    python: str
    pick: Literal["oldest", "newest"] = "newest"

    def __str__(self) -> str:
        return f"pypi {self.target.platform} {self.python}: {self.pick} {self.requirement}"


@dataclass(frozen=True)
class WantRelease:
    """The newest wheel that meets a requirement on a target or, with none, the newest sdist."""

    requirement: str
    target: Target
    python: str

    def __str__(self) -> str:
        return f"pypi {self.target.platform} {self.python}: wheel or sdist of {self.requirement}"


@dataclass(frozen=True)
class WantWheels:
    """Wheels that meet some requirements and theirs, but for the projects in `without`."""

    requirements: tuple[str, ...]
    without: tuple[str, ...]
    target: Target
    python: str

    def __str__(self) -> str:
        names = [*self.requirements, *(f"-{name}" for name in self.without)]
        return f"pypi {self.target.platform} {self.python}: {' '.join(names)}"


Want = WantFile | WantConda | WantDebs | WantWheel | WantRelease | WantWheels


@dataclass(frozen=True)
class Lock:
    """`solutions` says which of the `files` meet each want that had to be resolved."""

    solutions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    files: tuple[File, ...] = ()

    @cached_property
    def _by_name(self) -> dict[str, File]:
        return {file.name: file for file in self.files}

    def get(self, want: Want | str) -> tuple[File, ...] | None:
        files = self._by_name
        names = (want.name,) if isinstance(want, WantFile) else self.solutions.get(str(want))
        if names is None or not all(name in files for name in names):
            return None
        return tuple(files[name] for name in names)

    def including(self, want: Want, files: tuple[File, ...]) -> "Lock":
        """Add a want's files. A name that is already here keeps its hash."""
        names = tuple(sorted(file.name for file in files))
        return self.over(Lock({} if isinstance(want, WantFile) else {str(want): names}, files))

    def over(self, other: "Lock") -> "Lock":
        """Both locks in one. Where they differ, this one holds."""
        files = {file.name: file for file in (*other.files, *self.files)}
        return Lock(
            dict(sorted((other.solutions | self.solutions).items())),
            tuple(files[name] for name in sorted(files)),
        )

    def without(self, other: "Lock") -> "Lock":
        """Less what `other` would supply just the same."""
        kept = {k: names for k, names in self.solutions.items() if other.solutions.get(k) != names}
        named, theirs = {name for names in kept.values() for name in names}, set(other.files)
        return Lock(kept, tuple(it for it in self.files if it.name in named or it not in theirs))


LOCK = Format("lock", 1, Lock, "Restore it from git, or delete it and run `tfwheels lock RECIPE`.")
