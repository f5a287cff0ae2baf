"""tflite-runtime: one extension module, in a wheel that we make ourselves.

Its build needs only Python's headers, and never runs what it compiles for the target. So it can use
our own toolchain, on any machine and for any architecture.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import PurePosixPath

from packaging.version import Version

from tfwheels import payload
from tfwheels.bazel.python import numpy_range
from tfwheels.errors import Error
from tfwheels.plan import headers
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.options import Options
from tfwheels.plan.products.base import Product
from tfwheels.plan.request import Request, Setup
from tfwheels.recipe.lock import WantWheel
from tfwheels.recipe.model import Recipe
from tfwheels.recipe.requirements import numpy_pin, unpinned_numpy
from tfwheels.steps.base import Part, Step
from tfwheels.steps.compiling import Compiling
from tfwheels.steps.package import Package
from tfwheels.steps.repair import Repair
from tfwheels.steps.sbom import AddSbom, Component
from tfwheels.steps.smoke_test import SmokeTest
from tfwheels.target import Arch, find_arch, python_tags

_PACKAGE = "tflite_runtime"
_FOLDER = "tensorflow/lite/python"
MODULE = "_pywrap_tensorflow_interpreter_wrapper"
_SOURCES = ("interpreter.py", "metrics/metrics_interface.py", "metrics/metrics_portable.py")

_PROMISES = {"xnnpack": "float32 int8 uint8"}  # What the smoke test must find.
_ASSUMES = {"x86_64": "sse4_2"}  # What the sources assume of any CPU.


class Lite(Product):
    """A subclass says how the module is compiled."""

    distribution = _PACKAGE
    memory_per_job = 15 * 10**8
    disk = 2 * 10**9
    refused: Mapping[str, str] = {}

    def mistakes(self, recipe: Recipe) -> Iterator[Error]:
        return unpinned_numpy(recipe)

    def setups(self, recipe: Recipe, arch: Arch, here: str, options: Options) -> list[Setup]:
        why = f"this machine is {here}"
        if arch.name == here:
            return [Setup("native", arch, arch, why, brings_compiler=True)]
        machine = find_arch(here)
        return [
            Setup("cross", machine, machine, why, brings_compiler=True),
            Setup("emulated", arch, arch, why, brings_compiler=True, needs_image=True),
        ]

    def vet(self, request: Request) -> list[str]:
        cpu, assumed = request.target.cpu, _ASSUMES.get(request.target.arch.name)
        if cpu and assumed and assumed not in cpu.features:
            message = f"{request.entry.name} needs {assumed}, which {cpu.name} lacks."
            raise Error(message, "Build full TensorFlow for it, or name a later CPU.")
        if request.unit_tests and request.setup.mode == "cross":
            raise Error("Cross-compiled unit tests cannot run here.", "Leave out --unit-tests.")
        return []


def wheel(request: Request, inputs: Inputs, python: str, module: Part, runtime: Component) -> Step:
    """The tested wheel of a compiled module. `runtime` is the C++ library that is linked in."""
    target, compiled = request.target.with_numpy(python), module.step
    assert isinstance(compiled, Compiling)
    packaged = _package(request, python, module, compiled.job.tree)
    listed = AddSbom.of(request.recipe, python, packaged, compiled, runtime)
    repaired = Repair(title=f"repair and check {python}", wheel=listed, platform=request.platform)
    if not request.can_run(python):
        return repaired
    script = request.smoke_test
    return SmokeTest(
        title=f"test {python}",
        wheel=repaired,
        runtime=inputs.runtime(python, target, emulated=bool(target.emulated_cpu)),
        alongside=_numpy_extremes(request, inputs, python),
        index=False,
        script=script or payload.smoke(_PACKAGE),
        promises=_PROMISES if has_xnnpack(target.arch) and not script else {},
    )


def has_xnnpack(arch: Arch) -> bool:
    return arch.name != "ppc64le"


def python_headers(request: Request, inputs: Inputs, python: str) -> dict[str, Part]:
    return {
        "python": headers.python(request, inputs, python),
        "pypi_numpy": headers.numpy(request, inputs, python, _numpy(request, python)),
    }


def _package(request: Request, python: str, module: Part, tree: Step) -> Package:
    version, release = request.version, request.recipe.source.version
    is_snapshot = Version(release).is_devrelease
    tag = "unknown" if is_snapshot and request.recipe.debian else f"v{release}"
    summary = "The TensorFlow Lite interpreter, without the rest of TensorFlow"
    parts = [module]
    parts += [Part(tree, f"{_FOLDER}/{path}") for path in _SOURCES]
    contents: dict[str, Part | str] = {PurePosixPath(part.path).name: part for part in parts}
    contents["__init__.py"] = f"__version__ = {version!r}\n__git_version__ = {tag!r}\n"
    return Package(
        title=f"package {python}",
        name=request.distribution,
        version=version,
        tag="-".join([*python_tags(python), f"linux_{request.target.arch.name}"]),
        metadata={
            "Summary": summary + f". A snapshot, {release}, and not a release" * is_snapshot,
            "License": "Apache-2.0",
            "Requires-Python": f">={min(request.recipe.pythons, key=Version)}",
            "Requires-Dist": _numpy_requirements(request),
        },
        files={f"{_PACKAGE}/{name}": each for name, each in contents.items()},
        dist_info={"licenses/LICENSE": Part(tree, "LICENSE")},
    )


def _numpy_extremes(request: Request, inputs: Inputs, python: str) -> tuple[tuple[Step, ...], ...]:
    """The oldest and the newest NumPy that the wheel's metadata admits on the target."""
    if not request.target.arch.has_numpy:  # The runtime brings the only one that there is.
        return ((),)
    allowed, target = (
        f"numpy{numpy_range(_numpy(request, python))}",
        request.target.with_numpy(python),
    )
    wants = (WantWheel(allowed, target, python, "oldest"), WantWheel(allowed, target, python))
    return tuple({each.key: (each,) for each in map(inputs.fetch, wants)}.values())


def _numpy_requirements(request: Request) -> tuple[str, ...]:
    """The same lines for every wheel of the release, as some resolvers read only one."""
    pythons = sorted(request.recipe.pythons, key=Version)
    groups = groupby(pythons, lambda python: numpy_range(_numpy(request, python)))
    starts = [(allowed, next(group)) for allowed, group in groups]
    lines = []
    for index, (allowed, first) in enumerate(starts):
        bounds = [f'python_version >= "{first}"'] if index else []
        bounds += [f'python_version < "{later}"' for _, later in starts[index + 1 : index + 2]]
        lines.append(f"numpy{allowed}; {' and '.join(bounds)}".removesuffix("; "))
    return tuple(lines)


def _numpy(request: Request, python: str) -> Version:
    version = numpy_pin(request.recipe.build_requires, python, request.target.arch.name)
    assert version, "`mistakes` has seen to that"
    return version
