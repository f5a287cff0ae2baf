"""Each mistake is named with its file, its field and the nearest valid value."""

import json
import os
import subprocess
import sys

import pytest
from miniature_lite import CHECKOUT

from tfwheels.authoring.lint import lint
from tfwheels.errors import Error, Problems
from tfwheels.recipe import catalog

SOUND = """\
from tfwheels import Bazel, Dependency, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.9.3"),
    pythons=("3.9", "3.10"),
    arches=("aarch64", "x86_64"),
    proven={"x86_64": "rehearsed"},
    bazel=Bazel("4.2.1"),
    flags=(Flags("--config=nonccl", why="no GPUs"),),
    patches=("tf-2.8-requirements.patch",),
    build_requires=("numpy==1.21.6", "wheel"),
    dependencies=(Dependency("h5py==3.1.0", needs=("hdf5",), env={"HDF5_DIR": "{prefix}"}),),
)
"""

FLAG = '"--config=nonccl"'


def field(text):
    return "    bazel=", f"    {text},\n    bazel="


UNUSABLE = [
    ("pythons=", "python=", "py:3: Recipe has no field called python.", "Did you mean pythons?"),
    ("why=", "wy=", "py:9: Flags has no field called wy.", "Did you mean why?"),
    ("--config=nonccl", "--copt=-mcpu=cortex-a67", "flags[0]: ", "cortex-a"),
    (', why="no GPUs"', "", "py:9: Flags(): missing", "argument: 'why'"),
    ('    bazel=Bazel("4.2.1"),\n', "", "bazel: it is missing", "bazel=Bazel("),
    ('"4.2.1"', '"4.2.1", "4.2.2"', "Bazel(): takes", "docs/recipes.md: version, "),
    ("(Flags(", "(Flag(", "py:9: Flag is not defined", "Dependency, Flags, "),
    (" Flags,", " Flag,", "py:1: tfwheels has no Flag", "Did you mean Flags?"),
    (" Flags,", "", "Flags is not defined", "import from tfwheels"),
    ('"aarch64", ', "aarch64, ", "aarch64 is not defined", "in quotes"),
    ('"4.2.1"),', '"4.2.1")', "py:8: SyntaxError", "forgot a comma"),
    ("recipe =", "raise SystemExit\nrecipe =", "py:3: SystemExit", "plain data"),
    ("recipe =", "other =", "defines no recipe", "recipe = Recipe(...)"),
    ('.patch",)', '.patch")', "patches: ", 'Write ("tf-2.8-requirements.patch",)'),
    ('GPUs"),)', 'GPUs"))', "flags: ", "a tuple of one needs its comma"),
    ('("hdf5",)', '"hdf5"', "dependencies[0].needs: ", 'Write ("hdf5",)'),
    (FLAG, '("--a", "--b")', "flags[0].flags[0]: ", "Write a string"),
    ('"3.10"', "3.10", "pythons[1]: ", 'in quotes, as in "3.10"'),
    ('"3.10"', '"cp310"', "pythons: cp310", 'Did you mean "3.10"?'),
    ('"3.10"', '"3.10.4"', "pythons: 3.10.4", 'Did you mean "3.10"?'),
    ('"3.9", ', '"3.9" ', "pythons: ", "needs its comma"),
    ('"3.9"', '"2.7"', "pythons: 2.7", "from 3.6 on"),
    ('Release("2.9.3")', '"2.9.3"', "source: ", "Write Release(...)"),
    ('Bazel("4.2.1")', '"4.2.1"', "bazel: ", "Write Bazel(...)"),
    ('"4.2.1"', '">=4.2.1"', "bazel: >=4.2.1", 'Did you mean "4.2.1"?'),
    ('"aarch64"', '"arch64"', "arches: arch64", "Did you mean aarch64?"),
    ('"x86_64")', '"amd64")', "arches: amd64", "Did you mean x86_64?"),
    ('"no GPUs"', '"", arches=("arm64",)', "flags[0].arches: arm64", "Did you mean aarch64?"),
    (*field('refused={"armv7": "why"}'), "refused: armv7", "Did you mean armv7l?"),
    (*field('refused={"aarch64": "why"}'), "refused: aarch64", "in arches too"),
    ('"rehearsed"', '"rehersed"', "proven: rehersed", "Did you mean rehearsed?"),
    (*field('product="tflite"'), "product: tflite", "Did you mean tflite-runtime?"),
    (*field('glibc="manylinux_2_28"'), "glibc: ", 'Did you mean "2.28"?'),
    (*field('disk_gb="30"'), "disk_gb: ", "Write a whole number"),
    ("numpy==", "numpy=", "build_requires: numpy=1.21.6", "Did you mean numpy==1.21.6?"),
    ("h5py==", "h5py ", "dependencies[0]: h5py 3.1.0", "Did you mean h5py==3.1.0?"),
    ('"wheel"', "'wheel; python < \"3\"'", "build_requires: wheel;", "python_version"),
    ("dependencies=(", 'dependencies=("six 1", ', "dependencies[0]: six 1", "mean six==1?"),
    ("dependencies=(", "dependencies=(1, ", "dependencies[0]: 1", "a string or Dependency(...)"),
    ("numpy==", "numpy>=", "build_requires: Python 3.9", "exactly one NumPy pin"),
]

