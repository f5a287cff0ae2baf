"""--patch and --source on the real tflite-runtime, in the user's own cache."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest
from standin_image import download

from tfwheels.recipe import catalog
from tfwheels.run.locks import merged

pytestmark = pytest.mark.proof

WRAPPER = "tensorflow/lite/python/interpreter_wrapper/interpreter_wrapper.cc"
MESSAGE = "Interpreter was not initialized."
FEW = 10  # Of some 1,200 actions.


@pytest.fixture(params=["lite-2.14", "lite-2.22"])
def recipe(request):
    return request.param


@pytest.fixture
def build(recipe, tfwheels, tmp_path):
    def build(*flags):
        """The receipt, and the compiled module."""
        done = tfwheels("build", recipe, "--arch=aarch64", "--python=3.11", "--json", *flags)
        assert done.returncode == 0, done.stderr
        (receipt,) = json.loads(done.stdout)["wheels"]
        assert receipt["status"] == "passed"
        print(receipt["wheel"], receipt["build"]["actions"])
        with zipfile.ZipFile(tmp_path / receipt["path"]) as wheel:
            return receipt, wheel.read(next(n for n in wheel.namelist() if n.endswith(".so")))

    return build


@pytest.fixture
def tree(recipe, tmp_path):
    entry = catalog.find(recipe)
    sources, files = entry.recipe.debian, merged(*entry.locks).files
    archive = download(next(each for each in files if each.filename == sources.tensorflow.file))
    (tree := tmp_path / "tensorflow").mkdir()
    inner = Path("*", sources.folder)
    flags = [f"--strip-components={len(inner.parts)}", "--wildcards", "--no-wildcards-match-slash"]
    subprocess.run(["tar", "-xf", archive, *flags, inner], cwd=tree, check=True)
    return tree


def state(tree):
    return {path: path.lstat().st_ctime_ns for path in tree.rglob("*")}


def test_a_tree_and_a_patch_compile_only_what_they_change(build, tree, tmp_path):
    _, plain = build()
    assert MESSAGE.encode() in plain
    receipt, same = build("--source", tree)
    assert "+patched." in receipt["wheel"] and same == plain
    assert receipt["build"]["actions"]["run"] < FEW

    (original := tmp_path / "original.cc").write_text(text := (tree / WRAPPER).read_text())
    (tree / WRAPPER).write_text(text.replace(MESSAGE, "Edited in my tree."))
    before = state(tree)
    receipt, edited = build("--source", tree)
    assert b"Edited in my tree." in edited and state(tree) == before
    assert receipt["build"]["actions"]["run"] < FEW

    (tree / WRAPPER).write_text(text.replace(MESSAGE, "Changed by my patch."))
    labels = [f"--label={side}/{WRAPPER}" for side in "ab"]
    with (patch := tmp_path / "mine.patch").open("w") as file:
        subprocess.run(["diff", "-u", *labels, original, tree / WRAPPER], stdout=file)
    receipt, patched = build("--patch", patch, "--build-tag=1")
    assert "+patched." in receipt["wheel"] and "-1-cp311" in receipt["wheel"]
    assert b"Changed by my patch." in patched and b"Edited in my tree." not in patched
    assert receipt["build"]["actions"]["run"] < FEW
