"""Plans what a build is given to work with: Bazel, a shell, compilers and headers."""

from packaging.version import Version

from tfwheels.bazel import python as headers
from tfwheels.bazel import toolchain, versions
from tfwheels.plan.inputs import Inputs, sysroot_spec
from tfwheels.plan.request import Request
from tfwheels.plan.steps import (
    Assemble,
    Bazel,
    Bootstrap,
    Part,
    Program,
    Python,
    Runtime,
    Shell,
    Site,
    Toolchain,
    Unpack,
)
from tfwheels.recipe.lock import WantFile, WantWheel
from tfwheels.target import Target, python_tags

NEWEST_GLIBC = "2.40"  # That uv has a name for.


def bazel(request: Request, inputs: Inputs) -> Bazel:
    """conda-forge's if the recipe says so, else an official binary, else a bootstrap."""
    wanted, arch = request.recipe.bazel, request.place.arch
    if wanted.conda:
        installed = inputs.install(f"Bazel {wanted.conda}", arch, f"bazel={wanted.conda}")
        return Bazel(wanted.conda, installed, jdk=installed)
    version = wanted.substitutes.get(arch.name, wanted.version)
    if binary := versions.binary(version, arch.name):
        file = inputs.fetch(WantFile(binary))
        return Bazel(
            version, Program(title=f"install Bazel {version}", name="bazel", file=file), None
        )
    java = versions.bootstrap_jdk(version)
    bootstrap = Bootstrap(
        title=f"bootstrap Bazel {version}",
        dist=inputs.fetch(WantFile(versions.dist_archive(version))),
        jdk=inputs.install(f"JDK {java}", arch, f"openjdk={java}"),
        shell=shell(request, inputs, request.recipe.pythons[-1]),
        flag=versions.bootstrap_flag(version),
    )
    return Bazel(version, bootstrap, bootstrap.jdk)


def shell(request: Request, inputs: Inputs, python: str, site: Site | None = None) -> Shell:
    place, names = request.place, request.recipe.tools
    if request.product.self_contained:
        return Shell(place, python=Python(python, None) if place.image else None)
    tools = (inputs.install(", ".join(names), place.arch, *names),) if names else ()
    install = None if place.image else inputs.python(python, place.arch)
    return Shell(place, tools, Python(python, install, site))


def runtime(request: Request, inputs: Inputs, python: str) -> Runtime:
    """What we compile for the baseline CPU is tested on it. The rest, where it was built."""
    if request.product.self_contained:
        return inputs.runtime(python, request.target, emulated=True)
    if request.place.image:
        return Runtime(request.target, Python(python, None), place=request.place)
    return inputs.runtime(python, request.target, emulated=False)


def toolchains(request: Request, inputs: Inputs) -> dict[str, Part]:
    targets = {toolchain.HOST: Target(request.place.arch), toolchain.TARGET: request.target}
    return {name: _toolchain(request, inputs, name, each) for name, each in targets.items()}


def _toolchain(request: Request, inputs: Inputs, repository: str, target: Target) -> Part:
    arch, version = target.arch, request.recipe.gcc
    specs = (f"gxx_impl_{arch.conda_subdir}={version}", sysroot_spec(target))
    gcc = inputs.install(f"GCC {version} for {arch.name}", request.place.arch, *specs)
    build_file = toolchain.build_file(arch, repository)
    return Part(Toolchain(title=f"prepare @{repository}", gcc=gcc, build_file=build_file))


def python_headers(request: Request, inputs: Inputs, python: str, *, borrowed: bool) -> Part:
    """`borrowed` takes them from the build machine's Python, where the target has none."""
    installed = inputs.python(python, request.place.arch if borrowed else request.target.arch)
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
