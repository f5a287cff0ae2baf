"""Configures a workspace with CMake, and compiles in it with Ninja. Neither downloads anything."""

import filecmp
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from tfwheels import cmake
from tfwheels.executor import Command, Result
from tfwheels.files import remove
from tfwheels.steps.base import Part, Step, unkeyed
from tfwheels.steps.commands import Commands, succeeded
from tfwheels.steps.compiling import Compiling, Configuring, Job
from tfwheels.steps.context import Context
from tfwheels.steps.results import Results
from tfwheels.steps.sbom import Component, Survey, licence_files
from tfwheels.steps.shell import image_python
from tfwheels.steps.toolchain import Toolchain
from tfwheels.steps.workspaces import Workspace
from tfwheels.wheelhouse.receipt import Actions

_SEE_LOG = "The log has the command that failed, and all that it said."
_PROGRESS = re.compile(r"\[(\d+)/(\d+)\] ")


class ConfigureCMake(Configuring):
    kind = "configure"

    image_python: str = unkeyed()  # For upstream's scripts. Outside an image they get our own.
    project: Step
    tree: Step
    repositories: Mapping[str, Part]
    toolchain: Toolchain
    flags: tuple[str, ...]

    def run(self, context: Context) -> None:
        workspaces, results = context.workspaces, context.results
        if self.workspace not in workspaces.open:
            workspaces.open[self.workspace] = Workspace(*self.take(context))
        home = self.home(results)
        own = {"project": Part(self.project), "tensorflow": Part(self.tree)}
        lay(home / "sources", {**self.repositories, **own}, results)
        remove(home / "build/CMakeCache.txt")  # It would keep a flag that the recipe has dropped.
        python = image_python(self.image_python) if self.shell.environment.image else sys.executable
        configure = self.command(
            results,
            *("cmake", "-GNinja", "-Ssources/project", "-Bbuild", "-Wno-dev"),
            "-DCMAKE_BUILD_TYPE=Release",
            f"-DCMAKE_TOOLCHAIN_FILE={results.path(self.toolchain) / cmake.TOOLCHAIN}",
            f"-DTFLITE_HOST_TOOLS_DIR={results.path(self.shell.tools[0])}",
            f"-DPython_EXECUTABLE={python}",
            *self.flags,
        )
        self.enter(context).run(
            configure, "CMake could not configure", "Its own words are in the log."
        )

    def enter(self, context: Context) -> Commands:
        lock = context.workspaces.open[self.workspace].lock
        return self.shell.enter(context.commands, context.results, lock)

    def command(self, results: Results, *argv: str) -> Command:
        home = self.home(results)
        env = {"HOME": str(home), "LC_ALL": "C.UTF-8"}
        return Command(argv, env, home, self.shell.prepare(home, results))


class Ninja(Compiling):
    kind = "compile"

    configure: ConfigureCMake
    headers: Mapping[str, Part]  # That only this target sees.
    target: str
    output: str

    @property
    def job(self) -> Job:
        it = self.configure
        return Job(it.tree, it.shell, it.repositories, it.flags, self.target, ("cmake", *it.flags))

    def run(self, context: Context) -> None:
        results = context.results
        configure, home = self.configure, self.configure.home(results)
        inside, done = configure.enter(context), 0

        def watch(line: str) -> None:
            nonlocal done
            if now := _PROGRESS.match(line):
                done, total = map(int, now.groups())
                context.reporter.progress(done, total, f"{done:,} of {total:,} actions")

        def attempt(jobs: int) -> Result:
            build = configure.command(results, "ninja", "-Cbuild", f"-j{jobs}", self.target)
            return inside.attempt(build, watch)

        if self.headers:
            lay(home / "headers", self.headers, results)
        succeeded(
            context.workspaces.within_memory(attempt, context.reporter),
            "The sources do not compile",
            _SEE_LOG,
        )
        for made in (home / "build").glob(f"{self.output}*"):  # With its unstripped twin.
            shutil.copy(made, context.out)

        every: list[str] = []
        listing = configure.command(results, "ninja", "-Cbuild", "-tcommands", self.target)
        listed = inside.attempt(listing, every.append).status == 0
        total = sum(
            str(context.commands.shared) in line for line in every
        )  # Not an engine's warnings.
        context.record.actions = Actions(run=done, reused=max(0, total - done))
        self._survey(home / "sources", "\n".join(every), complete=listed).keep(context.out)

    def _survey(self, sources: Path, commands: str, *, complete: bool) -> Survey:
        used = [
            name
            for name in sorted(self.configure.repositories)
            if re.search(rf"{re.escape(str(sources / name))}(?![\w-])", commands)
        ]
        files = [path for name in used for path in licence_files(sources / name)]
        licences = {str(path.relative_to(sources)): path.read_bytes() for path in files}
        return Survey(tuple(map(Component, used)), licences, complete)


def lay(folder: Path, parts: Mapping[str, Part], results: Results) -> None:
    """Make each part a subfolder. They are copies, as CMake writes into some sources."""
    folder.mkdir(exist_ok=True)
    marks = {name: folder / f".{name}" for name in parts}
    for stale in {*folder.iterdir()} - {*marks.values(), *(folder / name for name in parts)}:
        remove(stale)
    for name, part in parts.items():
        mark, wanted = marks[name], f"{part.step.key}/{part.path}"
        if not (mark.exists() and mark.read_text() == wanted and (folder / name).exists()):
            mark.unlink(missing_ok=True)
            _mirror(results.path(part), folder / name)
            mark.write_text(wanted)


def _mirror(source: Path, copy: Path) -> None:
    """Ninja goes by dates. So a file that differs is dated now, and no other is touched."""
    if source.is_symlink():
        remove(copy)
        copy.symlink_to(source.readlink())
    elif source.is_dir():
        if copy.is_symlink() or not copy.is_dir():
            remove(copy)
            copy.mkdir()
        for name in {path.name for folder in (source, copy) for path in folder.iterdir()}:
            _mirror(source / name, copy / name)
    elif not source.exists():
        remove(copy)
    elif copy.is_symlink() or not (copy.is_file() and filecmp.cmp(source, copy, shallow=False)):
        remove(copy)
        shutil.copy(source, copy)
