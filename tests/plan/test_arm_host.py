"""lite on an aarch64 machine, which has been planned and never run."""

from dataclasses import replace

from tfwheels.machine import Machine
from tfwheels.plan.build import plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK, WantConda
from tfwheels.run.choose import choose


def test_every_tool_is_aarch64s_and_only_bazel_and_gcc_are_left_to_resolve():
    entry, arm = catalog.find("lite-2.14"), replace(Machine.here(), arch="aarch64")
    chosen = choose(entry, entry.recipe, Options(), arm)
    plan(chosen.request, inputs := Inputs(LOCK.read(entry.lock_path)))
    assert (chosen.problems, chosen.request.setup.mode) == ([], "native")
    assert {it.subdir for it in inputs.wanted if isinstance(it, WantConda)} == {"linux-aarch64"}
    left = {want.specs[0].partition("=")[0] for want in inputs.missing}
    assert left <= {"bazel", "gxx_impl_linux-aarch64"}
