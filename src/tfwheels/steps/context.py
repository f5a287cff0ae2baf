"""All that a step is given when it runs."""

from dataclasses import dataclass
from pathlib import Path

from tfwheels.steps.base import Step
from tfwheels.steps.commands import Commands
from tfwheels.steps.reporter import Reporter
from tfwheels.steps.results import Record, Results
from tfwheels.steps.workspaces import Workspaces
from tfwheels.store.mirrors import Mirrors


@dataclass(frozen=True)
class Context:
    step: Step
    results: Results
    commands: Commands
    mirrors: Mirrors
    reporter: Reporter
    workspaces: Workspaces

    @property
    def out(self) -> Path:
        """The empty folder in which the step leaves its result."""
        return self.results.slot(self.step).path

    @property
    def record(self) -> Record:
        """What the step adds to this is kept with its result."""
        return self.commands.record

    def log(self, line: str) -> None:
        self.commands.log(line)
