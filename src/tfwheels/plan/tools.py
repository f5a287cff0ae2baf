"""Plans what a build is given to work with: Bazel, a shell and compilers."""

from tfwheels.bazel import toolchain, versions, zig
from tfwheels.plan.inputs import Inputs, sysroot_spec
from tfwheels.plan.request import Request
from tfwheels.plan.step import Step
from tfwheels.plan.steps import (
    Bazel,
    Bootstrap,
    InstallCompiler,
    Part,
    Program,
    Python,
    Runtime,
    Shell,
    Site,
    Toolchain,
    UnpackTool,
    ZigRuntime,
)
from tfwheels.recipe.lock import WantConda, WantFile, WantWheel
from tfwheels.target import Target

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
    """What we compile for a known CPU is tested on it. The rest, where it was built."""
    target = request.target
    if request.product.self_contained:
        return inputs.runtime(python, target, emulated=bool(target.emulated_cpu))
    if (place := request.target_place).image:
        return Runtime(target, Python(python, None), place=place)
    return inputs.runtime(python, target, emulated=bool(target.cpu and target.cpu.qemu))


def toolchains(request: Request, inputs: Inputs) -> dict[str, Part]:
    """Those that we supply. The others are the image's, or the machine's."""
    targets = {}
    if request.product.self_contained:
        targets[toolchain.HOST] = Target(request.place.arch)
    if request.product.self_contained or request.crosses:
        targets[toolchain.TARGET] = request.target
    return {name: _toolchain(request, inputs, name, each) for name, each in targets.items()}


def _toolchain(request: Request, inputs: Inputs, repository: str, target: Target) -> Part:
    arch, place = target.arch, request.place
    folders: dict[str, Step]
    if repository == toolchain.TARGET and (wanted := zig.TARGETS.get(arch.name)):
        wheel = inputs.fetch(WantWheel(zig.REQUIREMENT, Target(place.arch), "3.11"))
        unpacked = UnpackTool(title=f"unpack {wheel.file.filename}", archive=wheel)
        libraries = ZigRuntime(
            title=f"compile libc++ for {arch.name}",
            zig=unpacked,
            target=f"{wanted.triple}.{wanted.glibc}",
            libraries=zig.LIBRARIES,
            place=place,
        )
        compiler = zig.compiler(wanted)
        folders = {toolchain.PREFIX: unpacked, zig.RUNTIME: libraries}
    else:
        version = request.recipe.gcc
        specs = (f"gxx_impl_{arch.conda_subdir}={version}", sysroot_spec(target))
        gcc = InstallCompiler(
            title=f"install GCC {version} for {arch.name}",
            subdir=place.arch.conda_subdir,
            packages=inputs.fetch_all(WantConda(place.arch.conda_subdir, specs)),
        )
        compiler, folders = toolchain.gcc(arch), {toolchain.PREFIX: gcc}
    texts = toolchain.files(compiler, arch, repository)
    return Part(Toolchain(title=f"prepare @{repository}", folders=folders, texts=texts))
