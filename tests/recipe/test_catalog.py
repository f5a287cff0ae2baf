"""Finding a recipe, and what it takes from the files around it."""

import json
from dataclasses import replace

import pytest
from miniature_lite import CHECKOUT

from tfwheels import Dependency
from tfwheels.authoring.lint import lint
from tfwheels.authoring.lock import gaps, needed
from tfwheels.authoring.render import render
from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK, Lock
from tfwheels.run import locks
from tfwheels.store.cache import Store
from tfwheels.target import ARCHES

H5PY = 'from tfwheels import Dependency\nbuilds = (Dependency("h5py>=3.7", needs=("hdf5",)),)\n'


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Copy one of our recipes to the user's folder, with an edit."""
    monkeypatch.setenv("TFWHEELS_RECIPES", str(tmp_path))
    (tmp_path / "dependencies").mkdir()

    def copy(ours, stem, old="", new=""):
        text = (CHECKOUT / f"recipes/{ours}.py").read_text()
        assert old in text
        (tmp_path / f"{stem}.py").write_text(text.replace(old, new))
        return catalog.Entry(tmp_path / f"{stem}.py")

    return copy


def by_requirement(entry):
    return {each.requirement: each for each in entry.recipe.dependencies}


def test_a_released_recipe_still_plans_and_its_dependencies_are_those_now_named(
    tmp_path, in_process
):
    (tmp_path / "old.py").write_text(text := (CHECKOUT / "tests/stored/recipe-1.txt").read_text())
    with pytest.raises(Error, match="no field called cross"):
        lint(catalog.Entry(tmp_path / "old.py"))
    (tmp_path / "old.py").write_text(text.replace('cross=("aarch64",),', ""))  # As CHANGELOG says.
    lint(old := catalog.Entry(tmp_path / "old.py"))
    assert old.recipe == old.written
    assert old.recipe.dependencies == catalog.find("2.2").recipe.dependencies
    flags = ["--arch=aarch64", "--dry-run", "--json"]
    plan = json.loads(in_process("build", "old", *flags, env={"TFWHEELS_RECIPES": tmp_path}).stdout)
    assert "compile 3.8" in [step["name"] for step in plan["steps"]]


def test_a_dependency_is_compiled_against_the_recipes_own_numpy():
    for name, numpy in (("2.2", "numpy==1.18.5"), ("2.4", "numpy==1.19.5")):
        assert numpy in by_requirement(catalog.find(name))["h5py==2.10.0"].build_requires


def test_a_name_with_no_file_needs_nothing_and_a_recipes_marker_holds(own):
    entry = own("tf_2_6", "mine", '"wrapt"', """"six==1.16.0", 'wrapt; os_name == "posix"'""")
    assert entry.recipe.dependencies[-2:] == (
        Dependency("six==1.16.0"),
        Dependency('wrapt==1.14.1; os_name == "posix"'),
    )


def test_a_users_own_dependencies_add_to_ours(own, tmp_path):
    with pytest.raises(Error, match=r"how to build h5py==3\.8\.0") as raised:
        lint(own("tf_2_6", "mine", "3.1.0", "3.8.0"))
    assert "h5py==2.10.0, h5py==3.1.0" in raised.value.remedy
    (tmp_path / "dependencies/h5py.py").write_text(H5PY)
    assert by_requirement(catalog.find("mine"))["h5py==3.8.0"].needs == ("hdf5",)
    assert by_requirement(own("tf_2_6", "same"))["h5py==3.1.0"].patches


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("builds", "build", "defines no builds"),
        ("),)\n", "))\n", "needs its comma"),
        ("needs", "need", "Did you mean needs?"),
        (">=", "=", "Did you mean h5py==3.7?"),
        ('"h5py', '"six', "six>=3.7 is not h5py"),
    ],
)
def test_a_mistake_in_a_dependencys_file_is_named(
    own, tmp_path, in_process, right, wrong, expected
):
    (tmp_path / "dependencies/h5py.py").write_text(H5PY.replace(right, wrong))
    own("tf_2_6", "mine")
    done = in_process("build", "mine", "--dry-run")
    assert done.returncode == 1 and expected in done.stderr and "h5py.py" in done.stderr


