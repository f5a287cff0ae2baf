"""The folders in which build tools compile. They outlive a run, to speed up the next."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tfwheels.executor import Result
from tfwheels.steps.farm import Farm
from tfwheels.steps.reporter import Reporter

# As GCC, Clang, Bazel, Ninja and the shell say it.
_KILLED = re.compile(
    r"Killed signal terminated|Killed \(program |failed: \(Killed\)|command: Killed"
    r"|\[code=(9|137)\]|(?m:\bKilled$)"
)


@dataclass
class Workspace:
    home: Path
    lock: int  # A container holds this descriptor too, for as long as it runs.

    def cpu_seconds(self) -> float:
        """The time of processes that work here and are not our children."""
        return 0


@dataclass
class Workspaces:
    """Those that this run holds, by name. Closing `held` stops their tools and lets go of them."""

    held: ExitStack
    jobs: int
    farm: Farm = field(default_factory=Farm)
    open: dict[str, Workspace] = field(default_factory=dict)

    def within_memory(self, attempt: Callable[[int], Result], reporter: Reporter) -> Result:
        """Compile with half the jobs each time that a compiler is killed."""
        while (result := attempt(self.jobs)).status and self.jobs > 1:
            if not _KILLED.search(result.output):
                break
            self.jobs //= 2
            reporter.note(f"A compiler was killed for memory. Going on with --jobs {self.jobs}.")
        return result

    def cpu_seconds(self) -> float:
        return sum(each.cpu_seconds() for each in self.open.values())
