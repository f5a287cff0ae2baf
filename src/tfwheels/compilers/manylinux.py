"""GCC or Clang, set up to compile for a manylinux system with a C++ library that is newer than it.

This is how upstream builds its wheels. The toolchain has three folders: the compiler's programs,
the glibc of the oldest system that the wheel serves, and the C++ library (see cxx_library.py).
Nothing is taken from the machine that it runs on, so a farm's workers need only a shell.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from tfwheels.compilers.compiler import PREFIX, TOOLS, CompilerLayout
from tfwheels.target import Arch

SYSROOT, CXX_LIBRARY = "glibc", "cxx"

_BINUTILS = ("ar", "as", "dwp", "ld", "ld.bfd", "ld.gold", "nm", "objcopy", "objdump", "strip")
_LOADERS = {"aarch64": "ld-linux-aarch64.so.1", "x86_64": "ld-linux-x86-64.so.2"}
BUILDERS = tuple(_LOADERS)  # The machines that these compilers run on.

# What Bazel gives to a compiler that it finds by itself, and TensorFlow's tree counts on.
_HARDENING = ("-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=1", "-fno-omit-frame-pointer")


@dataclass(frozen=True)
class Programs:
    """A compiler as it was installed. Paths are in its folder, and may be globs."""

    family: str
    commands: Mapping[str, str]  # The shell command that starts each, where $cc is that folder.
    files: tuple[str, ...]
    headers: tuple[str, ...]  # The folders of its own headers, such as arm_neon.h.


def conda_gcc(arch: Arch) -> Programs:
    """It runs on any glibc, and finds its parts by relative paths."""
    triple = arch.triple
    commands = {name: f'"$cc/bin/{triple}-{name}"' for name in ("gcc", *_BINUTILS)}
    files = (f"bin/{triple}-*", f"libexec/gcc/{triple}/*/*", "lib/lib*.so*")
    return Programs("gcc", commands, (*files, f"lib/gcc/{triple}/*/specs"), ())


def debian_gcc(major: str, builder: Arch, arch: Arch) -> Programs:
    own = f"usr/lib/{'gcc' if builder == arch else 'gcc-cross'}/{arch.gnu_triple}/{major}"
    paths = {name: f"{own}/{name}" for name in ("cc1", "cc1plus", "collect2")}
    paths["gcc"] = f"usr/bin/{arch.gnu_triple}-gcc-{major}"
    commands = {name: _loaded(builder, path) for name, path in (paths | _binutils(arch)).items()}
    files = (*paths.values(), *_binutils(arch).values(), _libraries(builder), f"{own}/*.spec")
    return Programs("gcc", commands, files, ())


def debian_clang(major: str, builder: Arch, arch: Arch) -> Programs:
    """Clang starts itself again by its own name, and LLD tells from its name how to behave."""
    llvm = f"usr/lib/llvm-{major}"
    paths = {"clang": f"{llvm}/bin/clang", "ld.lld": f"{llvm}/bin/lld"}
    commands = {name: _loaded(builder, path) for name, path in _binutils(arch).items()}
    commands |= {name: _loaded(builder, path, '--argv0 "$0"') for name, path in paths.items()}
    files = (*paths.values(), *_binutils(arch).values(), _libraries(builder))
    return Programs("clang", commands, files, (f"{llvm}/lib/clang/{major}/include",))


def _binutils(arch: Arch) -> dict[str, str]:
    return {name: f"usr/bin/{arch.gnu_triple}-{name}" for name in _BINUTILS}


def _libraries(builder: Arch) -> str:
    return f"usr/lib/{builder.gnu_triple}/*.so*"


def _loaded(builder: Arch, program: str, *options: str) -> str:
    """Debian's programs need a later glibc than an image has, so their own loader starts them."""
    folder = f"$cc/usr/lib/{builder.gnu_triple}"
    loader = f'"{folder}/{_LOADERS[builder.name]}" --library-path "{folder}"'
    return " ".join([loader, *options, f'"$cc/{program}"'])


def layout(programs: Programs, arch: Arch, cxx_abi: str) -> CompilerLayout:
    sysroot, library = f"{SYSROOT}/{arch.triple}/sysroot", f"{CXX_LIBRARY}/lib"
    own = [f"{PREFIX}/{each}" for each in programs.headers] or [f"{CXX_LIBRARY}/gcc"]
    # C is given the C++ library too, which it can bear, because nsync compiles C with `-x c++`.
    headers = [f"{CXX_LIBRARY}/{name}" for name in ("c++", "c++/backward", "extra")]
    headers += [*own, f"{sysroot}/usr/include"]
    always = ["-B%/bin/", f"--sysroot=%/{sysroot}"]
    if programs.family == "clang":
        always += [f"--target={arch.gnu_triple}", "-Qunused-arguments"]
        # Clang turns these on by itself only beside an installed GCC that has them.
        compiling = ["-moutline-atomics"] if arch.name == "aarch64" else []
        # TensorFlow's version scripts name symbols that some of its libraries lack.
        linking = ["-fuse-ld=lld", "--ld-path=%/bin/ld.lld", "-Wl,--undefined-version"]
    else:
        compiling = ["-fno-canonical-system-headers"]
        linking = ["-fuse-ld=gold", "-fno-use-linker-plugin"]
    searched = (library, f"{sysroot}/usr/lib64", f"{sysroot}/lib64")
    scripts = {
        f"bin/{name}": f'#!/bin/sh\ncc="${{0%/*}}/../{PREFIX}"\nexec {command} "$@"\n'
        for name, command in programs.commands.items()
    }
    tools = {name: f"bin/{name}" if name in _BINUTILS else "/bin/false" for name in TOOLS}
    return CompilerLayout(
        name=programs.family,
        tools=tools | {"gcc": f"bin/{programs.family}"},
        programs=("bin/*", *(f"{PREFIX}/{each}" for each in programs.files)),
        headers=tuple(f"{folder}/**" for folder in headers),
        libraries=tuple(f"{folder}/*" for folder in searched),
        compile_flags=(
            *(*always, *compiling, *_HARDENING, "-nostdinc"),
            f"-D_GLIBCXX_USE_CXX11_ABI={int(cxx_abi == 'new')}",
            *(f"-idirafter%/{folder}" for folder in headers),  # After those of TensorFlow's tree.
        ),
        cxx_flags=("-std=c++11",),  # From 2.1, the tree asks for a later one.
        link_flags=(
            *(*always, *linking, "-Wl,--no-as-needed"),
            *(f"-{option}%/{folder}" for folder in searched for option in "BL"),
            *("-lstdc++", "-lm"),
        ),
        features=("supports_start_end_lib",),
        texts=scripts,
    )
