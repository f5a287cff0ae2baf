"""Plans a build: from a request and a lock to one chain of steps for each wheel."""

from dataclasses import dataclass, replace

from tfwheels.plan import bazel
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.products import product_of
from tfwheels.plan.products.base import Goal
from tfwheels.plan.request import Request
from tfwheels.steps.base import Stage, Step, only, walk
from tfwheels.steps.compiling import Compiling
from tfwheels.steps.package import AddBuildTag
from tfwheels.steps.smoke_test import SmokeTest


@dataclass(frozen=True)
class Plan:
    request: Request
    goals: tuple[Goal, ...]

    @property
    def bazel(self) -> str:
        return bazel.version(self.request)

    @property
    def steps(self) -> list[Step]:
        return walk(goal.last for goal in self.goals)


def before_the_compile(pending: list[Step]) -> list[Step]:
    """All that needs no compile, for every Python, so that what fails does so at the start."""
    early = [step for step in pending if not only(Compiling, walk([step]))]
    stages = {stage: [step for step in early if step.stage == stage] for stage in Stage}
    del stages[Stage.ON_DEMAND]
    stages[Stage.PREFETCH].reverse()  # A workspace serves one Python, so the first comes last.
    return [step for steps in stages.values() for step in steps]


def plan(request: Request, inputs: Inputs) -> Plan:
    product = product_of(request.entry)
    goals = [goal for python in request.pythons for goal in product.goals(request, inputs, python)]
    goals = _numbered(goals, request.build_tag)
    stand_ins = _numbered(product.stand_ins(request, inputs, goals), request.build_tag)
    return Plan(request, (*goals, *stand_ins, *product.archives(request, inputs)))


def _numbered(goals: list[Goal], tag: str | None) -> list[Goal]:
    if not tag:
        return goals
    return [
        replace(it, last=_tagged(it.last, tag), isolated=it.isolated and _tagged(it.isolated, tag))
        for it in goals
    ]


def _tagged(last: Step, tag: str) -> Step:
    """As late as can be, so that nothing is built again, but the very bytes are tested."""
    if isinstance(last, SmokeTest):
        return replace(last, wheel=_tagged(last.wheel, tag))
    return AddBuildTag(title=last.title.replace("repair and check", "number"), wheel=last, tag=tag)