def test_a_patch_release_has_its_lines_recipe_and_no_claim(in_process):
    line, entry = catalog.find("2.6"), catalog.find("2.6.2")
    assert replace(entry.recipe, source=line.recipe.source) == replace(line.recipe, proven={})
    assert catalog.find("2.6.5") == line
    assert catalog.find("lite-2.14.0").recipe.debian is None  # Debian's are 2.14.1's sources.
    plan = json.loads(in_process("build", "2.6.2", "--dry-run", "--json").stdout)
    assert (plan["recipe"], plan["version"]) == ("2.6.2", "2.6.2")
    assert "fetch v2.6.2.tar.gz" in [step["name"] for step in plan["steps"]]


@pytest.mark.parametrize("name", ["2.60", "1.13.1", "2.6.", "2.6.02", "2.6.2.1", "git.1", "2", ""])
def test_any_other_name_gets_the_list_and_no_guess(name):
    with pytest.raises(Error, match="no recipe called") as raised:
        catalog.find(name)
    assert raised.value.remedy == f"Choose from: {', '.join(catalog.entries())}."


@pytest.mark.parametrize(
    ("ours", "stem", "edit"),
    [
        ("tf_2_6", "tf_2_6", ()),
        ("tf_2_6", "mine", ("nonccl", "nogcp")),
        ("lite_2_14", "lite_2_15", ('Release("2.14.1")', 'Release("2.15.0")')),
    ],
)
def test_a_copy_does_not_inherit_our_claims(own, ours, stem, edit):
    entry = own(ours, stem, *edit)
    assert entry.written.proven and set(entry.proven.values()) == {"planned only"}


def test_a_users_own_claim_stands(own):
    entry = own("tf_2_6", "mine", '"x86_64": "rehearsed"', '"x86_64": "compiled and run"')
    assert entry.proven["x86_64"] == "compiled and run"


def test_a_copy_keeps_our_lock_and_an_unrelated_recipe_does_not(own, tmp_path):
    here, store = ARCHES["x86_64"], Store(tmp_path / "cache")
    copy, ours = own("tf_2_6", "mine", '"3.6", ', ""), catalog.find("2.6")
    assert locks.read(copy, store) == locks.merged(*ours.locks)
    assert set(gaps(copy, here)) <= set(gaps(ours, here))
    bare = replace(ours.written, based_on=None)
    (tmp_path / "other.py").write_text(render(bare, ""))
    assert locks.read(catalog.find("other"), store) == Lock()


def test_a_recipe_says_which_of_ours_it_is_based_on(own):
    assert all(it.written.based_on == name for name, it in catalog.entries().items())
    with pytest.raises(Error) as raised:
        lint(own("tf_2_6", "mine", 'based_on="2.6"', 'based_on="2.60"'))
    assert "2.60 is none of our recipes" in raised.value.errors[0].message


def test_locking_a_patch_release_keeps_the_hashes_of_the_whole_line(own, tmp_path, in_process):
    archive = tmp_path / "tensorflow/tensorflow/archive/v2.20.7.tar.gz"
    archive.parent.mkdir(parents=True)
    archive.write_text("later")
    shipped = catalog.Entry(CHECKOUT / "recipes/tf_2_20.py")
    entry, ours = own("tf_2_20", "tf_2_20"), needed(shipped, locks.merged(*shipped.locks))
    env = {"TFWHEELS_CACHE": tmp_path / "cache", "TFWHEELS_GITHUB_MIRROR": tmp_path.as_uri()}
    for name in ("2.20.7", "2.20"):
        assert in_process("lock", name, env=env).returncode == 0
        (added,) = set(LOCK.read(entry.lock_path).files) ^ set(ours.files)
        assert (added.filename, added.sha256) == (archive.name, sha256(archive))


def test_the_nearest_release_for_an_architecture():
    assert catalog.nearest_for(catalog.find("2.9"), "ppc64le").name == "2.6"
    assert catalog.nearest_for(catalog.find("2.12"), "ppc64le").name == "2.14"
    assert catalog.nearest_for(catalog.find("2.9"), "armv7l") is None
