"""Takes a workspace for this run, lays the tree in it, and runs configure.py there."""

import re
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tfwheels.bazel.configure import RC, without_python
from tfwheels.executor import Result, Volume
from tfwheels.files import remove
from tfwheels.steps.base import Step, unkeyed
from tfwheels.steps.bazel.remote import Farm
from tfwheels.steps.bazel.tool import BazelTool
from tfwheels.steps.bazel.workspace import Workspace
from tfwheels.steps.commands import Commands
from tfwheels.steps.compiling import Configuring
from tfwheels.steps.reporter import Reporter
from tfwheels.steps.results import Results
from tfwheels.store.slot import Slot

# As GCC, Clang, Bazel, Ninja and the shell say it.
_KILLED = re.compile(
    r"Killed signal terminated|Killed \(program |failed: \(Killed\)|command: Killed"
    r"|\[code=(9|137)\]|(?m:\bKilled$)"
)


@dataclass
class Workspaces:
    """Those that this run holds, by name. Closing `held` stops Bazel and lets go of them."""

    held: ExitStack
    jobs: int
    farm: Farm = field(default_factory=Farm)
    open: dict[str, Workspace] = field(default_factory=dict)
    locks: dict[str, int] = field(default_factory=dict)  # Of CMake's, which keep no other state.

    def within_memory(self, attempt: Callable[[int], Result], reporter: Reporter) -> Result:
        """Compile with half the jobs each time that a compiler is killed."""
        while (result := attempt(self.jobs)).status and self.jobs > 1:
            if not _KILLED.search(result.output):
                break
            self.jobs //= 2
            reporter.note(f"A compiler was killed for memory. Going on with --jobs {self.jobs}.")
        return result

    def cpu_seconds(self) -> float:
        return sum(each.cpu_seconds() for each in self.open.values() if each.has_server)


class Configure(Configuring):
    isolated: str = ""  # The one Python that this workspace serves, if it is not shared.
    tree: Step
    checks: tuple[Step, ...] = unkeyed()
    bazel: BazelTool
    env: Mapping[str, str]  # For Bazel as well.
    runs_python: bool  # Do the build's actions use the configured Python?
    has_toolchain: bool  # Is the compiler among their inputs, or is it the system's?

    def run(
        self, workspaces: Workspaces, results: Results, commands: Commands, reporter: Reporter
    ) -> None:
        if not (workspace := workspaces.open.get(self.workspace)):
            workspace = self._take(workspaces.held, results, reporter)
            workspaces.held.callback(workspace.remove_logs)
            workspaces.held.enter_context(workspace.stopping(commands.host))
            workspaces.open[self.workspace] = workspace
        self._lay_tree(Slot(workspace.home / "tree"), results)
        venv = workspace.home / "python"
        workspace.shell, workspace.env = self.shell, dict(self.env)
        workspace.path = [
            results.path(self.bazel.program) / "bin",
            *self.shell.prepare(venv, results),
        ]
        seen = workspace.stable(venv)
        python = str(seen / "bin/python") if self.shell.python else sys.executable
        settings = {"PYTHON_BIN_PATH": python, "PYTHON_LIB_PATH": str(seen / "site")}
        if self.runs_python and self.shell.environment.image:
            _supply_python3(workspace, python, commands)
        workspace.enter(commands).run(
            workspace.command(python, "configure.py", **settings),
            "configure.py failed",
            "Its own words are above, and in the log.",
        )
        if self.runs_python:
            _forget_python(workspace.output_base)
        else:
            (workspace.tree / RC).write_text(without_python((workspace.tree / RC).read_text()))
        workspaces.farm.admit(workspace, commands, has_toolchain=self.has_toolchain)

    def _take(self, held: ExitStack, results: Results, reporter: Reporter) -> Workspace:
        home, lock = self.take(held, results, reporter)
        return Workspace(home, lock, results, reporter, self.bazel, self.shell, self.runs_python)

    def _lay_tree(self, slot: Slot, results: Results) -> None:
        if not slot.done or slot.record() != f'"{self.tree.key}"'.encode():
            slot.reset()
            shutil.copytree(results.path(self.tree), slot.path, symlinks=True)
            slot.finish(self.tree.key)


def _supply_python3(workspace: Workspace, python: str, commands: Commands) -> None:
    """Some actions start a Python script with no PATH, so python3 must be in /usr/bin."""
    inside, script = "/usr/bin/python3", workspace.home / "python3"
    if workspace.enter(commands).attempt(workspace.command("test", "-e", inside)).status != 0:
        script.write_text(f'#!/bin/sh\nexec {python} "$@"\n')
        script.chmod(0o755)
        workspace.volumes.append(Volume(script, inside))


def _forget_python(output_base: Path) -> None:
    """Python's paths are the same as before, so Bazel would keep the last one's headers."""
    for path in sorted(output_base.glob("external/*config_python*")):
        if path.is_dir() and not path.is_symlink():
            remove(path)
        else:
            path.unlink()
