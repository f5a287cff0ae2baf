"""A key changes with what decides a step's result, and with nothing else."""

from dataclasses import replace

import pytest

from tfwheels.machine import Machine
from tfwheels.plan.build import plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import Lock
from tfwheels.run.choose import choose
from tfwheels.steps.assemble import Assemble, Patch
from tfwheels.steps.base import Step, only, walk
from tfwheels.steps.bazel.compile import Compile

USUAL = {"arch": "aarch64", "pythons": ["3.9"], "engine": "podman"}


def request(recipe="2.14", **options):
    entry, machine = catalog.find(recipe), replace(Machine.here(), arch="x86_64")
    return choose(entry, entry.recipe, Options(**USUAL | options), machine).request


def compile_step(asked):
    (step,) = only(Compile, plan(asked, Inputs(Lock())).steps)
    return step


@pytest.mark.parametrize("change", [{"engine": "docker"}, {"jobs": "7"}, {"name": "ours"}])
def test_an_incidental_choice_compiles_nothing_again(change):
    assert compile_step(request(**change)).key == compile_step(request()).key


def test_another_alias_of_an_architecture_compiles_nothing_again():
    usual = request()
    setup = replace(usual.setup, system=replace(usual.setup.system, aliases=("armv9",)))
    assert compile_step(replace(usual, setup=setup)).key == compile_step(usual).key


@pytest.mark.parametrize("change", [{"image": "localhost/other"}, {"mode": "emulated"}])
def test_objects_of_one_toolchain_never_reach_anothers_wheel(change):
    usual, other = compile_step(request()), compile_step(request(**change))
    assert other.key != usual.key
    assert other.build.configure.workspace != usual.build.configure.workspace


def test_a_fresh_workspace_gives_another_result():
    goal, _ = plan(request(), Inputs(Lock())).goals
    (shared,), (fresh,) = (only(Compile, walk([each])) for each in (goal.last, goal.isolated))
    assert shared.key != fresh.key


def test_a_patch_counts_by_its_text_and_not_its_name():
    def key(*patch):
        return Assemble(title="patch", patches=(Patch(*patch),)).key

    assert key("a.patch", "text") == key("b.patch", "text") != key("a.patch", "other")


def kinds(base=Step):
    return [kind for each in base.__subclasses__() for kind in (each, *kinds(each))]


def test_links_for_arm_guard_against_the_cortex_a53_erratum():
    for name in ("2.6", "lite-2.14"):
        assert "--linkopt=-Wl,--fix-cortex-a53-843419" in compile_step(request(name)).build.flags
