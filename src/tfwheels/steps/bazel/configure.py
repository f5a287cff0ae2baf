"""Takes a workspace for this run, lays the tree in it, and runs configure.py there."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from tfwheels.bazel.configure import RC, without_python
from tfwheels.executor import Volume
from tfwheels.files import remove
from tfwheels.steps.base import Stage, Step, unkeyed
from tfwheels.steps.bazel import remote
from tfwheels.steps.bazel.tool import BazelTool
from tfwheels.steps.bazel.workspace import BazelWorkspace
from tfwheels.steps.commands import Commands
from tfwheels.steps.compiling import Configuring
from tfwheels.steps.context import Context
from tfwheels.steps.results import Results
from tfwheels.store.slot import Slot


class Configure(Configuring):
    stage = Stage.ON_DEMAND

    isolated: str = ""  # The one Python that this workspace serves, if it is not shared.
    tree: Step
    checks: tuple[Step, ...] = unkeyed()
    bazel: BazelTool
    env: Mapping[str, str]  # For Bazel as well.
    runs_python: bool  # Do the build's actions use the configured Python?
    has_toolchain: bool  # Is the compiler among their inputs, or is it the system's?

    def run(self, context: Context) -> None:
        workspaces, results, commands = context.workspaces, context.results, context.commands
        if self.workspace not in workspaces.open:
            self._open(context)
        workspace = self.opened(context)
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
        remote.admit(workspaces.farm, workspace, commands, has_toolchain=self.has_toolchain)

    def opened(self, context: Context) -> BazelWorkspace:
        workspace = context.workspaces.open[self.workspace]
        assert isinstance(workspace, BazelWorkspace)
        return workspace

    def _open(self, context: Context) -> None:
        home, lock = self.take(context)
        workspace = context.workspaces.open[self.workspace] = BazelWorkspace(
            home, lock, context.results, context.reporter, self.bazel, self.shell, self.runs_python
        )
        context.workspaces.held.callback(workspace.remove_logs)
        context.workspaces.held.enter_context(workspace.stopping(context.commands.host))

    def _lay_tree(self, slot: Slot, results: Results) -> None:
        if not slot.done or slot.record() != f'"{self.tree.key}"'.encode():
            slot.reset()
            shutil.copytree(results.path(self.tree), slot.path, symlinks=True)
            slot.finish(self.tree.key)


def _supply_python3(workspace: BazelWorkspace, python: str, commands: Commands) -> None:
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
