"""The hash of every file that a recipe's builds download. It holds names, never addresses."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import msgspec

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


class Key(msgspec.Struct, frozen=True, order=True, omit_defaults=True):
    """What was asked for, as a lock stores it. Only messages use its text."""

    kind: str
    names: tuple[str, ...]
    platform: str = ""
    python: str = ""
    source: str = ""  # Debian's suite, or a git repository.
    without: tuple[str, ...] = ()

    def __str__(self) -> str:
        where = " ".join(filter(None, [self.source, self.platform, self.python]))
        return f"{self.kind} for {where}: {', '.join(self.names)}"


@dataclass(frozen=True)
class WantFile:
    """One file, by name."""

    name: str

    def __str__(self) -> str:
        return self.name


class _Resolved:
    """A want whose files a resolver has to choose."""

    @property
    def key(self) -> Key:
        raise NotImplementedError

    def __str__(self) -> str:
        return str(self.key)


@dataclass(frozen=True)
class WantConda(_Resolved):
    """Some conda-forge packages, with all that they depend on."""

    subdir: str
    specs: tuple[str, ...]

    @property
    def key(self) -> Key:
        return Key("conda packages", self.specs, self.subdir)


@dataclass(frozen=True)
class WantDebs(_Resolved):
    """Some of Debian's binary packages, by default with the libraries that they depend on."""

    suite: str
    arch: str
    packages: tuple[str, ...]
    with_libraries: bool = True
    is_floating: bool = (
        False  # Those that only run tests follow Debian's updates, and are in no lock.
    )

    @property
    def key(self) -> Key:
        return Key("debian packages", self.packages, self.arch, source=self.suite)


@dataclass(frozen=True)
class WantWheel(_Resolved):
    """The oldest or newest wheel that meets a requirement on a target."""

    requirement: str
    target: Target
    python: str
    pick: Literal["oldest", "newest"] = "newest"

    @property
    def key(self) -> Key:
        return Key(f"{self.pick} wheel", (self.requirement,), self.target.platform, self.python)


@dataclass(frozen=True)
class WantRelease(_Resolved):
    """The newest wheel that meets a requirement on a target or, with none, the newest sdist."""

    requirement: str
    target: Target
    python: str

    @property
    def key(self) -> Key:
        return Key("wheel or sdist", (self.requirement,), self.target.platform, self.python)


@dataclass(frozen=True)
class WantWheels(_Resolved):
    """Wheels that meet some requirements and theirs, but for the projects in `without`."""

    requirements: tuple[str, ...]
    without: tuple[str, ...]
    target: Target
    python: str

    @property
    def key(self) -> Key:
        return Key("wheels", self.requirements, self.target.platform, self.python, "", self.without)


Want = WantFile | WantConda | WantDebs | WantWheel | WantRelease | WantWheels


@dataclass(frozen=True)
class Solution:
    want: Key
    files: tuple[str, ...]  # By name.


@dataclass(frozen=True)
class Lock:
    """`solutions` say which of the `files` meet each want that had to be resolved."""

    solutions: tuple[Solution, ...] = ()
    files: tuple[File, ...] = ()

    @classmethod
    def of(cls, key: Key, files: tuple[File, ...]) -> "Lock":
        return cls((Solution(key, tuple(sorted(file.name for file in files))),), files)

    @cached_property
    def _by_name(self) -> dict[str, File]:
        return {file.name: file for file in self.files}

    @cached_property
    def _by_key(self) -> dict[Key, tuple[str, ...]]:
        return {each.want: each.files for each in self.solutions}

    def get(self, want: Want | Key) -> tuple[File, ...] | None:
        if isinstance(want, WantFile):
            names: tuple[str, ...] | None = (want.name,)
        else:
            names = self._by_key.get(want if isinstance(want, Key) else want.key)
        if names is None or not all(name in self._by_name for name in names):
            return None
        return tuple(self._by_name[name] for name in names)

    def including(self, want: Want, files: tuple[File, ...]) -> "Lock":
        """Add a want's files. A name that is already here keeps its hash."""
        return self.over(
            Lock((), files) if isinstance(want, WantFile) else Lock.of(want.key, files)
        )

    def over(self, other: "Lock") -> "Lock":
        """Both locks in one. Where they differ, this one holds."""
        solutions = sorted((other._by_key | self._by_key).items())
        files = other._by_name | self._by_name
        return Lock(
            tuple(Solution(*each) for each in solutions),
            tuple(files[name] for name in sorted(files)),
        )

    def without(self, other: "Lock") -> "Lock":
        """Less what `other` would supply just the same."""
        kept = tuple(each for each in self.solutions if each not in other.solutions)
        named, theirs = {name for each in kept for name in each.files}, set(other.files)
        return Lock(kept, tuple(it for it in self.files if it.name in named or it not in theirs))


def from_version_1(lock: dict[str, Any]) -> dict[str, Any]:
    """Its solutions were an object, whose keys were lines such as "conda linux-64: zip, unzip"."""
    old = msgspec.convert(lock.get("solutions", {}), dict[str, tuple[str, ...]])
    solutions = [Solution(_key_of(text), names) for text, names in old.items()]
    return lock | {"solutions": msgspec.to_builtins(solutions)}


def _key_of(text: str) -> Key:
    place, _, asked = text.partition(": ")
    listed = tuple(re.split(r", (?=[A-Za-z_])", asked))  # A comma may also part two bounds.
    match place.split(), re.split(r"(?<!@) (?!@)", asked):
        case ["conda", subdir], _:
            return Key("conda packages", listed, subdir)
        case ["debian", suite, arch], _:
            return Key("debian packages", listed, arch, source=suite)
        case ["git", repository], _:
            return Key("commit", (asked,), source=repository)
        case ["pypi", platform, python], ["oldest" | "newest" as pick, *_]:
            return Key(f"{pick} wheel", (asked.partition(" ")[2],), platform, python)
        case ["pypi", platform, python], ["wheel", "or", "sdist", "of", *rest]:
            return Key("wheel or sdist", (" ".join(rest),), platform, python)
        case ["pypi", platform, python], ["tests", "of", digest]:
            return Key("wheels for tests", (digest,), platform, python)
        case ["pypi", platform, python], words:
            without = tuple(word[1:] for word in words if word.startswith("-"))
            names = tuple(word for word in words if not word.startswith("-"))
            return Key("wheels", names, platform, python, without=without)
    raise ValueError(f"{text[:200]!r} is no key of a solution")


_RESTORE = "Restore it from git, or delete it and run `tfwheels lock RECIPE`."
LOCK = Format("lock", Lock, _RESTORE, migrations=(from_version_1,))