LOADABLE = [
    ("2.8-requirements", "2.8-requirement", "patches: ", "mean tf-2.8-requirements.patch?"),
    ("needs=", 'patches=("no.patch",), needs=', "dependencies[0].patches: ", "does not exist"),
    ("tf-2.8-requirements.patch", "wide.patch", "patches: ", "wide.patch is not a patch"),
    (*field('smoke_test="smoke.py"'), "smoke_test: ", "does not exist"),
    (*field('smoke_test="wide.patch"'), "smoke_test: ", "is not Python"),
    ('"2.9.3"', '"v2.9.3"', "source: ", "as X.Y.Z"),
    ('"2.9.3"', '"2.9"', "source: ", "as X.Y.Z"),
    ('"2.9.3"', '"2.8.4"', "source: ", "not a release of 2.9"),
    ('"2.9.3"', '"2.9.3", repository="https://a.invalid/b/c.git"', "repository: ", "OWNER/NAME"),
    ('"4.2.1"', '"4.2"', "bazel: ", "as X.Y.Z"),
    ('"4.2.1"', '"4.2.1", conda="bazel=4.2.2"', "bazel.conda: ", 'Did you mean "4.2.2"?'),
    (FLAG, '"--confg=nonccl"', "flags[0]: ", "Did you mean --config=nonccl?"),
    (FLAG, '"--cnofig=nonccl"', "flags[0]: ", "Did you mean --config=nonccl?"),
    (FLAG, '"config=nonccl"', "flags[0]: ", '"--name=value"'),
    (FLAG, '"-config=nonccl"', "flags[0]: ", "Did you mean --config=nonccl?"),
    (FLAG, '"--config nonccl"', "flags[0]: ", '"--name=value"'),
    (FLAG, '"--config=noncl"', "flags[0]: ", "Did you mean --config=nonccl?"),
    (FLAG, f'{FLAG} "--copt=-g"', "flags[0]: ", "with commas between"),
    (FLAG, '"--experimental_repository_downloader_retries=2"', "flags[0]: ", "needs Bazel 5"),
    ('"hdf5"', '"hdf5 >>1"', "dependencies[0].needs: ", "conda cannot read"),
    (*field('tools=("zip, unzip",)'), "tools: ", "each package by itself"),
    (*field('image="manylinux_{ARCH}"'), "image: ", "Did you mean {arch}?"),
    (*field('stubs=("pypi",)'), "stubs: ", "no effect on tensorflow"),
    (*field('no_interpreter={"aarch64": ("3.9",)}'), "no_interpreter: ", "no effect on tensorflow"),
    (*field('product="tflite-runtime"'), "dependencies: ", "no effect on tflite-runtime"),
    ("{prefix}", "{prefx}", "dependencies[0].env: ", "Did you mean {prefix}?"),
]


def said(error):
    inner = map(said, error.errors) if isinstance(error, Problems) else [error.remedy]
    return "\n".join([error.message, *inner])


