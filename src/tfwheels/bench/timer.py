"""Times one group of wheels. Each has a folder of its own, and a fresh process for every round."""

import shutil
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Self

import msgspec

from tfwheels import payload
from tfwheels.bench import figures, stock
from tfwheels.bench.groups import Candidate, WheelGroup
from tfwheels.bench.results import Agreement, Profile, TimedGroup, TimedWheel, Timing
from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.steps.base import Step, unkeyed
from tfwheels.steps.board import Board
from tfwheels.steps.commands import succeeded
from tfwheels.steps.context import Context
from tfwheels.steps.reporter import Reporter
from tfwheels.steps.runtime import Sandbox
from tfwheels.store.mirrors import Mirrors

_BROKEN = "The log has the rest. `tfwheels test` shows whether the wheel works at all."


@dataclass(frozen=True)
class Settings:
    threads: tuple[int, ...]  # Each in turn.
    rounds: int
    links: tuple[Path, ...]  # Folders with wheels of dependencies.
    profiles: Path | None  # Where to record them, if at all.
    board: Board | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    script: Path
    model: Path | None = None


INFERENCE = payload.FOLDER / "bench_inference.py"
TRAINING = Workload("cifar-10-training", payload.FOLDER / "bench_training.py")


@dataclass(frozen=True)
class _Round:
    """What payload/bench_round.py writes."""

    seconds: float
    cpu_seconds: float
    precision: str
    outputs: int
    load_seconds: float
    peak_bytes: int
    batch: int | None = None
    profile: Profile | None = None
    operators: dict[str, float] | None = None


class TimeWheels(Step):
    """Fills `timed`, and `problems` with our wheels' failures.

    The stock wheel's failures are only noted: they are a reason to build.
    """

    area = None

    wheels: tuple[str, ...]
    group: WheelGroup = unkeyed()
    workloads: Sequence[Workload] = unkeyed()
    settings: Settings = unkeyed()
    timed: list[TimedGroup] = field(default_factory=list, compare=False)
    problems: list[Error] = field(default_factory=list, compare=False)

    @classmethod
    def of(cls, group: WheelGroup, workloads: Sequence[Workload], settings: Settings) -> Self:
        python, arch = group.runtime.python.version, group.runtime.target.arch.name
        return cls(
            title=f"time {group.product} on Python {python} ({arch})",
            wheels=tuple(str(each.path) for each in group.wheels),
            group=group,
            workloads=workloads,
            settings=settings,
        )

    def run(self, context: Context) -> None:
        group, python = self.group, self.group.runtime.python.version
        bounds = stock.bounds((each.path for each in group.wheels), python)
        with context.results.scratch() as folder:
            (unused := folder / "unused.txt").write_text("\n".join(stock.UNUSED))
            timers = []
            for number, wheel in enumerate(group.wheels):
                sandbox = Sandbox(
                    group.runtime, folder / str(number), context.results, context.commands
                )
                timers.append(timer := _Timer(wheel, self.settings, sandbox, context.reporter))
                timer.install([*bounds, f"--excludes={unused}"], self.workloads, context.mirrors)
            for threads in self.settings.threads:
                fresh = [timer.on(threads) for timer in timers]
                self._take_turns([timer for timer in fresh if timer.rounds], context.reporter)
                self._conclude(fresh, threads, context.commands.log_file.name)

    def _take_turns(self, timers: list["_Timer"], reporter: Reporter) -> None:
        turns = list(product(range(self.settings.rounds), self.workloads))
        for done, (number, workload) in enumerate(turns):
            reporter.progress(done, len(turns), f"round {number + 1}, {workload.name}")
            first = number % max(1, len(timers))  # No wheel always follows the same one.
            for timer in timers[first:] + timers[:first]:
                timer.take_turn(workload)

    def _conclude(self, timers: list["_Timer"], threads: int, log: str) -> None:
        group, runtime, python = self.group, self.group.runtime, self.group.runtime.python.version
        stocks = [timer for timer in timers if timer.wheel.stock]
        reference = max(stocks, key=lambda timer: bool(timer.rounds), default=None)
        wheels = tuple(timer.finish(None if timer is reference else reference) for timer in timers)
        notes = []
        if not reference:
            lack = f"PyPI has no {group.product} for Python {python} on this platform"
            notes.append(f"{lack}, so there is no speed-up, and outputs were not checked.")
        for wheel, error in ((timer.wheel, error) for timer in timers for error in timer.failures):
            headline, *quoted = (line.lstrip(" |") for line in error.message.splitlines())
            notes.append(" ".join([f"{wheel.label}:", headline, *quoted[-1:]]))
            if not wheel.stock:
                self.problems.append(Error(f"{error.message}\nlog: {log}", error.remedy))
        where = (runtime.target.arch.name, python, runtime.emulated_cpu)
        other = None if threads == self.settings.threads[0] else threads
        self.timed.append(TimedGroup(group.product, *where, wheels, tuple(notes), other))


