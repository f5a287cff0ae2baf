"""A whole build: settle, check, run each wheel's steps, and deliver what passed."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.plan.build import Plan, plan
from tfwheels.plan.step import Step, only, walk
from tfwheels.plan.steps import Assemble, Compile, Fetch
from tfwheels.runner import locking
from tfwheels.runner.choose import Choices
from tfwheels.runner.engine import Runner
from tfwheels.runner.job import Record
from tfwheels.runner.preflight import preflight
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import Actions, Build, Input, Receipt, StepTime


@dataclass(frozen=True)
class Delivered:
    path: Path
    receipt: Receipt


def build(
    choices: Choices, wheelhouse: Wheelhouse, runner: Runner
) -> tuple[Plan, dict[str, Delivered | Error]]:
    """One Python's failure does not stop the others."""
    entry, store = choices.request.entry, runner.results.store
    lock, path = locking.read(entry, store), locking.writable_path(entry, store)
    planned = locking.settle(partial(plan, choices.request), lock, path, runner)
    preflight(planned, runner, wheelhouse.path, choices.problems)

    # Whatever needs the network comes first. A failure here is reported by the wheel that it hits.
    for download in only(Fetch, runner.pending(list(planned.wheels.values()))):
        with suppress(Error):
            runner.ensure(download)

    outcomes: dict[str, Delivered | Error] = {}
    for python, last in planned.wheels.items():
        try:
            runner.ensure(last)
            outcomes[python] = _deliver(planned, python, last, wheelhouse, runner)
        except Error as error:
            outcomes[python] = error
    return planned, outcomes


def _deliver(
    planned: Plan, python: str, last: Step, wheelhouse: Wheelhouse, runner: Runner
) -> Delivered:
    request, steps = planned.request, walk([last])
    (compiled,) = only(Compile, steps)
    compiling = runner.record(compiled) or Record()
    records = [(step, record) for step in steps if (record := runner.record(step))]
    made = Build(
        recipe=request.entry.name,
        version=request.entry.recipe.source.version,
        arch=request.target.arch.name,
        python=python,
        requested_pythons=request.pythons,
        sources=request.sources,
        bazel=planned.bazel,
        inputs=_inputs(steps),
        flags=compiled.flags,
        machine=compiling.machine or runner.machine,
        steps=tuple(StepTime(step.title, r.seconds, r.cpu_seconds) for step, r in records),
        actions=compiling.actions or Actions(0, 0),
    )
    wheel = runner.results.wheel(last)
    receipt = Receipt.of(wheel, runner.results.record(last).trials, made)
    receipt = wheelhouse.update(wheelhouse.path / wheel.name, receipt)
    return Delivered(wheelhouse.add(wheel, receipt), receipt)


def _inputs(steps: list[Step]) -> tuple[Input, ...]:
    files = [Input(step.file.name, step.file.sha256) for step in only(Fetch, steps)]
    patches = [
        Input(f"patch:{name}", sha256(text.encode(errors="surrogateescape")).hexdigest())
        for step in only(Assemble, steps)
        for name, text in step.patches
    ]
    return (*files, *patches)
