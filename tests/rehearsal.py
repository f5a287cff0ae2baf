"""Stands a released wheel in for the compile, so that all that follows it can run for real."""

import os
import shutil
import subprocess
import zipfile
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path

from tfwheels.plan.dependencies import Dependencies
from tfwheels.plan.request import Place, Request
from tfwheels.plan.steps import Fetch
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import File
from tfwheels.runner import locking, trial
from tfwheels.runner.engine import Runner
from tfwheels.target import ARCHES, Target

SETUP = "tensorflow/tools/pip_package/setup.py"

RELEASED = {  # File name and SHA-256, by recipe and architecture.
    ("1.14", "x86_64"): (
        "tensorflow-1.14.0-cp37-cp37m-manylinux1_x86_64.whl",
        "d982a6fef251ec1358129213385ec027f87ee72246dffe1136ca6109def209f7",
    ),
    ("1.15", "x86_64"): (
        "tensorflow-1.15.5-cp37-cp37m-manylinux2010_x86_64.whl",
        "29831dda98d668067de75403b2fca0d06a2f026ef6f217fa2ca873c20b4ee4d3",
    ),
    ("2.1", "x86_64"): (
        "tensorflow_cpu-2.1.4-cp37-cp37m-manylinux2010_x86_64.whl",
        "a9c567e33f03579f2a883fa1110777082069a6a0221332efbbca92c587d7424c",
    ),
    ("2.2", "x86_64"): (
        "tensorflow_cpu-2.2.3-cp38-cp38-manylinux2010_x86_64.whl",
        "250745464f3b226f35dd499f78453c569977458cb8a960e2e4d651a701b5444a",
    ),
    ("2.4", "x86_64"): (
        "tensorflow_cpu-2.4.4-cp38-cp38-manylinux2010_x86_64.whl",
        "870686392ccfb30775c1da9388a33aca0edf4eb12432c44a8718d958812c1c41",
    ),
    ("2.5", "x86_64"): (
        "tensorflow_cpu-2.5.3-cp39-cp39-manylinux2010_x86_64.whl",
        "5452bfde029248c9422395ecafc1743065440d3dd67100c46e42968e53b4da67",
    ),
    ("2.6", "x86_64"): (
        "tensorflow_cpu-2.6.5-cp39-cp39-manylinux2010_x86_64.whl",
        "3255a72cb4a3774c4dd05f53a6eff2ad8c8c7c2652cbda6aa724a5538c730d3d",
    ),
    ("2.7", "x86_64"): (
        "tensorflow_cpu-2.7.4-cp39-cp39-manylinux2010_x86_64.whl",
        "747e6ba5486dba7dbf02de0a1fa031e64f7fa9f66d28cd61e4e85c057d4992df",
    ),
    ("2.8", "x86_64"): (
        "tensorflow_cpu-2.8.4-cp310-cp310-manylinux2010_x86_64.whl",
        "be9e933164e9359ab81452416fb202de7ae404053c530d859e50f0930fafd4ef",
    ),
    ("2.14", "x86_64"): (
        "tensorflow_cpu-2.14.1-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
        "7f9d705b4d57acc5835de9d926515a70535e3a178a89ad59f0d380503b69f705",
    ),
    ("2.20", "x86_64"): (
        "tensorflow_cpu-2.20.0-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
        "c7a9224185818094ed95c4e114d3efe77241db35fbf0b75251fb2bf6222dd6a7",
    ),
    ("2.7", "aarch64"): (
        "tensorflow_aarch64-2.7.4-cp39-cp39-manylinux_2_17_aarch64.manylinux2014_aarch64.whl",
        "10329d7a363b22a95ae1dae8bbd764601d532379827ddb78c09217e92f3567e0",
    ),
}


