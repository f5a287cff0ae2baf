"""Plans the compiler that a recipe of full TensorFlow names, from locked packages."""

from dataclasses import dataclass, replace

from tfwheels.bazel import toolchain
from tfwheels.compilers import manylinux
from tfwheels.compilers.compiler import PREFIX, CompilerLayout
from tfwheels.errors import Error
from tfwheels.plan.inputs import Inputs, sysroot_spec
from tfwheels.plan.request import Request
from tfwheels.recipe.lock import WantConda, WantDebs
from tfwheels.recipe.model import Compiler
from tfwheels.steps.base import Part
from tfwheels.steps.install import Install, InstallCompiler
from tfwheels.steps.toolchain import CxxLibrary, Toolchain
from tfwheels.target import Arch

# The Debian release that each compiler is taken from. GCC for x86_64 is conda-forge's.
_SUITES = {"gcc 9": "bullseye", "gcc 10": "bullseye", "clang 16": "bookworm"}
_SUITES |= dict.fromkeys(("clang 17", "clang 18", "clang 19"), "trixie")

# Clang is given GCC 10's C++ library, as it is upstream. A later one would need a later glibc.
_CLANGS_GCC = "10"


@dataclass(frozen=True)
class Locked:
    toolchain: Toolchain
    layout: CompilerLayout
    cxx_library: CxxLibrary
    gcc: str  # The major version of the GCC whose C++ library it has.

    @property
    def openmp(self) -> Part | None:
        """The folder of a library that what is compiled may need when it runs."""
        return Part(self.cxx_library, "openmp") if self.cxx_library.openmp else None


def plan(request: Request, inputs: Inputs, compiler: Compiler) -> Locked:
    target, builder = request.compiled_for, request.setup.builder
    arch, major = target.arch, compiler.major
    title = f"{compiler.title} for {arch.name}"
    installed: Install
    if compiler.family == "gcc" and arch.name == "x86_64":
        specs = (f"gxx_impl_linux-64={major}", "binutils_impl_linux-64=2.40", sysroot_spec(target))
        packages = inputs.fetch_all(WantConda(builder.conda_subdir, specs))
        installed = InstallCompiler(title=f"install {title}", subdir="linux-64", packages=packages)
        programs, gcc, library, triple = (
            manylinux.conda_gcc(arch),
            major,
            Part(installed),
            arch.triple,
        )
    else:
        installed = _debian(inputs, title, _programs(compiler, builder, arch))
        describe = manylinux.debian_gcc if compiler.family == "gcc" else manylinux.debian_clang
        programs, triple = describe(major, builder, arch), arch.gnu_triple
        gcc = major if compiler.family == "gcc" else _CLANGS_GCC
        names = (f"libstdc++-{gcc}-dev-{arch.debian_name}-cross",)
        want = WantDebs(_SUITES[f"gcc {gcc}"], "amd64", names)
        library = Part(_debian(inputs, f"libstdc++ {gcc} for {arch.name}", want), "usr")
    cxx_library = CxxLibrary(
        title=f"prepare libstdc++ {gcc} for {target.platform}",
        prefix=library,
        triple=triple,
        platform=target.platform,
    )
    if arch.name == "aarch64":  # The Compute Library is compiled with -fopenmp before 2.21.
        cxx_library = replace(cxx_library, openmp=_openmp(inputs, compiler, arch, library))
    glibc = inputs.install(f"glibc {target.glibc} ({arch.name})", arch, sysroot_spec(target))
    layout = manylinux.layout(programs, arch, compiler.cxx_abi)
    prepared = Toolchain(
        title=f"prepare {title}",
        folders={PREFIX: installed, manylinux.SYSROOT: glibc, manylinux.CXX_LIBRARY: cxx_library},
        texts=toolchain.files(layout, arch, toolchain.TARGET),
    )
    return Locked(prepared, layout, cxx_library, gcc)


def refusal(compiler: Compiler, arch: str) -> Error | None:
    if compiler.name in _SUITES or (compiler.family, arch) == ("gcc", "x86_64"):
        return None
    remedy = f"Choose from {', '.join(_SUITES)}, or name none, to use the image's own GCC."
    return Error(f"compilers: there is no {compiler.name} for {arch}.", remedy)


def _programs(compiler: Compiler, builder: Arch, arch: Arch) -> WantDebs:
    suite, major = _SUITES[compiler.name], compiler.major
    triple = arch.gnu_triple.replace("_", "-")
    if compiler.family == "clang":
        names = [f"clang-{major}", f"lld-{major}"]
    else:
        suffix = "" if builder == arch else f"-{triple}"
        names = [f"{each}-{major}{suffix}" for each in ("g++", "gcc", "cpp")]
    return WantDebs(suite, builder.debian_name, (*names, f"binutils-{triple}"))


def _openmp(inputs: Inputs, compiler: Compiler, arch: Arch, gccs: Part) -> tuple[Part, ...]:
    """The run-time library first, then its header if the compiler has none."""
    if compiler.family == "gcc":
        return (Part(gccs.step, f"{gccs.path}/{arch.gnu_triple}/lib/libgomp.so.1"),)
    want = WantDebs(
        "bullseye", arch.debian_name, ("libomp5-16", "libomp-16-dev"), with_libraries=False
    )
    llvm = _debian(inputs, f"OpenMP for {arch.name}", want)  # This build needs only glibc 2.17.
    paths = ["libomp.so.5", "clang/16/include/omp.h"]
    return tuple(Part(llvm, f"usr/lib/llvm-16/lib/{path}") for path in paths)


def _debian(inputs: Inputs, what: str, want: WantDebs) -> Install:
    return Install(title=f"install {what}", subdir=None, packages=inputs.fetch_all(want))
