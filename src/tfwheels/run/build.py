"""A whole build: settle, check, run each wheel's steps, and deliver what passed."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from tfwheels.errors import Error, Problems
from tfwheels.plan.build import Plan, before_the_compile, plan
from tfwheels.plan.products import product_of
from tfwheels.plan.products.base import Goal
from tfwheels.plan.request import Request
from tfwheels.redaction import mask
from tfwheels.run import edits, tuning
from tfwheels.run.choose import Choices
from tfwheels.run.preflight import preflight
from tfwheels.run.runner import Runner
from tfwheels.steps.assemble import Assemble
from tfwheels.steps.base import Stage, Step, only, walk
from tfwheels.steps.commands import FailedToImport
from tfwheels.steps.compiling import Compiling
from tfwheels.steps.fetch import Fetch
from tfwheels.steps.local_source import LocalSource
from tfwheels.steps.results import Record
from tfwheels.steps.smoke_test import SmokeTest
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import Actions, Build, Input, Receipt, StepTime


@dataclass
class Outcome:
    """It is filled as the build goes, so it also tells what a stopped one has made."""

    request: Request
    delivered: dict[Path, Receipt] = field(default_factory=dict)
    failed: dict[str, Error] = field(default_factory=dict)  # By the wheel's project and Python.
    archives: dict[Path, str] = field(default_factory=dict)  # With how each was tested.
    stand_ins: dict[Path, Receipt] = field(default_factory=dict)
    stopped: bool = False
    wheels: dict[str, list[Path | None]] = field(default_factory=dict)  # By Python. None is owed.
    compiled: list[Path] = field(default_factory=list)  # The results of its compiles.

    def complete(self) -> dict[str, list[Path]]:
        """The wheels of each Python that has all of its own."""
        return {it: [*filter(None, each)] for it, each in self.wheels.items() if all(each)}


def build(choices: Choices, wheelhouse: Wheelhouse, runner: Runner, outcome: Outcome) -> None:
    """One wheel's failure does not stop the others."""
    planned = _checked_plan(choices, wheelhouse, runner)
    outcome.request = planned.request
    edits.remember(planned.request, runner.results.store)
    _prepare([final_step(goal, runner) for goal in planned.goals], runner)

    for goal in (goal for goal in planned.goals if goal.python):
        outcome.wheels.setdefault(goal.python, []).append(None)
    for goal in planned.goals:
        if goal.stands_in and outcome.failed:  # What it requires may be missing.
            continue
        house = replace(wheelhouse, path=wheelhouse.path / goal.folder)
        try:
            path, receipt = _deliver(goal, planned, house, runner)
        except Error as error:
            users = goal.python or ("Python" if goal.stands_in else "C")
            outcome.failed[f"{goal.project} for {users}"] = error
            continue
        if goal.stands_in:
            outcome.stand_ins[path] = receipt
        elif goal.python:
            outcome.delivered[path] = receipt
            outcome.wheels[goal.python] = [path, *outcome.wheels[goal.python][:-1]]
        else:
            outcome.archives[path] = receipt.status
    compiles = only(Compiling, walk(final_step(goal, runner) for goal in planned.goals))
    outcome.compiled = [*map(runner.results.path, compiles)]


def _checked_plan(choices: Choices, wheelhouse: Wheelhouse, runner: Runner) -> Plan:
    request = choices.request
    planned = runner.resolver.settle(partial(plan, request), request.entry)
    lasts = [final_step(goal, runner) for goal in planned.goals]
    runner.reporter.planned(pending := runner.pending(lasts))
    preflight(request, lasts, runner, wheelhouse.path, choices.problems)
    if pending and (request.changes or request.bazel_flags or not request.entry.shipped):
        runner.ensure(tree := only(Compiling, planned.steps)[0].job.tree)
        flags = product_of(request.entry).tree_flags(request, runner.results.path(tree))
        request, reasons = tuning.marked(request, flags, runner.machine.arch)
        for reason in reasons:
            runner.reporter.note(reason)
            planned = runner.resolver.settle(partial(plan, request), request.entry)
    return planned