@dataclass
class _Timer:
    """Times one wheel. A workload that fails is left out from then on, and the rest go on."""

    wheel: Candidate
    settings: Settings
    sandbox: Sandbox
    reporter: Reporter
    rounds: dict[Workload, list[_Round]] = field(default_factory=dict)
    failures: list[Error] = field(default_factory=list)
    threads: int = 1

    def on(self, threads: int) -> Self:
        """One that has yet to time anything, for the same installed wheel."""
        rounds: dict[Workload, list[_Round]] = {workload: [] for workload in self.rounds}
        return replace(self, rounds=rounds, failures=[*self.failures], threads=threads)

    def install(
        self, extra: Sequence[str], workloads: Sequence[Workload], mirrors: Mirrors
    ) -> None:
        self.reporter.progress(0, None, f"installing {self.wheel.label}")
        path = self.wheel.path
        try:
            self.sandbox.install(path.name, [path, *extra], self.settings.links, mirrors)
            self.rounds = {workload: [] for workload in workloads}
        except Error as error:
            self.failures.append(error)

    def take_turn(self, workload: Workload) -> None:
        if workload in self.rounds and (measured := self._round(workload)):
            self.rounds[workload].append(measured)
        else:
            self.rounds.pop(workload, None)

    def finish(self, reference: "_Timer | None") -> TimedWheel:
        wheel, digest, profile = self.wheel, sha256(self.wheel.path), None
        timings = tuple(self._timing(workload, reference) for workload in self.rounds)
        first = self.threads == self.settings.threads[0]
        if (profiles := self.settings.profiles) and TRAINING in self.rounds and first:
            # In a round of its own, as the profiler slows a step down.
            self.reporter.progress(0, None, f"profiling {wheel.label}")
            folder = profiles / f"{wheel.label.replace(' ', '-')}-{digest[:8]}"
            recorded = self.sandbox.folder / "profile"
            if (measured := self._round(TRAINING, recorded)) and measured.profile:
                shutil.copytree(recorded, folder, dirs_exist_ok=True)
                profile = replace(measured.profile, folder=f"{profiles.name}/{folder.name}")
        file = (wheel.path.name, digest, wheel.path.stat().st_size)
        return TimedWheel(wheel.label, *file, wheel.stock, timings, profile)

    def _round(self, workload: Workload, *extra: Path | str) -> _Round | None:
        (out := self.sandbox.folder / "rounds" / workload.name).mkdir(parents=True, exist_ok=True)
        script, threads = payload.FOLDER / "bench_round.py", str(self.threads)
        arguments: list[str | Path] = [self.sandbox.site, workload.script, threads, out]
        arguments += [workload.model, *extra] if workload.model else extra
        (out / "round.json").unlink(missing_ok=True)
        failure = f"{self.wheel.path.name} failed on {workload.name}"
        try:
            succeeded(self.sandbox.python(script, *arguments), failure, _BROKEN)
            if not (out / "round.json").exists():
                raise Error(f"{failure}: it exited with status 0 before the end.", _BROKEN)
        except Error as error:
            self.failures.append(error)
            return None
        return msgspec.json.decode((out / "round.json").read_bytes(), type=_Round)

    def _timing(self, workload: Workload, reference: "_Timer | None") -> Timing:
        rounds, agreement = self.rounds[workload], None
        if reference and workload in reference.rounds:
            difference = figures.difference(self._outputs(workload), reference._outputs(workload))
            tolerance = figures.TOLERANCES[reference.rounds[workload][0].precision]
            agreement = Agreement(difference, tolerance)
        profiled = None
        if self.settings.profiles and workload.model and not self.wheel.stock:
            profiled = self._round(workload, "profile")
        return Timing(
            model=workload.name,
            sha256=sha256(workload.model or workload.script),
            precision=rounds[0].precision,
            seconds=tuple(round(each.seconds, 9) for each in rounds),
            cpu_seconds=tuple(round(each.cpu_seconds, 9) for each in rounds),
            batch=rounds[0].batch,
            agreement=agreement,
            load_seconds=tuple(round(each.load_seconds, 9) for each in rounds),
            peak_bytes=max(each.peak_bytes for each in rounds),
            operators=profiled.operators if profiled else None,
        )

    def _outputs(self, workload: Workload) -> list[Sequence[float]]:
        out = self.sandbox.folder / "rounds" / workload.name
        count = self.rounds[workload][-1].outputs
        return [array("d", (out / f"{index}.f8").read_bytes()) for index in range(count)]
