"""The record of one wheel's bytes: how they were made, and which tests they passed."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from tfwheels._version import __version__
from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.formats import Format
from tfwheels.machine import Machine

Status = Literal["passed", "untested", "failed"]

BENCH_TRIAL = "outputs compared by bench"

_INHERITED = "inherited from"  # The fact that marks a failure of the wheel that this was made from.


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
    changes: tuple[Input, ...] = ()  # Those of the inputs that are the user's own.


@dataclass(frozen=True)
class Trial:
    """One run of the smoke test or of `bench`. `facts` is what it saw: Python, glibc and so on."""

    name: str
    passed: bool
    facts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def now(
        cls, name: str, passed: bool, facts: dict[str, str], on: Machine | None = None
    ) -> "Trial":
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        return cls(name, passed, facts | {"host": (on or Machine.here()).cpu, "time": time})

    def supersedes(self, earlier: "Trial") -> bool:
        """Only the same test on a like machine does. A test that crashed may lack some facts."""
        if _INHERITED in earlier.facts and _INHERITED not in self.facts:
            return (self.name == BENCH_TRIAL) == (earlier.name == BENCH_TRIAL)
        shared = self.facts.keys() & earlier.facts.keys() & {"host", "machine", "glibc"}
        return self.name == earlier.name and all(self.facts[k] == earlier.facts[k] for k in shared)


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

    def with_tests(self, tests: tuple[Trial, ...]) -> "Receipt":
        return replace(self, status=_status(tests), tests=tests)

    def after(self, earlier: "Receipt | None") -> "Receipt":
        """Keep what an earlier receipt knew of the same bytes, unless this one knows better."""
        if not earlier or earlier.sha256 != self.sha256:
            return self
        tests = _current((*earlier.tests, *self.tests))
        return replace(self, build=self.build or earlier.build).with_tests(tests)

    def edited_from(self, original: "Receipt") -> "Receipt":
        """A pass holds only for the bytes that ran. A failure holds until these are tested."""
        failures = tuple(
            replace(test, facts={_INHERITED: original.wheel} | test.facts)
            for test in original.tests
            if not test.passed
        )
        return replace(self, build=original.build).with_tests(failures)

    def failure(self, heading: str) -> Error:
        lines = [heading]
        for test in (test for test in self.tests if not test.passed):
            facts = ", ".join(f"{key} {value}" for key, value in test.facts.items())
            lines.append(f"{test.name}: {facts}" if facts else test.name)
        return Error(
            "\n".join(lines),
            "Run the same `test`, `build` or `bench` on that machine: it shows why, and a pass "
            "clears the failure. Otherwise mend the wheel, or take it out of the wheelhouse.",
        )


def _current(tests: tuple[Trial, ...]) -> tuple[Trial, ...]:
    """Those that no later one has superseded. What is inherited counts as the oldest."""
    ordered = sorted(tests, key=lambda it: (_INHERITED not in it.facts, it.facts.get("time", "")))
    return tuple(
        test
        for place, test in enumerate(ordered, 1)
        if not any(later.supersedes(test) for later in ordered[place:])
    )


def _status(tests: tuple[Trial, ...]) -> Status:
    """`bench` can fail a wheel, but only the smoke test can pass one."""
    if not all(test.passed for test in tests):
        return "failed"
    return "passed" if any(test.name != BENCH_TRIAL for test in tests) else "untested"


RECEIPT = Format("receipt", Receipt, "Run `tfwheels test` on the wheel to write a new receipt.")