@pytest.fixture
def entry(tmp_path):
    (tmp_path / "wide.patch").write_text("Neither a patch nor Python.\n", encoding="utf-16")
    (tmp_path / "tf_2_9.py").write_text(SOUND)
    return catalog.Entry(tmp_path / "tf_2_9.py")


def complaint(entry):
    with pytest.raises(Error) as raised:
        lint(entry)
    assert raised.value.message.startswith(str(entry.path))
    return said(raised.value)


@pytest.mark.parametrize(("right", "wrong", "where", "advice"), UNUSABLE + LOADABLE)
def test_a_mistake_is_named(entry, right, wrong, where, advice):
    entry.path.write_text(SOUND.replace(right, wrong, 1))
    text = complaint(entry)
    assert where in text and advice in text
    if (right, wrong, where, advice) in LOADABLE:
        assert entry.recipe.pythons == ("3.9", "3.10")


def test_mistakes_of_one_kind_are_listed_together(entry):
    entry.path.write_text(SOUND.replace('"3.9"', '"39"').replace('"aarch64"', '"arm64"'))
    assert complaint(entry).count("Did you mean") == 2


@pytest.mark.parametrize(
    ("right", "other"),
    [
        ('("3.9", "3.10")', '["3.9", "3.10"]'),
        (FLAG, '"-c", "opt", "--copt", "-O3", "--define", "a=b", "--config=numa"'),
        (FLAG, '"--host_cxxopt=-g", "--conlyopt=-g", "--per_file_copt=a b@-O1", "--//a:b=c"'),
        (FLAG, '"--noverbose_failures", "--host_conlyopt=-g", "--remote_header=a=b", "-s"'),
        (FLAG, '"--test_timeout=9", "--host_jvmopt=-g", "--config=mkl_aarch64_threadpool"'),
        ("{prefix}", "${HOME}/{prefix}"),
    ],
)
def test_what_is_unusual_but_right_passes(entry, right, other):
    entry.path.write_text(SOUND.replace(right, other))
    lint(entry)
    assert entry.recipe.source.version == "2.9.3"


def test_a_recipe_saved_on_windows_is_the_same_recipe(entry):
    clean = entry.recipe
    entry.path.write_text(SOUND, encoding="utf-8-sig", newline="\r\n")
    assert catalog.Entry(entry.path).recipe == clean
    entry.path.write_text(SOUND, encoding="utf-16")
    assert "Save it as UTF-8" in complaint(catalog.Entry(entry.path))


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda lock: f"<<<<<<< HEAD\n{json.dumps(lock)}", "not a sound lock file"),
        (lambda lock: json.dumps(lock).replace('"sha256": "', '"sha256": "0'), "64 hex digits"),
        (lambda lock: json.dumps(lock).replace("github:", "gitlab:"), "no known origin"),
        (lambda lock: json.dumps(lock | {"files": []}), "not in files"),
    ],
)
def test_a_damaged_lock_is_named(entry, damage, expected):
    entry.lock_path.parent.mkdir()
    entry.lock_path.write_text(damage(json.loads(catalog.find("2.7").lock_path.read_text())))
    text = complaint(entry)
    assert expected in text and str(entry.lock_path) in text


@pytest.mark.parametrize("name", catalog.entries())
def test_our_recipes_have_no_mistake(name):
    assert lint(catalog.find(name)) is None


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("pythons=", "python=", "Did you mean pythons?"),
        ("requirements.patch", "requirement.patch", "Did you mean tf-2.8-requirements.patch?"),
    ],
)
def test_a_mistake_harms_no_other_recipe(in_process, entry, right, wrong, expected):
    entry.path.write_text(SOUND.replace(right, wrong))
    env = {"TFWHEELS_RECIPES": str(entry.path.parent)}
    done = in_process("recipes", env=env)
    assert done.returncode == 1 and "lite-2.14" in done.stdout
    assert expected in done.stderr and "tf_2_9.py" in done.stderr
    nox = [sys.executable, "-m", "nox", "-s", "build-2.8", "--", "--dry-run"]
    assert subprocess.run(nox, cwd=CHECKOUT, env=os.environ | env).returncode == 0
