"""`new-recipe` on small trees, with every mirror a local folder."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from miniature_full import archive
from miniature_lite import CHECKOUT

from tfwheels import Bazel, Dependency, Flags, Recipe, Release
from tfwheels.authoring.adapt import Adapter, misfits, nearest
from tfwheels.authoring.render import literal, render
from tfwheels.errors import Error
from tfwheels.executor import Host
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK
from tfwheels.run.patches import judge
from tfwheels.tree import Tree

PIP = "tensorflow/tools/pip_package"

SETUP = """\
raise SystemExit(open({marker!r}, "w"))
_VERSION = '{version}'
REQUIRED_PACKAGES = [
    'h5py ~= 3.7',
    ('numpy >= 1.22, <= 1.24.3'),
    'grpcio >= 1.24.3' if sys.byteorder == 'little' else None,
    standard_or_nightly('keras >= 2.12', 'keras-nightly'),
    'tensorflow-intel==' + _VERSION,
]
CLASSIFIERS = ['Programming Language :: Python :: 3.11', 'Programming Language :: Python :: 3.8',
               'Programming Language :: Python :: 3.5', 'Programming Language :: Python :: 3']
"""

NEIGHBOUR = """\
from tfwheels import Bazel, Flags, Recipe, Release

recipe = Recipe(
    source=Release("7.1.3"),
    pythons=("3.9",),
    arches=("aarch64", "ppc64le", "x86_64"),
    refused={"armv7l": "32 bits"},
    proven={"x86_64": "rehearsed"},
    bazel=Bazel("7.4.1"),
    tools=("zip",),
    flags=(Flags("--config=nonccl", "--config=gone", why="no GPUs"),),
    patches=("first.patch", "second.patch", "merged.patch", "stale.patch"),
)
"""


def change(old, new, file="kernel.cc"):
    return f"A reason.\n\n--- a/{file}\n+++ b/{file}\n@@ -1,3 +1,3 @@\n a\n-{old}\n+{new}\n z\n"


def source(version="7.2.0", target="wheel", marker="", hermetic=True):
    locks = {f"requirements_lock_3_{minor}.txt": "" for minor in (12, 10) if hermetic}
    return locks | {
        ".bazelversion": "7.6.1\n",
        ".bazelrc": "common:nonccl --define=no_nccl_support=true\n# build:gone --copt=-g\n",
        "configure.py": f"open({marker!r}, 'w')\n",
        "kernel.cc": "a\none\nz\n",
        "merged.cc": "a\nnew\nz\n",
        f"{PIP}/BUILD": f'genrule(\n    name = "{target}",\n)\n',
        f"{PIP}/setup.py": SETUP.format(version=version, marker=marker),
    }


def lay(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.fixture
def run(tfwheels, in_process, tmp_path):
    patches = {
        "first.patch": change("one", "two"),
        "second.patch": "\ufeff" + change("two", "three").replace("\n", "\r\n"),
        "merged.patch": change("old", "new", "merged.cc"),
        "stale.patch": change("other", "another"),
    }
    lay(tmp_path / "own", {"tf_7_1.py": NEIGHBOUR, "tf_7_3.py": "broken(", **patches})
    env = {"TFWHEELS_RECIPES": tmp_path / "own", "TFWHEELS_CACHE": tmp_path / "cache"}
    for origin in ("conda", "debian", "github", "pypi"):
        env[f"TFWHEELS_{origin.upper()}_MIRROR"] = (tmp_path / origin).as_uri()
    return lambda *words, **more: (tfwheels if more else in_process)(*words, env=env | more)


def hashes(tmp_path):
    return {f.name: f.sha256 for f in LOCK.read(tmp_path / "own/locks/tf_7_2.json").files}


def test_a_tree_gives_a_recipe_that_plans_and_is_neither_run_nor_changed(run, tmp_path):
    tree = lay(tmp_path / "my tree", source(marker=str(tmp_path / "ran")))
    before = contents(tree)
    done = run("new-recipe", "7.2", "--source", tree)
    assert done.returncode == 0, done.stderr
    assert catalog.Entry(tmp_path / "own/tf_7_2.py").recipe == Recipe(
        source=Release("7.2.0"),
        pythons=("3.10", "3.12"),
        arches=("aarch64", "x86_64"),
        bazel=Bazel("7.6.1"),
        tools=("zip",),
        flags=(Flags("--config=nonccl", why="no GPUs"),),
        patches=("first.patch", "second.patch"),
    )
    for expected in (
        "first.patch: applies",
        "second.patch: applies",
        "merged.patch: already upstream",
        "stale.patch: conflicts",
        "left out --config=gone",
    ):
        assert expected in done.stdout
    assert contents(tree) == before and not (tmp_path / "ran").exists()
    plan = json.loads(run("build", "7.2", "--dry-run", "--json").stdout)
    assert (plan["bazel"], plan["pythons"]) == ("7.6.1", ["3.10", "3.12"])


def test_only_hashes_computed_from_the_named_files_are_locked(run, tmp_path):
    release, package = archive("tensorflow-7.2.0", source()), b"a package"
    digest = hashlib.sha256(package).hexdigest()
    lay(tmp_path, {"github/tensorflow/tensorflow/archive/v7.2.0.tar.gz": release})
    lay(tmp_path, {"conda/noarch/repodata.json": '{"packages": {}}'})
    for subdir, stated in (("linux-64", digest), ("linux-aarch64", digest[::-1])):
        record = {"name": "zip", "version": "3", "build": "0", "build_number": 0, "depends": []}
        index = {"packages": {"zip-3-0.tar.bz2": record | {"subdir": subdir, "sha256": stated}}}
        files = {"repodata.json": json.dumps(index), "zip-3-0.tar.bz2": package}
        lay(tmp_path / "conda" / subdir, files)
    done = run("new-recipe", "v7.2.0")
    assert done.returncode == 0, done.stderr
    assert hashes(tmp_path) == {
        "conda:linux-64/zip-3-0.tar.bz2": digest,
        "github:tensorflow/tensorflow/archive/v7.2.0.tar.gz": hashlib.sha256(release).hexdigest(),
    }
    assert "Cannot download zip-3-0" in done.stdout and "Cannot download bazel" in done.stdout


def test_a_given_archive_is_not_taken_for_githubs(run, tmp_path):
    path = tmp_path / "github/tensorflow/tensorflow/archive/v7.2.0.tar.gz"
    lay(path.parent, {path.name: archive("tensorflow-7.2.0", source())})
    assert run("new-recipe", "7.2.0", "--source", path).returncode == 0
    assert hashes(tmp_path) == {}


def test_another_wheel_target_is_a_finding(run, tmp_path):
    tree = lay(tmp_path / "tree", source(target="build_pip_package"))
    done = run("new-recipe", "7.2.0", "--source", tree)
    assert done.returncode == 1 and (tmp_path / "own/tf_7_2.py").exists()
    assert f"It has //{PIP}:build_pip_package" in done.stderr
    assert 'upstream.py, add an entry for "7.2"' in done.stderr


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["latest"], "not a version"),
        (["7.2"], "such as 7.2.0"),
        (["7.2.0"], "Cannot download v7.2.0.tar.gz"),
        (["7.1.4", "--source", "tree"], "tf_7_1.py already exists"),
        (["7.4.0", "--source", "tree"], "tf_7_4.json already exists"),
        (["7.2.1", "--source", "tree"], "holds TensorFlow 7.2.0, not 7.2.1"),
        (["7.2.0", "--source", "absent"], "does not exist"),
        (["7.2.0", "--source", "own"], "not TensorFlow's source"),
        (["7.2.0", "--source", "tree/kernel.cc"], "no archive"),
    ],
)
def test_a_refusal_has_a_remedy_and_writes_nothing(run, tmp_path, arguments, expected):
    lay(tmp_path / "tree", source())
    before = contents(lay(tmp_path / "own", {"locks/tf_7_4.json": "kept"}))
    done = run("new-recipe", *arguments)
    assert done.returncode == 1
    assert expected in done.stderr and "remedy:" in done.stderr
    assert contents(tmp_path / "own") == before


@pytest.mark.parametrize("package", ["src/tfwheels", "site-packages/tfwheels"])
def test_with_no_folder_set_a_checkout_is_written_to_and_an_install_is_not(run, tmp_path, package):
    copy = shutil.copytree(CHECKOUT / "src/tfwheels", tmp_path / "copy" / package)
    data = tmp_path / "copy" if package.startswith("src") else copy / "_data"
    shutil.copytree(tmp_path / "own", data / "recipes")
    tree = lay(tmp_path / "tree", source())
    done = run("new-recipe", "7.2.0", "--source", tree, TFWHEELS_RECIPES="", PYTHONPATH=copy.parent)
    in_checkout = data == tmp_path / "copy"
    assert (data / "recipes/tf_7_2.py").exists() == in_checkout == (done.returncode == 0)
    assert in_checkout or "set TFWHEELS_RECIPES" in done.stderr


@pytest.mark.parametrize(
    ("version", "name"),
    [("2.0.4", "2.1"), ("2.3.4", "2.2"), ("2.13.1", "2.8"), ("2.16.2", "2.14"), ("2.17.1", "2.20")],
)
def test_the_nearest_recipe_is_of_the_same_era(monkeypatch, version, name):
    known = {each: catalog.find(each) for each in ("1.15", "2.1", "2.2", "2.4", "2.8", "2.14")}
    known |= {each: catalog.find(each) for each in ("2.20", "git", "lite-2.14")}
    monkeypatch.setattr(catalog, "entries", lambda: known)
    assert nearest(Release(version)).name == name


def test_requirements_follow_the_tree(run, tmp_path, monkeypatch):
    known = {"2.8": catalog.find("2.8")}
    monkeypatch.setattr(catalog, "entries", lambda: known)
    lay(tmp_path / "tree", source("2.12.1", "build_pip_package", hermetic=False))
    names = [
        f"numpy-{version}-{python}-{python}-manylinux2014_{arch}.whl"
        for version, python in [("1.21.6", "cp38"), ("1.22.1", "cp38"), ("1.23.2", "cp311")]
        for arch in ("aarch64", "x86_64")
    ]
    links = "".join(f'<a href="{name}#sha256={"0" * 64}">{name}</a>' for name in names)
    lay(tmp_path, {"pypi/numpy/index.html": links})
    assert run("new-recipe", "2.12.1", "--source", "tree").returncode == 0
    recipe = catalog.Entry(tmp_path / "own/tf_2_12.py").recipe
    assert recipe.pythons == ("3.8", "3.11")
    assert recipe.build_requires[:2] == (
        'numpy==1.22.1; python_version < "3.11"',
        'numpy==1.23.2; python_version >= "3.11"',
    )


def test_what_the_tree_rules_out_is_left_out_and_a_guess_is_called_one(tmp_path):
    def offline(_):
        raise Error("No index.", "")

    files = source("2.12.1", hermetic=False) | {".bazelversion": ""}
    files["configure.py"] = "_TF_MIN_BAZEL_VERSION = '5.3.0'\n_TF_MAX_BAZEL_VERSION = '5.99.0'\n"
    tree = Tree(lay(tmp_path, files))
    assert [each.name for each in tree.requirements()] == ["h5py", "numpy", "grpcio", "keras"]
    old = Recipe(
        source=Release("2.11.0"),
        pythons=("3.6", "3.8"),
        arches=("x86_64", "ppc64le"),
        bazel=Bazel("3.1.0", substitutes={"aarch64": "3.5.0"}),
        flags=(Flags("--copt=-mcpu=power8", why="POWER", arches=("ppc64le",)),),
        build_requires=("numpy==1.23.5", "wheel"),
        dependencies=tuple(map(Dependency, ["h5py==3.1.0", "gast", 'six; python_version<"3.7"'])),
    )
    adapter = Adapter(old, tree, offline)
    new = adapter.recipe(Release("2.12.1"), ())
    assert (new.arches, new.flags, new.bazel) == (("x86_64",), (), Bazel("5.3.0"))
    assert new.dependencies == (Dependency("gast"),)
    assert [each.partition(";")[0] for each in new.build_requires] == [
        "numpy==1.23.5",
        "numpy==1.22",
        "wheel",
    ]
    assert "left out ppc64le" in adapter.notes[0]
    assert "NumPy 1.22 for Python 3.11 is a guess" in adapter.notes[1]
    assert "Left out h5py==3.1.0, as the tree requires h5py~=3.7" in adapter.notes[2]
    (tmp_path / "requirements_lock_3_9.txt").touch()
    target, python = misfits(new, tree)
    assert f"It has //{PIP}:wheel" in target.message and "hermetic_python" in python.remedy


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("x\n\nremove me\n\ny\n", "applies"),
        ("x\n\n\ny\n", "already upstream"),
        ("x\n\n\ny\nremove me\n", "conflicts"),
        (None, "conflicts"),
    ],
)
def test_a_deletion_is_upstream_only_once_its_lines_are_gone(tmp_path, text, state):
    tree = lay(tmp_path / "tree", {"f": text} if text else {"g": ""})
    patch = "--- a/f\n+++ b/f\n@@ -2,3 +2,2 @@\n \n-remove me\n \n"
    assert [each.state for each in judge({"p": patch}, tree, tmp_path, Host())] == [state]


def test_rendered_recipes_load_as_they_were_and_ruff_leaves_them_alone(tmp_path):
    recipes = [entry.recipe for entry in catalog.entries().values()]
    wordy = Flags("--copt=-g", why='a "long" reason, ' * 12)
    recipes.append(replace(recipes[0], flags=(wordy,)))
    for number, recipe in enumerate(recipes):
        (path := tmp_path / f"tf_{number}.py").write_text(render(recipe, "A release."))
        assert catalog.Entry(path).recipe == recipe
    for verb in (["check"], ["format", "--diff"]):
        ruff = [sys.executable, "-m", "ruff", *verb, "--no-cache", "--config=pyproject.toml"]
        assert subprocess.run([*ruff, tmp_path], cwd=CHECKOUT).returncode == 0


def test_a_field_that_the_renderer_has_never_seen_is_written():
    @dataclass(frozen=True, kw_only=True)
    class Later(Recipe):
        colour: tuple[str, ...] = ()

    old = catalog.find("2.8").recipe
    values = {each.name: getattr(old, each.name) for each in fields(old)}
    assert '    colour=("red",),\n' in render(Later(**values, colour=("red",)), "")


@given(st.text())
def test_any_string_is_written_as_itself(text):
    assert eval(literal(text)) == text


def test_a_missing_folder_of_recipes_stops_no_session_of_nox(tmp_path):
    env = os.environ | {"TFWHEELS_RECIPES": str(tmp_path / "absent")}
    nox = [sys.executable, "-m", "nox", "--list"]
    done = subprocess.run(nox, cwd=CHECKOUT, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "* lint" in done.stdout and "no folder" in done.stderr
