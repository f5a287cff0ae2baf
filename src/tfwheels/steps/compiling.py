"""What the steps of every build tool have in common. The run knows them only by this."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from tfwheels.errors import Error
from tfwheels.steps.base import Part, Stage, Step, unkeyed
from tfwheels.steps.context import Context
from tfwheels.steps.results import Results
from tfwheels.steps.shell import Shell


class Configuring(Step):
    """Readies a workspace for one Python. That undoes what the last such step did there."""

    area = None

    workspace: str = unkeyed()
    shell: Shell

    def home(self, results: Results) -> Path:
        return results.store.root / "work" / self.workspace

    def take(self, context: Context) -> tuple[Path, int]:
        """Lock the workspace for the rest of the run, and return its folder and the lock."""
        waiting = f"Waiting for another run to finish with the workspace {self.workspace}."
        store, home = context.results.store, self.home(context.results)
        lock = store.locked(f"work-{self.workspace}", lambda: context.reporter.note(waiting))
        descriptor = context.workspaces.held.enter_context(lock)
        home.mkdir(parents=True, exist_ok=True)
        return home, descriptor


class Prefetching(Step):
    """Has a build tool download what the source itself asks for, which no lock of ours lists."""

    area = None
    stage = Stage.PREFETCH
    tool: ClassVar[str]

    def offline_obstacle(self) -> Error | None:
        """Why the tool could not be kept from the network, if it could not."""
        raise NotImplementedError


@dataclass(frozen=True)
class Job:
    tree: Step
    shell: Shell
    repositories: Mapping[str, Part]
    flags: tuple[str, ...]
    target: str
    command: tuple[str, ...]  # As a dry run shows it.


class Compiling(Step):
    """Its result is the compiled files, with a survey of what went into them."""

    area = "results"
    system_programs: ClassVar[tuple[str, ...]] = ()  # The tool looks only in /bin and /usr/bin.

    @property
    def job(self) -> Job:
        raise NotImplementedError