def run(argv, **options):
    """Run a command that must succeed, and return what it printed."""
    done = subprocess.run(
        list(map(str, argv)),
        **{"stdin": subprocess.DEVNULL, "capture_output": True, "text": True} | options,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


@dataclass
class Rehearsal:
    """Downloads and tools go to the cache. The wheel under rehearsal stays in `folder`."""

    name: str
    arch: str
    runner: Runner
    folder: Path

    @cached_property
    def entry(self):
        return catalog.find(self.name)

    @cached_property
    def request(self):
        """That of a build with --engine host."""
        recipe, here = self.entry.recipe, ARCHES[self.runner.machine.arch]
        target = Target(here, recipe.glibc)
        return Request(self.entry, recipe, Place(here), target, (self.python,), "upstream")

    @property
    def python(self):
        return "3." + RELEASED[self.name, self.arch][0].split("-")[2].removeprefix("cp3")

    @cached_property
    def released(self):
        filename, sha256 = RELEASED[self.name, self.arch]
        project = filename.partition("-")[0].replace("_", "-")
        step = Fetch(title=f"fetch {filename}", file=File(f"pypi:{project}/{filename}", sha256))
        return self.result(step)

    def plan(self, planner):
        """Plan from the recipes' locks. What they lack is recorded in the cache."""
        recorded = self.runner.results.store.lock_path("rehearsals")
        locks = (self.entry.lock_path, catalog.find("lite-2.14").lock_path, recorded)
        return locking.settle(planner, locking.merged(*locks), recorded, self.runner)

    def result(self, step):
        self.runner.ensure(step)
        return self.runner.results.path(step)

    def site(self, *requirements):
        """A folder with these packages installed, as for a build on this machine."""
        return self.result(
            self.plan(
                lambda inputs: Dependencies(self.request, inputs, self.python).site(
                    "the rehearsal", requirements
                )
            )
        )

    def dependency_wheels(self):
        """Those that the recipe builds for this machine, by the pipeline's own steps."""
        built = self.plan(lambda inputs: Dependencies(self.request, inputs, self.python).built)
        return [next(self.result(step).glob("*.whl")) for step in built.values()]

    def interpreter(self, arch=None):
        """The command that starts the release's Python, under QEMU if `arch` is foreign."""
        target = Target(ARCHES[arch or self.arch])
        foreign = target.arch.name != self.runner.machine.arch
        runtime = self.plan(lambda inputs: inputs.runtime(self.python, target, emulated=foreign))
        prefix = self.result(runtime.python.install)
        python = [prefix / f"bin/python{self.python}", "-s"]
        if not foreign:
            return ["env", f"LD_LIBRARY_PATH={prefix / 'lib'}", *python]
        root = self.result(runtime.sysroot) / target.arch.triple / "sysroot"
        libraries = f"LD_LIBRARY_PATH={root / 'lib64'}:{prefix / 'lib'}"
        cpu = target.arch.baseline_cpu
        return [trial.qemu(target.arch), "-cpu", cpu, "-L", root, "-E", libraries, *python]

    def patched_requirements(self):
        """Patch the wheel's copy of setup.py, and run it with the recipe's own setuptools."""
        tree = self.folder / "tree"
        setup = tree / SETUP
        setup.parent.mkdir(parents=True)
        with zipfile.ZipFile(self.released) as wheel:
            [member] = [name for name in wheel.namelist() if name.endswith("pip_package/setup.py")]
            setup.write_bytes(wheel.read(member))
        for name in self.entry.recipe.patches:
            patch = ["patch", "-p1", "--force", "--fuzz=0"]
            run(patch, input=self.entry.read(name), stdin=None, cwd=tree)

        (setup.parent / "README_ut.md").touch()  # tensorflow-aarch64's copy quotes its test report.
        site = self.site(*self.entry.recipe.build_requires or ["setuptools"])
        python = self.interpreter(self.runner.machine.arch)
        run([*python, "setup.py", "dist_info"], cwd=setup.parent, env=with_path(site))
        [metadata] = setup.parent.glob("*.dist-info")
        return PathDistribution(metadata).requires


def with_path(site):
    return os.environ | {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}


def lay_out_runfiles(released, tree, script, python, packaging):
    """Put 2.14's released files where Bazel leaves them for `script`, which packages them.

    `python` is an installation of the interpreter, and `packaging` holds setuptools and wheel.
    """
    runfiles = script.with_suffix(".runfiles")
    ours = runfiles / "org_tensorflow"
    with zipfile.ZipFile(released) as wheel:
        wheel.extractall(
            ours, [name for name in wheel.namelist() if name.startswith("tensorflow/")]
        )
    package = ours / "tensorflow"
    include = (package / "include").rename(script.with_name("include"))
    shutil.copytree(include / "tensorflow", package, dirs_exist_ok=True)
    for repository in (include / "external").iterdir():
        repository.rename(runfiles / repository.name)

    configured = runfiles / "local_config_python"
    virtual = runfiles / "local_config_cuda/cuda/_virtual_includes/cuda_headers_virtual"
    library = package / "libtensorflow_cc.so.2"
    moves = {
        configured / "numpy_include": runfiles / "pypi_numpy/site-packages/numpy/core/include",
        include / "google": runfiles / "com_google_protobuf/src/google",
        include / "third_party/eigen3": ours / "third_party/eigen3",
        include / "third_party/gpus": virtual / "third_party/gpus",
        package / "THIRD_PARTY_NOTICES.txt": package / "tools/pip_package/THIRD_PARTY_NOTICES.txt",
        library: script.with_name(library.name),
    }
    for source, destination in moves.items():
        destination.parent.mkdir(parents=True, exist_ok=True)
        source.replace(destination)
    shutil.rmtree(configured)
    (ours / "_solib_k8").mkdir()

    hermetic = runfiles / "python_x86_64-unknown-linux-gnu"
    links = {
        library: moves[library],
        ours / "LICENSE": tree / "LICENSE",
        hermetic / "bin": python / "bin",
        hermetic / "include": python / "include",
        runfiles / "pypi_wheel/site-packages": packaging,
    }
    for link, destination in links.items():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(destination)
