"""Finds recipe files, and the locks and patches that go with them."""

import os
import re
import runpy
import traceback
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfwheels.errors import Error, Problems, choices
from tfwheels.recipe.model import Recipe
from tfwheels.recipe.validate import mistakes

_PACKAGE = Path(__file__).parents[1]
_CHECKOUT = _PACKAGE.parents[1]

# An editable install does not see the copies that a wheel carries, so the checkout comes first.
_DATA = _CHECKOUT if (_CHECKOUT / "src/tfwheels") == _PACKAGE else _PACKAGE / "_data"


@dataclass(frozen=True)
class Entry:
    """A recipe file. It is read only when asked for, so a broken one harms no other."""

    path: Path

    @property
    def name(self) -> str:
        """tf_2_6.py is `2.6`, and lite_2_14.py is `lite-2.14`."""
        stem = self.path.stem.removeprefix("tf_")
        return re.sub(r"(?<=\d)_(?=\d)", ".", stem).replace("_", "-")

    @property
    def lock_path(self) -> Path:
        return self.path.parent / "locks" / f"{self.path.stem}.json"

    @property
    def installed(self) -> bool:
        """Is it part of an installed package, where nothing may be written?"""
        return self.path.is_relative_to(_PACKAGE)

    @cached_property
    def recipe(self) -> Recipe:
        try:
            recipe = runpy.run_path(str(self.path)).get("recipe")
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(self.path)]
            raise Error(
                f"{self.path}{lines[-1] if lines else ''}: {type(error).__name__}: {error}",
                "Correct the recipe; docs/recipes.md lists its fields.",
            ) from error
        if not isinstance(recipe, Recipe):
            raise Error(f"{self.path} defines no recipe.", "End it with `recipe = Recipe(...)`.")
        if found := list(mistakes(recipe)):
            raise Problems(f"{self.path} has mistakes:", found)
        return recipe

    def read(self, name: str) -> str:
        """A patch or script that the recipe names, with no byte order mark and plain newlines."""
        folders = (self.path.parent, self.path.parent / "patches", _DATA / "patches")
        for path in (folder / name for folder in folders):
            if path.is_file():
                return path.read_text(encoding="utf-8-sig", errors="surrogateescape")
        raise Error(
            f"{self.path.name} names {name}, which does not exist.",
            f"Put it in one of: {', '.join(map(str, folders))}.",
        )


def entries() -> dict[str, Entry]:
    """Every recipe by name, in release order. The user's own take the place of ours."""
    folders = [_DATA / "recipes"]
    if own := os.environ.get("TFWHEELS_RECIPES"):
        folders.append(Path(own).expanduser().absolute())
        if not folders[-1].is_dir():
            raise Error(f"TFWHEELS_RECIPES is {own}, which is no folder.", "Create it or unset it.")
    found = [Entry(path) for folder in folders for path in folder.glob("[!_.]*.py")]
    return {entry.name: entry for entry in sorted(found, key=_release_order)}


def find(name: str) -> Entry:
    known = entries()
    if name not in known:
        raise Error(f"There is no recipe called {name}.", choices(name, known))
    return known[name]


def _release_order(entry: Entry) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(6), entry.name)
