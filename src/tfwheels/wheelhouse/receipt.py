"""The record of one wheel's bytes: how they were made, and which tests they passed."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tfwheels._version import __version__
from tfwheels.files import sha256
from tfwheels.formats import Format
from tfwheels.machine import Machine

Status = Literal["passed", "untested", "failed"]


@dataclass(frozen=True)
class Input:
    name: str
    sha256: str


@dataclass(frozen=True)
class StepTime:
    """What a step cost when it ran, which for a cached step was in an earlier build."""

    name: str
    seconds: float
    cpu_seconds: float | None  # None for a step that ran in a container.


@dataclass(frozen=True)
class Actions:
    run: int
    reused: int


@dataclass(frozen=True)
class Build:
    recipe: str
    version: str
    arch: str
    python: str
    requested_pythons: tuple[str, ...]
    sources: str
    bazel: str
    inputs: tuple[Input, ...]
    flags: tuple[str, ...]
    machine: Machine
    steps: tuple[StepTime, ...]
    actions: Actions
    engine: str = "host"
    image: str | None = None


@dataclass(frozen=True)
class Trial:
    """One run of the smoke test. `facts` is what it saw: Python, NumPy, glibc, CPU and so on."""

    name: str
    passed: bool
    facts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Receipt:
    wheel: str
    sha256: str
    size: int
    status: Status
    tests: tuple[Trial, ...] = ()
    build: Build | None = None  # Only for a wheel that tfwheels compiled.
    tfwheels: str = __version__

    @classmethod
    def of(
        cls, wheel: Path, tests: tuple[Trial, ...] = (), build: Build | None = None
    ) -> "Receipt":
        return cls(wheel.name, sha256(wheel), wheel.stat().st_size, _status(tests), tests, build)

    def after(self, earlier: "Receipt | None") -> "Receipt":
        """Keep what an earlier receipt knew of the same bytes, unless this one knows better."""
        if not earlier or earlier.sha256 != self.sha256:
            return self
        tests = tuple({test.name: test for test in (*earlier.tests, *self.tests)}.values())
        return replace(self, status=_status(tests), tests=tests, build=self.build or earlier.build)


def _status(tests: tuple[Trial, ...]) -> Status:
    if not tests:
        return "untested"
    return "passed" if all(test.passed for test in tests) else "failed"


RECEIPT = Format("receipt", 1, Receipt, "Run `tfwheels test` on the wheel to write a new receipt.")