def _deliver(goal: Goal, planned: Plan, house: Wheelhouse, runner: Runner) -> tuple[Path, Receipt]:
    """A pass in the cache does not stand against a later failure of those bytes."""
    for is_repeat in (False, True):
        try:
            last = _reach(goal, planned, runner)
        except Error:
            _note_failures(goal, house, runner)
            raise
        file = runner.results.path(last) if last.filename else runner.results.wheel(last)
        trials = runner.results.record(last).trials
        receipt = Receipt.of(file, trials, _account(planned, goal, last, runner))
        receipt = house.update(house.path / file.name, receipt)
        if receipt.status != "failed":
            return house.add(file, receipt), receipt
        if is_repeat or not isinstance(last, SmokeTest):
            break
        runner.discard(last)
    house.note_failure(file, receipt)
    raise receipt.failure(f"{file.name} has failed another test.")


def _note_failures(goal: Goal, house: Wheelhouse, runner: Runner) -> None:
    """The wheelhouse may hold the same bytes from an earlier build, with a pass."""
    for test in only(SmokeTest, filter(None, (goal.last, goal.isolated))):
        if (record := runner.record(test)) and not all(each.passed for each in record.trials):
            wheel = runner.results.wheel(test.wheel)
            house.note_failure(wheel, Receipt.of(wheel, record.trials))


def _prepare(lasts: list[Step], runner: Runner) -> None:
    problems: dict[Error, None] = {}
    for step in before_the_compile(runner.pending(lasts)):
        try:
            runner.ensure(step)
        except Error as error:
            if step.stage == Stage.DOWNLOAD:  # If one fails, the rest may well too.
                raise
            problems[error] = None
    if problems:
        raise Problems("The build stops before its compile:", problems)


def final_step(goal: Goal, runner: Runner) -> Step:
    """In the shared workspace, unless that has spoilt it before."""
    return goal.isolated if goal.isolated and runner.results.done(goal.isolated) else goal.last


def _reach(goal: Goal, planned: Plan, runner: Runner) -> Step:
    last = final_step(goal, runner)
    try:
        runner.ensure(last)
    except FailedToImport:
        # Sharing is to blame only if the same compile has given another Python a sound wheel.
        others = [each for each in planned.goals if each.isolated and each is not goal]
        if not goal.isolated or not any(runner.results.done(each.last) for each in others):
            raise
        runner.reporter.note(
            f"{goal.python} does not import. Compiling it in a workspace of its own."
        )
        runner.ensure(last := goal.isolated)
    return last


def _account(planned: Plan, goal: Goal, last: Step, runner: Runner) -> Build:
    request, steps = planned.request, walk([last])
    compiled = next(iter(only(Compiling, steps)), None)  # A dependency has none.
    compiling = (compiled and runner.record(compiled)) or Record()
    records = [(step, record) for step in steps if (record := runner.record(step))]
    return Build(
        recipe=request.entry.name,
        version=request.recipe.source.version,
        arch=request.target.arch.name,
        python=goal.python,
        requested_pythons=tuple(
            each.python for each in planned.goals if each.project == goal.project and each.python
        ),
        sources=request.sources,
        bazel=planned.bazel,
        inputs=_inputs(steps),
        flags=tuple(map(mask, compiled.job.flags)) if compiled else (),
        machine=compiling.machine or runner.machine,
        steps=tuple(
            StepTime(step.title, record.seconds, record.cpu_seconds) for step, record in records
        ),
        actions=compiling.actions or Actions(0, 0),
        engine=request.engine,
        image=request.image,
        changes=tuple(Input(*each) for each in request.changes.digests if compiled),
    )


def _inputs(steps: list[Step]) -> tuple[Input, ...]:
    files = [Input(step.file.name, step.file.sha256) for step in only(Fetch, steps)]
    files += [Input(f"source:{it.path.name}", it.sha256) for it in only(LocalSource, steps)]
    patches = (patch for step in only(Assemble, steps) for patch in step.patches)
    return (*files, *(Input(f"patch:{patch.name}", patch.sha256) for patch in patches))
