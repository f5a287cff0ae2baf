"""Makes a folder of copies and written files, then patches it."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfwheels.errors import Error, Problems
from tfwheels.recipe import patch
from tfwheels.steps.base import Part, Step, unkeyed
from tfwheels.steps.commands import Commands
from tfwheels.steps.context import Context


@dataclass(frozen=True)
class Patch:
    name: str = unkeyed()
    text: str = ""

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode(errors="surrogateescape")).hexdigest()


class Assemble(Step):
    """Copies are hard links, so a file is always replaced and never written into."""

    area = "sources"
    revision = 2

    copies: tuple[tuple[str, Part], ...] = ()  # Each with its path in the folder.
    texts: Mapping[str, str] = field(default_factory=dict)
    patches: tuple[Patch, ...] = ()

    def run(self, context: Context) -> None:
        out = context.out
        for name, part in self.copies:
            source = context.results.path(part)
            if source.is_dir():
                shutil.copytree(
                    source, out / name, symlinks=True, copy_function=_link, dirs_exist_ok=True
                )
            elif source.is_file():
                _link(source, _vacate(out / name))
            else:
                raise Error(
                    f"There is no {part.path} in the result of '{part.step.title}'.",
                    "Correct that folder or overlay in the recipe.",
                )
        write_texts(out, self.texts)
        if rejected := list(self._apply_patches(out, context.commands)):
            raise Problems(f"{self.title}:", rejected)

    def _apply_patches(self, root: Path, commands: Commands) -> Iterator[Error]:
        for each in self.patches:
            if why := patch.apply(each.text, root, commands.attempt):
                yield Error(
                    f"{each.name} does not apply: {why}",
                    f"It must fit this source exactly. {patch.HOW_TO_MAKE} Or leave it out.",
                )


def write_texts(root: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        _vacate(root / name).write_text(text, encoding="utf-8")


def _link(source: str | Path, destination: str | Path) -> None:
    try:
        os.link(source, destination)
    except OSError:  # Not every file system has hard links.
        shutil.copy2(source, destination)


def _vacate(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path
