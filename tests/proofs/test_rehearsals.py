"""Every step of a full TensorFlow build but the compile, on the wheel that upstream released."""

import json
import os
import re
import shlex
import sys
import tarfile

import pytest
from packaging.utils import canonicalize_name
from rehearsal import (
    PIP,
    RELEASED,
    Rehearsal,
    interpreter,
    lay_out_runfiles,
    released_pythons,
    run,
)
from standin_image import download, mirrors

from tfwheels.files import sha256
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK
from tfwheels.recipe.requirements import applying, bare, numpy_pin
from tfwheels.store.uv import uv_pip
from tfwheels.target import ARCHES, Target
from tfwheels.tree import Tree
from tfwheels.wheel.archive import Wheel

pytestmark = pytest.mark.proof

QUICKEST = ("1.15", "x86_64")  # Of those that need both a patch and a dependency's wheel.

# What a gast or a wrapt that is too new breaks, although Keras still trains.
EXERCISE = """
import tensorflow as tf

tf.compat.v1.enable_eager_execution()

def largest(values):
    best = values[0]
    for value in values[1:]:
        if value > best:
            best = value
    return best

assert int(tf.autograph.to_graph(largest)(tf.constant([3, 7, 5]))) == 7

module = tf.Module()
module.table = {"weight": tf.Variable(2.0)}
module.scale = tf.function(lambda x: x * module.table["weight"], [tf.TensorSpec([])])
tf.compat.v2.saved_model.save(module, "saved")
loaded = tf.compat.v2.saved_model.load("saved")
assert float(loaded.scale(tf.constant(4.0))) == 8
print(tf.__version__)
"""


@pytest.fixture(
    scope="module",
    params=[pytest.param(key, marks=[pytest.mark.ci] * (key == QUICKEST)) for key in RELEASED],
    ids="-".join,
)
def rehearsal(request):
    with Rehearsal(*request.param).cleared() as rehearsal:
        rehearsal.build()
        yield rehearsal


@pytest.fixture
def real():
    with Rehearsal("2.14", "x86_64", "real-tree").cleared() as rehearsal:
        yield rehearsal


def test_no_recipe_claims_a_rehearsal_that_is_not_here():
    claimed = {
        (name, arch)
        for name, entry in catalog.entries().items()
        for arch, proof in entry.recipe.proven.items()
        if proof == "rehearsed"
    }
    assert claimed and claimed <= set(RELEASED)


def test_it_installs_from_binaries_and_trains(rehearsal):
    has_trained(rehearsal)


def test_the_recipe_agrees_with_the_releases_metadata(rehearsal):
    """Whatever differs from upstream's requirements, a patch's header gives the reason."""
    recipe, arch = rehearsal.entry.recipe, rehearsal.arch
    assert recipe.pythons == released_pythons(rehearsal.name)
    reasons = " ".join(
        rehearsal.entry.patch(each).partition("\n--- ")[0] for each in recipe.patches
    )
    reasons += " keras" * (rehearsal.name in ("2.16", "2.17"))  # `repair` caps it.
    for python in recipe.pythons:
        ours, theirs = (
            {canonicalize_name(each.name): each.specifier for each in applying(side, python, arch)}
            for side in (requirements(rehearsal.wheel), requirements(rehearsal.released))
        )
        changed = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
        assert [name for name in changed if name not in canonicalize_name(reasons)] == []
        if pin := numpy_pin(recipe.build_requires, python, arch):
            assert pin in theirs["numpy"]


def test_pypi_has_a_binary_of_all_that_the_recipe_does_not_build(rehearsal):
    if rehearsal.arch != "x86_64":
        pytest.skip("the x86_64 wheel's requirements are resolved for every architecture")
    recipe, requires = rehearsal.entry.recipe, requirements(rehearsal.wheel)
    for python in recipe.pythons:
        for arch in recipe.arches:
            ours = applying((each.requirement for each in recipe.dependencies), python, arch)
            for theirs in (needed := applying(requires, python, arch)):
                for dependency in (each for each in ours if each.name == theirs.name):
                    [pin] = dependency.specifier
                    assert pin.version in theirs.specifier
                assert theirs.name != "tensorflow-cpu-aws"
                if theirs.name == "numpy" and (
                    pin := numpy_pin(recipe.build_requires, python, arch)
                ):
                    assert pin in theirs.specifier and "2.0.0" not in theirs.specifier

            # Their sdists cannot be read without a compiler, so they stay out of the solution.
            (rehearsal.folder / "ours").write_text("\n".join(each.name for each in ours))
            (rehearsal.folder / "in").write_text("\n".join(map(bare, needed)))
            arguments = ["compile", "in", "--excludes=ours", "--no-header", "--no-annotate"]
            command = uv_pip(arguments, Target(ARCHES[arch], recipe.glibc), python, mirrors())
            argv = [each for each in command.argv if each != "--no-cache"]
            argv += [f"--cache-dir={rehearsal.cache.with_name('uv')}"]
            solution = run(argv, env=command.env, cwd=rehearsal.folder).stdout
            assert re.search(r"(?m)^protobuf==", solution), (python, arch)


