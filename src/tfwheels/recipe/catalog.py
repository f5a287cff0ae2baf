"""Finds recipe files, and the locks and patches that go with them."""

import os
import re
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.recipe import patch
from tfwheels.recipe.dependencies import expanded
from tfwheels.recipe.load import load
from tfwheels.recipe.model import Recipe, Release
from tfwheels.recipe.validate import PROOFS

_PACKAGE = Path(__file__).parents[1]
_CHECKOUT = _PACKAGE.parents[1]

# An editable install does not see the copies that a wheel carries, so the checkout comes first.
_DATA = _CHECKOUT if (_CHECKOUT / "src/tfwheels") == _PACKAGE else _PACKAGE / "_data"
_SHIPPED = _DATA / "recipes"
COMMON_LOCK = _SHIPPED / "locks/common.json"  # What several of our recipes would each repeat.


@dataclass(frozen=True)
class Entry:
    """A recipe file. It is read only when asked for, so a broken one harms no other."""

    path: Path
    _: KW_ONLY
    release: str | None = None  # Another patch release of its line, to build in place of its own.

    @property
    def name(self) -> str:
        """tf_2_6.py is `2.6`, and lite_2_14.py is `lite-2.14`."""
        stem = self.path.stem.removeprefix("tf_")
        line = re.sub(r"(?<=\d)_(?=\d)", ".", stem).replace("_", "-")
        return f"{line}.{self.release.split('.')[2]}" if self.release else line

    @property
    def lock_path(self) -> Path:
        return self.path.parent / "locks" / f"{self.path.stem}.json"

    @property
    def shipped(self) -> bool:
        return self.path.parent == _SHIPPED

    @property
    def locks(self) -> tuple[Path, ...]:
        return (self.lock_path, COMMON_LOCK) if self.shipped else (self.lock_path,)

    @property
    def inherited_locks(self) -> tuple[Path, ...]:
        return self.base.locks if self.base else ()

    @property
    def installed(self) -> bool:
        """Is it part of an installed package, where nothing may be written?"""
        return self.path.is_relative_to(_PACKAGE)

    @cached_property
    def written(self) -> Recipe:
        return load(self.path)

    @cached_property
    def recipe(self) -> Recipe:
        """What is built, with the names of its dependencies looked up."""
        folders = dict.fromkeys(each / "dependencies" for each in (self.path.parent, _SHIPPED))
        recipe = expanded(self.written, list(folders))
        if self.release:
            source = replace(recipe.source, version=self.release)
            return replace(recipe, source=source, debian=None, proven={})
        return recipe

    @cached_property
    def base(self) -> "Entry | None":
        """Our recipe that a user's says that it is based on, or else whose file name it has."""
        ours = {} if self.shipped else {each.name: each for each in _entries_in(_SHIPPED)}
        return ours.get(self.written.based_on or Entry(self.path).name)

    @property
    def proven(self) -> dict[str, str]:
        """By architecture. A claim that goes no further than ours came with the copy."""
        ranks, ours = list(PROOFS), self.base.written.proven if self.base else {}
        return dict.fromkeys(self.recipe.arches, ranks[0]) | {
            arch: claim
            for arch, claim in self.recipe.proven.items()
            if ranks.index(claim) > ranks.index(ours.get(arch, ranks[0]))
        }

    def patch(self, name: str) -> str:
        """Its text. NAME.patch also adds the files that are in a folder NAME.files beside it."""
        path = self.file(name)
        return patch.read(path) + patch.adding(path.with_suffix(".files"))

    def is_ours(self, name: str) -> bool:
        return self.file(name).is_relative_to(_DATA / "patches")

    def file(self, name: str) -> Path:
        """A patch or script that the recipe names."""
        folders = (self.path.parent, self.path.parent / "patches", _DATA / "patches")
        for path in (folder / name for folder in folders):
            if path.is_file():
                return path
        present = [path.name for folder in folders for path in folder.glob("*.*")]
        nearest = "".join(f"Did you mean {each}? " for each in get_close_matches(name, present, 1))
        raise Error(
            f"{self.path.name} names {name}, which does not exist.",
            f"{nearest}Put it in one of: {', '.join(map(str, dict.fromkeys(folders)))}.",
        )


def entries() -> dict[str, Entry]:
    """Every recipe by name, in release order. The user's own take the place of ours."""
    found = _entries_in(_SHIPPED)
    if own := _own_folder():
        if not own.is_dir():
            raise Error(f"TFWHEELS_RECIPES is {own}, which is no folder.", "Create it or unset it.")
        found += _entries_in(own)
    return {entry.name: entry for entry in sorted(found, key=_release_order)}


def find(name: str) -> Entry:
    """By its name, or by a patch release of its line: 2.6.2 is built with the recipe 2.6."""
    known = entries()
    if name in known:
        return known[name]
    asked = re.fullmatch(r"(?:lite-)?((\d+\.\d+)\.(?:0|[1-9]\d*))", name, re.ASCII)
    if asked and (line := known.get(name.rpartition(".")[0])):
        source = line.written.source
        if isinstance(source, Release) and source.version.startswith(f"{asked[2]}."):
            return line if asked[1] == source.version else Entry(line.path, release=asked[1])
    raise Error(f"There is no recipe called {name}.", f"Choose from: {', '.join(known)}.")


def nearest_for(entry: Entry, arch: str) -> Entry | None:
    """Of our releases of the same product that are built for `arch`, the nearest."""
    recipe = entry.written

    def distance(other: Entry) -> tuple[int, int, Version]:
        a, b = Version(recipe.source.version), Version(other.written.source.version)
        return abs(a.major - b.major), abs(a.minor - b.minor), b

    same = [each for each in _entries_in(_SHIPPED) if each.written.product == recipe.product]
    return min((each for each in same if arch in each.written.arches), key=distance, default=None)


def vacant(stem: str) -> Entry:
    """The place for a new recipe, in a folder that exists, where it overwrites nothing."""
    entry = Entry((_own_folder() or _SHIPPED) / f"{stem}.py")
    folder = entry.path.parent
    elsewhere = "set TFWHEELS_RECIPES to a folder for your own recipes."
    if entry.installed:
        raise Error("tfwheels writes nothing where it is installed.", f"First {elsewhere}")
    for path in filter(os.path.lexists, (entry.path, entry.lock_path)):
        remedy = f"Edit the recipe and run `tfwheels lock {entry.name}`, or move that file away, or"
        raise Error(f"{path} already exists.", f"{remedy} {elsewhere}")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise Error(
            f"{folder} is not a folder that you can write to.", f"Make it so, or {elsewhere}"
        )
    return entry


def _own_folder() -> Path | None:
    setting = os.environ.get("TFWHEELS_RECIPES")
    return Path(setting).expanduser().absolute() if setting else None


def _entries_in(folder: Path) -> list[Entry]:
    return [Entry(path) for path in folder.glob("[!_.]*.py")]


def _release_order(entry: Entry) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(6), entry.name)
