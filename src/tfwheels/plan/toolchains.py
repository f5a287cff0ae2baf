"""Plans the compilers that a build brings along: one for its own tools, and one for the target."""

from dataclasses import replace

from tfwheels.bazel import toolchain
from tfwheels.compilers import gcc, zig
from tfwheels.compilers.compiler import PREFIX, CompilerLayout
from tfwheels.plan.inputs import Inputs, sysroot_spec
from tfwheels.plan.request import Request
from tfwheels.recipe.lock import WantConda, WantWheel
from tfwheels.steps.base import Part, Step
from tfwheels.steps.fetch import UnpackTool
from tfwheels.steps.install import InstallCompiler
from tfwheels.steps.sbom import LIBSTDCXX, Component
from tfwheels.steps.toolchain import Toolchain, ZigRuntime
from tfwheels.target import Target

_GCC = "14.3"
_WITHOUT_GCC = ("armv6l", "armv7l", "ppc64le", "riscv64")  # conda-forge has no usable one.

Brought = tuple[CompilerLayout, dict[str, Step]]  # With the folders of its toolchain.


def repositories(request: Request, inputs: Inputs) -> dict[str, Part]:
    """For Bazel."""
    targets = {toolchain.HOST: Target(request.setup.builder), toolchain.TARGET: request.target}
    return {name: _repository(request, inputs, name, each) for name, each in targets.items()}


def name(request: Request) -> tuple[str, str | None]:
    """The target's compiler among those, and the ABI of its libstdc++."""
    if request.target.arch.name in _WITHOUT_GCC:
        return clang_name(request), None
    return f"gcc {(request.recipe.gcc or _GCC).partition('.')[0]}", "new"


def clang_name(request: Request) -> str:
    return f"clang {zig.TARGETS[request.target.arch.name].zig.llvm}"


def runtime(request: Request) -> Component:
    """The C++ library that those link into the wheel."""
    if request.target.arch.name in _WITHOUT_GCC:
        return llvm_runtimes(request)
    return replace(LIBSTDCXX, version=request.recipe.gcc or _GCC)


def llvm_runtimes(request: Request) -> Component:
    version = zig.TARGETS[request.target.arch.name].zig.llvm
    return Component("llvm-runtimes", version, licence="Apache-2.0 WITH LLVM-exception")


def clang(request: Request, inputs: Inputs) -> Brought:
    arch = request.target.arch
    requirement = f"ziglang=={zig.TARGETS[arch.name].zig.version}"
    wheel = inputs.fetch(WantWheel(requirement, Target(request.setup.builder), "3.11"))
    unpacked = UnpackTool(title=f"unpack {wheel.file.filename}", archive=wheel)
    libraries = ZigRuntime(
        title=f"compile libc++ for {arch.name}",
        zig=unpacked,
        target=str(zig.TARGETS[arch.name]),
        libraries=zig.LIBRARIES,
        environment=request.environment,
    )
    return zig.compiler(arch), {PREFIX: unpacked, zig.RUNTIME: libraries}


def _gcc(request: Request, inputs: Inputs, target: Target) -> Brought:
    arch, subdir = target.arch, request.setup.builder.conda_subdir
    version = request.recipe.gcc or _GCC
    specs = (f"gxx_impl_{arch.conda_subdir}={version}", sysroot_spec(target))
    installed = InstallCompiler(
        title=f"install GCC {version} for {arch.name}",
        subdir=subdir,
        packages=inputs.fetch_all(WantConda(subdir, specs)),
    )
    return gcc.compiler(arch), {PREFIX: installed}


def _repository(request: Request, inputs: Inputs, name: str, target: Target) -> Part:
    needs_clang = name == toolchain.TARGET and target.arch.name in _WITHOUT_GCC
    compiler, folders = clang(request, inputs) if needs_clang else _gcc(request, inputs, target)
    texts = toolchain.files(compiler, target.arch, name)
    return Part(Toolchain(title=f"prepare @{name}", folders=folders, texts=texts))
