import ast
import json
import re
import runpy
import shutil
from dataclasses import replace

import pytest
from miniature_lite import CHECKOUT

from tfwheels import payload
from tfwheels.authoring.lock import gaps
from tfwheels.bazel.flags import FIRST_VERSION
from tfwheels.bazel.versions import too_new
from tfwheels.files import sha256
from tfwheels.machine import Machine
from tfwheels.plan.build import plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK, Lock
from tfwheels.recipe.validate import PROOFS
from tfwheels.run.choose import choose
from tfwheels.run.locks import merged
from tfwheels.steps.base import only
from tfwheels.steps.bazel.compile import Compile
from tfwheels.steps.bazel.tree import disagreements
from tfwheels.target import ARCHES
from tfwheels.tree import Tree


def planned(entry, lock=None, **options):
    request = choose(entry, entry.recipe, Options(**options), Machine.here()).request
    return plan(request, Inputs(lock or merged(*entry.locks)))


def test_a_changed_lock_changes_only_the_steps_that_use_the_file():
    entry = catalog.find("lite-2.14")
    lock = LOCK.read(entry.lock_path)
    name = "numpy-2.0.2-cp311-cp311-manylinux_2_17_aarch64"
    (file,) = [each for each in lock.files if name in each.name]
    changed = Lock(files=(replace(file, sha256=file.sha256[::-1]),)).over(lock)
    before = {step.key for step in planned(entry, arch="aarch64").steps}
    titles = [s.title for s in planned(entry, changed, arch="aarch64").steps if s.key not in before]
    assert "compile 3.11" in titles
    assert all("3.11" in title or name in title for title in titles)


@pytest.mark.parametrize("name", catalog.entries())
def test_every_flag_has_a_first_version_that_the_pin_meets(name):
    entry = catalog.find(name)
    for arch in entry.recipe.arches:
        made = planned(entry, arch=arch)
        flags = {flag for step in only(Compile, made.steps) for flag in step.build.flags}
        assert {flag.partition("=")[0] for flag in flags} <= set(FIRST_VERSION)
        assert not list(too_new(made.bazel, flags))


def test_the_lint_names_what_no_lock_has(in_process):
    """Only GitHub's files, and conda-forge's for other machines, may be without a hash."""
    said = in_process("recipes").stderr
    for name, entry in catalog.entries().items():
        for want in map(str, gaps(entry, ARCHES["x86_64"])):
            assert re.match(r"github:|conda packages for linux-(aarch64|ppc64le): ", want), (
                name,
                want,
            )
            assert re.search(rf"{re.escape(want.rpartition('/')[2])} \(.*\b{name}\b", said)


@pytest.mark.parametrize(("name", "stubs"), [("2.6", 2), ("2.13", 2), ("2.20", 0), ("git", 0)])
def test_an_arm_link_guards_against_the_erratum_and_only_gnus_needs_room_for_stubs(name, stubs):
    for step in only(Compile, planned(catalog.find(name), arch="aarch64").steps):
        links = [flag for flag in step.build.flags if "linkopt=" in flag]
        assert "--linkopt=-Wl,--fix-cortex-a53-843419" in links
        assert sum("--stub-group-size=" in flag for flag in links) == stubs


def test_a_tree_that_has_only_bzlmod_is_refused_before_it_is_built(tmp_path):
    flags = [flag for group in catalog.find("git").recipe.flags for flag in group.flags]
    (tmp_path / ".bazelrc").write_text("common:nonccl -c opt\ncommon:mkl_aarch64_threadpool -c opt")
    (error,) = disagreements(Tree(tmp_path), "7.7.0", "7.7.0", flags)
    assert "Bzlmod" in error.message
    (tmp_path / "WORKSPACE").touch()
    assert not list(disagreements(Tree(tmp_path), "7.7.0", "7.7.0", flags))


def test_locks_hold_no_address():
    assert not [path for path in CHECKOUT.glob("recipes/locks/*") if "://" in path.read_text()]


def test_lock_records_a_new_hash_once_and_never_changes_it(tfwheels, tmp_path):
    (tmp_path / "locks").mkdir()
    real = (CHECKOUT / "recipes/lite_2_14.py").read_text()
    (tmp_path / "lite_9.py").write_text(real.replace('Release("2.14.1")', 'Release("9")'))
    shutil.copy(CHECKOUT / "recipes/locks/lite_2_14.json", lock := tmp_path / "locks/lite_9.json")
    archive = tmp_path / "tensorflow/tensorflow/archive/v9.tar.gz"
    archive.parent.mkdir(parents=True)
    archive.write_text("first")
    first = sha256(archive)
    env = {"TFWHEELS_RECIPES": tmp_path, "TFWHEELS_CACHE": tmp_path / "cache"}
    env["TFWHEELS_GITHUB_MIRROR"] = tmp_path.as_uri()
    for _ in range(2):
        assert tfwheels("lock", "lite-9", env=env).returncode == 0
        assert [f.sha256 for f in LOCK.read(lock).files if f.origin == "github"] == [first]
        archive.write_text("second")


def test_the_docs_claim_what_the_recipes_do(tfwheels):
    first, _, _ = (CHECKOUT / "docs/tested.md").read_text().partition("\n## ")
    rows = [line.split("|")[1:-1] for line in first.splitlines()]
    table = {row[0].strip(" `"): [cell.strip() for cell in row] for row in rows if len(row) >= 5}
    for each in json.loads(tfwheels("recipes", "--json").stdout):
        assert table[each["recipe"]][table["Recipe"].index(each["arch"])] == PROOFS[each["proven"]]


def test_the_docs_tables_are_those_of_the_recipes_until_one_changes(monkeypatch, tmp_path):
    stale = runpy.run_path(str(CHECKOUT / "scripts/tables.py"))["stale"]
    assert not dict(stale())
    text = (CHECKOUT / "recipes/tf_2_6.py").read_text()
    (tmp_path / "tf_7_6.py").write_text(text.replace("2.6.5", "7.6.5"))
    monkeypatch.setenv("TFWHEELS_RECIPES", str(tmp_path))
    pages = {path.name: text for path, text in stale()}
    assert len(pages) == 2 and "| `7.6` |" in pages["tested.md"]
    assert ", 7.6 | 3.7.2 |" in pages["releases.md"]


@pytest.mark.parametrize("script", sorted(payload.FOLDER.glob("*.py")), ids=lambda path: path.name)
def test_payloads_keep_to_python_3_6(script):
    assert ast.parse(script.read_text(), feature_version=(3, 6)).body
