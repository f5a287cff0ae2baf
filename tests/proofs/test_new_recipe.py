"""`new-recipe` on TensorFlow 2.14.1's real tree, as Debian's mirror has it."""

import json
import subprocess
import sys

import pytest
from miniature_lite import CHECKOUT

from tfwheels.authoring.lint import lint
from tfwheels.cli.progress import Lines
from tfwheels.plan import sources
from tfwheels.plan.inputs import Inputs
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK
from tfwheels.run.locks import merged
from tfwheels.run.runner import running

pytestmark = [pytest.mark.proof, pytest.mark.ci]


def real_archive():
    lite = catalog.find("lite-2.14")
    fetch = Inputs(LOCK.read(lite.lock_path)).fetch(sources.want(lite.recipe.debian.tensorflow))
    with running("proof", Lines()) as runner:
        runner.ensure(fetch)
        return runner.results.path(fetch)


def test_the_real_tree_gives_a_recipe_that_plans_with_no_edit(tfwheels, tmp_path):
    env = {"TFWHEELS_RECIPES": tmp_path / "recipes", "TFWHEELS_CACHE": tmp_path / "cache"}
    env["TFWHEELS_GITHUB_MIRROR"] = (tmp_path / "github").as_uri()
    done = tfwheels("new-recipe", "2.14.1", "--source", real_archive(), env=env)
    assert done.returncode == 0, done.stderr
    assert "tf-2.14-requirements.patch: applies" in done.stdout

    entry = catalog.Entry(tmp_path / "recipes/tf_2_14.py")
    lint(entry)
    assert not entry.recipe.proven
    drafted, known = LOCK.read(entry.lock_path).files, merged(*entry.inherited_locks).files
    assert {file.origin for file in drafted} >= {"conda", "debian"}
    assert all(file in known for file in drafted if file.origin == "github")  # None is a guess.
    for verb in (["check"], ["format", "--diff"]):
        ruff = [sys.executable, "-m", "ruff", *verb, "--no-cache", "--config=pyproject.toml"]
        assert subprocess.run([*ruff, entry.path], cwd=CHECKOUT).returncode == 0

    for arch in ("aarch64", "x86_64"):
        dry = tfwheels("build", "2.14", "--arch", arch, "--dry-run", "--json", env=env)
        plan = json.loads(dry.stdout)
        assert (plan["bazel"], plan["pythons"]) == ("6.1.0", ["3.9", "3.10", "3.11"])
        (compiled,) = [step for step in plan["steps"] if step["name"] == "compile 3.11"]
        assert compiled["target"] == "//tensorflow/tools/pip_package:build_pip_package"
        assert ("--config=mkl_aarch64_threadpool" in compiled["flags"]) == (arch == "aarch64")
