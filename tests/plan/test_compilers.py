"""Which compiler a full build is planned with. tests/trials runs them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tfwheels import Compiler
from tfwheels.machine import Machine
from tfwheels.plan import compiler
from tfwheels.plan.build import plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.run.choose import choose
from tfwheels.run.locks import merged
from tfwheels.steps.base import only
from tfwheels.steps.bazel.compile import Compile

FULL = [name for name, it in catalog.entries().items() if it.recipe.product == "tensorflow"]


def request(name, here="x86_64", fields=None, **options):
    entry, machine = catalog.find(name), replace(Machine.here(), arch=here)
    return choose(entry, replace(entry.recipe, **fields or {}), Options(**options), machine).request


def flags(request):
    return only(Compile, plan(request, Inputs(merged(*request.entry.locks))).steps)[0].build.flags


@pytest.mark.parametrize(
    ("name", "arch", "expected"),
    [
        ("2.6", "x86_64", ("gcc 7", "old")),
        ("2.9", "x86_64", ("gcc 9", "new")),
        ("2.11", "aarch64", ("gcc 10", "old")),
        ("2.12", "aarch64", ("gcc 10", "new")),
        ("2.14", "aarch64", ("clang 16", "new")),
        ("git", "x86_64", ("clang 18", "new")),
        ("lite-2.14", "aarch64", ("gcc 14", "new")),
        ("lite-2.22", "aarch64", ("clang 18", None)),
    ],
)
def test_the_dry_run_names_the_compiler_and_the_abi(name, arch, expected, in_process):
    done = in_process("build", name, f"--arch={arch}", "--dry-run", "--json")
    planned = json.loads(done.stdout)
    assert (planned["compiler"], planned["cxx_abi"]) == expected
    assert "ABI" not in done.stderr


@pytest.mark.parametrize("name", FULL)
def test_every_compiler_is_locked_for_an_x86_64_and_an_arm_machine(name):
    entry = catalog.find(name)
    inputs = Inputs(merged(*entry.locks))
    for arch, here in [*((it, "x86_64") for it in entry.recipe.arches), ("aarch64", "aarch64")]:
        made = request(name, here, arch=arch)
        compiler.plan(made, inputs, made.compiler)
    assert inputs.wanted and not inputs.missing


def test_a_recipe_that_names_none_has_the_images_gcc_until_that_cannot_work():
    assert request("2.19", fields={"compilers": ()}).compiler is None
    assert request("2.20", fields={"compilers": ()}).compiler == Compiler("clang 18")


def test_a_copy_of_a_released_recipe_still_builds_with_its_images_gcc(in_process, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "stored/recipe-1-b085928.txt", tmp_path / "old.py")
    done = in_process("build", "old", "--dry-run", "--json", env={"TFWHEELS_RECIPES": tmp_path})
    assert json.loads(done.stdout)["compiler"] == "gcc 12"


def test_a_power_machine_uses_its_images_gcc():
    assert request("2.6", "ppc64le").compiler is None


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ('"gcc 10"', "cannot build a working wheel"),
        ('"clang 15"', "there is no clang 15 for aarch64"),
        ('"Clang-18"', 'as in "clang 18"'),
        ('"clang 18", cxx_abi="c++11"', "Choose from: old, new"),
        ('"clang 18", arches=("arm64",)', "Did you mean aarch64?"),
    ],
)
def test_a_wrong_compiler_is_refused(written, said, in_process, tmp_path):
    text = catalog.find("2.22").path.read_text()
    (tmp_path / "own.py").write_text(text.replace('"clang 18"', written))
    done = in_process("build", "own", "--dry-run", env={"TFWHEELS_RECIPES": tmp_path})
    assert done.returncode == 1 and said in done.stderr


def test_a_users_recipe_gets_the_flags_that_mend_wrong_results():
    bare = {"compilers": (), "flags": ()}
    assert "--cxxopt=-DEIGEN_MATRIX_PRODUCT_ALTIVEC_H" in flags(
        request("2.6", fields=bare, arch="ppc64le")
    )
    assert "--copt=-flax-vector-conversions" in flags(
        request("2.6", fields=bare, board="raspberry-pi-5")
    )


@pytest.mark.parametrize(
    ("name", "cpu", "march"),
    [("2.6", "zen3", "znver1"), ("2.6", "icelake", "skylake-avx512"), ("2.9", "zen3", "znver2")],
)
def test_an_old_gcc_is_given_the_nearest_cpu_that_it_knows(name, cpu, march):
    assert f"--copt=-march={march}" in flags(request(name, cpu=cpu))


def test_a_farm_crosses_unless_the_compiler_is_the_images():
    options = {"arch": "aarch64", "remote_executor": "grpc://farm.test"}
    assert request("2.6", **options).setup.mode == "cross"
    assert request("2.6", fields={"compilers": ()}, **options).setup.mode == "emulated"