def test_pip_installs_it_from_our_index(rehearsal):
    if rehearsal.arch != "x86_64":
        pytest.skip("pip is too slow under QEMU")
    install_as_a_user_would(rehearsal)


def test_real_tree_configures_and_packages_the_released_binaries(real):
    files = LOCK.read(catalog.find("lite-2.14").lock_path).files
    source = download(next(each for each in files if each.filename.startswith("tensorflow_2")))
    tree = real.released.with_name("tree")
    tree.mkdir()
    with tarfile.open(source) as tar:
        for member in tar:
            if re.fullmatch(r"[^/]+/(LICENSE|requirements_lock.*)", member.name):
                (tree / member.name.partition("/")[2]).write_bytes(tar.extractfile(member).read())
    assert Tree(tree).pythons() == real.entry.recipe.pythons

    python, packaging = interpreter(real.python), real.folder / "packaging"
    locked = (tree / f"requirements_lock_{real.python.replace('.', '_')}.txt").read_text()
    pins = re.findall(r"(?m)^(?:setuptools|wheel)==\S+", locked)
    run([sys.executable, "-m", "pip", "install", f"--target={packaging}", *pins])
    script = real.folder / "bin" / PIP / "build_pip_package"
    lay_out_runfiles(real.released, tree, script, python, packaging)

    real.build(source.read_bytes())
    has_trained(real)
    (configured,) = real.cache.glob("work/*/**/.tf_configure.bazelrc")
    assert "PYTHON_BIN_PATH" in configured.read_text()
    with Wheel(real.wheel) as packaged, Wheel(real.released) as released:
        dropped = {each.name for each in released.requires} - {e.name for e in packaged.requires}
    assert dropped == {"tensorflow-cpu-aws", "tensorflow-intel"}
    install_as_a_user_would(real)


def requirements(path):
    with Wheel(path) as wheel:
        return list(map(str, wheel.requires))


def has_trained(rehearsal):
    receipts, wheel = rehearsal.receipts, rehearsal.wheel
    version = rehearsal.entry.recipe.source.version
    assert re.fullmatch(rf"tensorflow_{rehearsal.arch}-{version}-.*manylinux.*", wheel.name)
    assert all(each["tests"] and all(t["passed"] for t in each["tests"]) for each in receipts)
    assert receipts[-1]["tests"][-1]["facts"]["tensorflow"] == version


def install_as_a_user_would(rehearsal):
    """With the very command that `index` prints, and the newest pip that the Python can run."""
    folder, version = rehearsal.folder, rehearsal.entry.recipe.source.version
    *_, printed = rehearsal.tfwheels("index", "--out", "index").stdout.splitlines()
    pip, *arguments = shlex.split(printed)
    arguments += [
        "--only-binary=:all:",
        "--no-compile",
        "--target=site-packages",
        "--report=report",
    ]
    prefix = interpreter(rehearsal.python)
    env = os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib"), "PYTHONDONTWRITEBYTECODE": "1"}
    python = [prefix / "bin/python", "-s"]
    run([*python, "-m", pip, *arguments, "--no-cache-dir"], cwd=folder, env=env)
    installed = {
        each["download_info"]["archive_info"]["hashes"]["sha256"]: each["download_info"]["url"]
        for each in json.loads((folder / "report").read_text())["install"]
    }
    for path in rehearsal.wheel.parent.glob("*.whl"):
        assert sha256(path) in installed, [url for url in installed.values() if "tensor" in url]

    (folder / "exercise.py").write_text(EXERCISE)
    env["PYTHONPATH"] = str(folder / "site-packages")
    assert run([*python, "exercise.py"], cwd=folder, env=env).stdout.split()[-1] == version
