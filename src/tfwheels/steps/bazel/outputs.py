"""The ways in which a compile leaves its wheel, or the makings of one. Paths are in bazel-bin."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tfwheels.errors import Error
from tfwheels.files import remove
from tfwheels.steps.bazel.analyse import SEE_LOG
from tfwheels.steps.bazel.workspace import BazelWorkspace
from tfwheels.steps.commands import Commands


class Output(Protocol):
    def collect(self, workspace: BazelWorkspace, out: Path, commands: Commands) -> None: ...


@dataclass(frozen=True)
class CompiledFiles:
    """We make the wheel, of these."""

    paths: tuple[str, ...]

    def collect(self, workspace: BazelWorkspace, out: Path, commands: Commands) -> None:
        for path in self.paths:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(workspace.tree / "bazel-bin" / path, out / path)


@dataclass(frozen=True)
class WheelScript:
    """This program makes the wheel, in the folder that it is given."""

    path: str

    def collect(self, workspace: BazelWorkspace, out: Path, commands: Commands) -> None:
        with workspace.results.scratch() as folder:
            command = workspace.command(f"bazel-bin/{self.path}", out, TMPDIR=str(folder))
            workspace.enter(commands).run(command, "The wheel could not be packaged", SEE_LOG)
        _expect_one_wheel(out)


@dataclass(frozen=True)
class WheelRule:
    """Bazel itself leaves the wheel in this folder. It is taken away, or the next would join it."""

    folder: str

    def collect(self, workspace: BazelWorkspace, out: Path, commands: Commands) -> None:
        folder = workspace.tree / "bazel-bin" / self.folder
        for wheel in folder.glob("*.whl"):
            shutil.copyfile(wheel, out / wheel.name)
        remove(folder)
        _expect_one_wheel(out)


def _expect_one_wheel(out: Path) -> None:
    if len(wheels := list(out.glob("*.whl"))) != 1:
        raise Error(f"The build left {len(wheels)} wheels, not one.", SEE_LOG)
