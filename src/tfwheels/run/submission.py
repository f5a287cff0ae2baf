"""Takes what the user typed from flags to outcome: resolves it, plans it and runs it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from tfwheels.errors import Error, Problems
from tfwheels.executor import Host
from tfwheels.machine import Machine
from tfwheels.plan.options import Options
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.model import Git, Recipe
from tfwheels.remote.services import Remote
from tfwheels.run import changes, deadline, offline, refs, system
from tfwheels.run.build import Outcome, build
from tfwheels.run.choose import Choices
from tfwheels.run.runner import Runner, running
from tfwheels.run.supply import CANNOT_START, Supply
from tfwheels.steps.reporter import Reporter
from tfwheels.wheelhouse.folder import Wheelhouse


@dataclass(frozen=True)
class Submission:
    """One build, as it was asked for."""

    entry: Entry
    options: Options
    supply: Supply = field(default_factory=Supply)
    machine: Machine = field(default_factory=Machine.here)

    @cached_property
    def choices(self) -> Choices:
        """As far as they are known before any download. This refuses what it can."""
        return self._choose(self._recipe)

    def preview(self) -> Choices:
        """With the facts of the image, if the engine has it already."""
        return system.read(self.choices, Host(), pull=False)

    @contextmanager
    def resolved(self, runner: Runner) -> Iterator[tuple[Choices, Runner]]:
        """Load the supply, and read the tree and the image. Offline, list all that is missing."""
        with ExitStack() as stack:
            if self.options.offline:
                runner = runner.offline(stack.enter_context(runner.results.store.scratch()))
            problems = self.supply.load(self.choices, runner)
            try:
                choices = self._with_tree(runner)
            except Error as error:
                if not problems:
                    raise
                raise Problems(CANNOT_START, [*problems, error]) from error
            choices = system.read(choices, runner.host, pull=not choices.problems)
            if self.options.offline:
                problems += offline.prepare(choices.request, runner, self.supply)
            if problems:
                raise Problems(CANNOT_START, [*choices.problems, *problems])
            yield choices, runner

    @property
    def _recipe(self) -> Recipe:
        return refs.at_ref(self.entry.recipe, self.options.ref or self.supply.ref)

    def _choose(self, recipe: Recipe) -> Choices:
        return self.supply.choose(self.entry, recipe, self.options, self.machine)

    def _with_tree(self, runner: Runner) -> Choices:
        """The user's own tree, or that of a git ref, tells its version and its tools."""
        recipe = self._recipe
        if self.choices.request.changes.source:
            recipe = changes.suited(self.choices.request, recipe, runner)
        elif isinstance(recipe.source, Git):
            recipe = refs.pinned(recipe, runner, self.supply.commit)
        return self.choices if recipe == self._recipe else self._choose(recipe)


def run(builds: Sequence[Submission], house: Wheelhouse, reporter: Reporter) -> list[Outcome]:
    """The builds of one command line, which differ only in their targets, run one by one."""
    first, options = builds[0], builds[0].options
    outcomes = [Outcome(each.choices.request) for each in builds]
    remote = Remote.of(options.remote_cache, options.remote_executor)
    with running(first.entry.name, reporter, first.choices.jobs, remote) as connected:
        try:
            with deadline.after(deadline.seconds(options.stop_after)):
                for each, outcome in zip(builds, outcomes, strict=True):
                    with each.resolved(connected) as (choices, runner):
                        reporter.note("\n".join(choices.reasons))
                        build(choices, house, runner, outcome)
        except deadline.OutOfTime:
            for outcome in outcomes:
                outcome.stopped = True
        if not any(each.failed or each.stopped for each in outcomes):
            compiled = [path for each in outcomes for path in each.compiled]
            connected.workspaces.farm.prune(compiled, reporter)
    return outcomes
