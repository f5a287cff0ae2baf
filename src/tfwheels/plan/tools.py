"""Plans the compilers and headers that a build is given, as Bazel repositories."""

from packaging.version import Version

from tfwheels.bazel import python as headers
from tfwheels.bazel import toolchain
from tfwheels.plan.inputs import Inputs, sysroot_spec
from tfwheels.plan.request import Request
from tfwheels.plan.steps import Assemble, Part, Toolchain, Unpack
from tfwheels.recipe.lock import WantWheel
from tfwheels.target import Target, python_tags


def toolchains(request: Request, inputs: Inputs) -> dict[str, Part]:
    targets = {toolchain.HOST: Target(request.host), toolchain.TARGET: request.target}
    return {name: _toolchain(request, inputs, name, each) for name, each in targets.items()}


def _toolchain(request: Request, inputs: Inputs, repository: str, target: Target) -> Part:
    arch, version = target.arch, request.entry.recipe.gcc
    specs = (f"gxx_impl_{arch.conda_subdir}={version}", sysroot_spec(target))
    gcc = inputs.install(f"GCC {version} for {arch.name}", request.host, *specs)
    build_file = toolchain.build_file(arch, repository)
    return Part(Toolchain(title=f"prepare @{repository}", gcc=gcc, build_file=build_file))


def python_headers(request: Request, inputs: Inputs, python: str, *, borrowed: bool) -> Part:
    """`borrowed` takes them from the build machine's Python, where the target has none."""
    installed = inputs.python(python, request.host if borrowed else request.target.arch)
    interpreter, abi = python_tags(python)
    folder = f"include/python{python}{abi.removeprefix(interpreter)}"
    step = Assemble(
        title=f"prepare headers of Python {python}",
        copies=(("include", Part(installed, folder)),),
        texts={"WORKSPACE": "", **headers.PYTHON_FILES},
    )
    return Part(step)


def numpy_headers(request: Request, inputs: Inputs, python: str, version: Version) -> Part:
    wheel = inputs.fetch(WantWheel(f"numpy=={version}", request.target, python))
    folder = headers.numpy_include(version)
    unpacked = Unpack(title=f"unpack {wheel.file.filename}", archive=wheel, only=(folder,))
    step = Assemble(
        title=f"prepare headers of NumPy {version} for Python {python}",
        copies=(("include", Part(unpacked, folder)),),
        texts={"WORKSPACE": "", **headers.NUMPY_FILES},
    )
    return Part(step)
