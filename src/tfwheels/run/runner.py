"""Runs steps on demand: each at most once, under a lock, with a log and a record."""

import errno
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

from tfwheels.errors import Error, Problems
from tfwheels.executor import Host
from tfwheels.explain import explain
from tfwheels.files import human_size
from tfwheels.machine import Machine
from tfwheels.remote.services import Remote
from tfwheels.run.locks import Resolver
from tfwheels.steps.base import Step, only, walk
from tfwheels.steps.commands import Commands
from tfwheels.steps.compiling import Configuring, Prefetching
from tfwheels.steps.context import Context
from tfwheels.steps.farm import Farm
from tfwheels.steps.fetch import Fetch
from tfwheels.steps.reporter import Reporter
from tfwheels.steps.results import Record, Results
from tfwheels.steps.workspaces import Workspaces
from tfwheels.store.cache import Store
from tfwheels.store.mirrors import Mirrors


@dataclass
class Runner:
    results: Results
    host: Host
    mirrors: Mirrors
    reporter: Reporter
    machine: Machine
    workspaces: Workspaces
    logs: Path
    _numbers: Iterator[int] = field(default_factory=partial(count, 1))
    _records: dict[str, Record] = field(default_factory=dict, init=False)  # Of the steps it ran.
    _in_effect: dict[str, Step] = field(default_factory=dict, init=False)  # These keep no result.
    _failures: dict[str, Error] = field(default_factory=dict, init=False)

    @classmethod
    def here(cls, name: str, reporter: Reporter, workspaces: Workspaces) -> "Runner":
        """It has written nothing yet, and holds no lock."""
        store, host = Store.default(), Host()
        logs = store.root / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{os.getpid()}"
        return cls(Results(store), host, Mirrors(host), reporter, Machine.here(), workspaces, logs)

    @property
    def resolver(self) -> Resolver:
        return Resolver(self.results.store, self.mirrors, self.reporter)

    def offline(self, index: Path) -> "Runner":
        """One that uses nothing but the cache, and the package index in that folder."""
        host = Host(offline=True)
        return replace(self, host=host, mirrors=Mirrors(host, offline=index))

    def pending(self, goals: list[Step]) -> list[Step]:
        return walk(goals, skip=self.results.done)

    def record(self, step: Step) -> Record | None:
        if step.area and self.results.slot(step).finished:
            return self.results.record(step)
        return self._records.get(step.key)

    def announce_downloads(self, goals: list[Step]) -> None:
        pending = self.pending(goals)
        files = [step.file for step in only(Fetch, pending)]
        size = sum(file.size or 0 for file in files)
        unsized = [file.filename for file in files if file.size is None]
        images = [step.shell.environment.image for step in only(Configuring, pending)]
        parts = {
            human_size(size): size,
            f"{', '.join(unsized)}, whose size is not known": unsized,
            "the image if the engine lacks it": any(images),
            "whatever the cache lacks of TensorFlow's own dependencies": only(Prefetching, pending),
        }
        if (named := [text for text, due in parts.items() if due]) and not self.host.offline:
            self.reporter.note(f"To download: {', and '.join(named)}.")

    def ensure(self, step: Step) -> None:
        """Bring about the step's result. A step that has failed fails again without running."""
        if step.key in self._failures:
            raise self._failures[step.key]
        if self.results.done(step) or step.key in self._in_effect:
            return
        for need in step.needs:
            self.ensure(need)
        with ExitStack() as stack:
            # No lock is taken while this one is held, so two runs cannot deadlock.
            if step.area:
                waiting = f"Waiting for another run to {step.title}."
                store = self.results.store
                stack.enter_context(store.locked(step.key, lambda: self.reporter.note(waiting)))
            if not self.results.done(step):
                self._run(step)

    def discard(self, step: Step) -> None:
        """Have a finished step run again."""
        self._records.pop(step.key, None)
        with self.results.store.locked(step.key, lambda: None):
            self.results.slot(step).reset()

    def _vacate(self, workspace: str) -> None:
        """What was done in a workspace has to be done again once it is configured anew."""
        for key, step in list(self._in_effect.items()):
            if any(each.workspace == workspace for each in only(Configuring, [step, *step.needs])):
                del self._in_effect[key]

    def _run(self, step: Step) -> None:
        number = next(self._numbers)
        log = self.logs / f"{number:03}-{re.sub(r'[^A-Za-z0-9.]+', '-', step.title)[:100]}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        if step.area:
            self._clear(step)
        if isinstance(step, Configuring):
            self._vacate(step.workspace)
        self.reporter.started(step, log)
        start, cpu = time.monotonic(), self._cpu_seconds()
        record = Record(machine=self.machine)
        try:
            with log.open("w", buffering=1, encoding="utf-8", errors="replace") as file:
                commands = Commands(self.host, self.results.store.root, file, record)
                commands.log(f"# {step.title} ({step.key})")
                step.run(
                    Context(
                        step, self.results, commands, self.mirrors, self.reporter, self.workspaces
                    )
                )
        except Error as error:
            if self.results.store.is_full():  # The other wheels would only fail the same way.
                full = errno.ENOSPC
                raise OSError(full, os.strerror(full), self.results.store.root) from error
            self._records[step.key] = record
            self.reporter.ended(step, time.monotonic() - start, failed=True)
            self._failures[step.key] = _diagnosed(step, error, log)
            raise self._failures[step.key] from error
        record.seconds = round(time.monotonic() - start, 2)
        record.cpu_seconds = round(record.cpu_seconds + max(0, self._cpu_seconds() - cpu), 2)
        if step.area:
            self.results.slot(step).finish(record)
        else:
            self._in_effect[step.key] = step
        self._records[step.key] = record
        self.reporter.ended(step, record.seconds, failed=False)

    def _clear(self, step: Step) -> None:
        slot = self.results.slot(step)
        if slot.finished:
            self.reporter.note(f"The cache's result of '{step.title}' is damaged.")
        if not step.resumes:
            slot.reset()
        slot.path.mkdir(parents=True, exist_ok=True)

    def _cpu_seconds(self) -> float:
        return sum(os.times()[:4]) + self.workspaces.cpu_seconds()


@contextmanager
def running(
    name: str, reporter: Reporter, jobs: int = 1, remote: Remote | None = None
) -> Iterator[Runner]:
    """A runner on this machine, for the length of the block."""
    store = Store.default()
    if store.instead_of:
        reporter.note(
            f"The cache is at {store.root}, as Bazel cannot work under a path with spaces, "
            f"accents or punctuation ({store.instead_of}). TFWHEELS_CACHE moves it."
        )
    farm = Farm(remote or Remote())
    farm.greet(reporter)
    with ExitStack() as held:
        held.enter_context(store.in_use(lambda: reporter.note("Waiting for `clean` to finish.")))
        yield Runner.here(name, reporter, Workspaces(held, jobs, farm))


def _diagnosed(step: Step, error: Error, log: Path) -> Error:
    """Add the log's path and, where the log shows a known fault, its cause and remedy."""
    if isinstance(error, Problems):
        return error
    found = explain(log)
    lines = [f"{step.title}: {error.message}", *(f"cause: {each.cause}" for each in found)]
    remedy = "\n".join(each.remedy for each in found) or error.remedy
    return type(error)("\n".join([*lines, f"log: {log}"]), remedy)
