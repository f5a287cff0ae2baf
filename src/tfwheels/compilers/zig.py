"""Clang, libc++ and an old glibc's interface from Zig's wheel, for every architecture.

`zig cc` rejects the -march flags of XNNPACK and wants a cache to write to. So it only compiles the
runtime libraries, once, and the build is given the plain Clang and LLD inside it.
"""

from dataclasses import dataclass

from tfwheels.compilers.compiler import PREFIX, TOOLS, CompilerLayout
from tfwheels.target import Arch

# The folder of a toolchain that holds the runtime libraries, and their order in a link.
RUNTIME = "runtime"
LIBRARIES = (
    *("libc++abi.a", "libc++.a", "libunwind.a"),
    *("libm.so.6", "libpthread.so.0", "libc.so.6", "libdl.so.2", "librt.so.1", "libld.so.2"),
    *("libc_nonshared.a", "libcompiler_rt.a"),
)


@dataclass(frozen=True)
class Zig:
    """The flags in this file are those that it passes to its Clang, as ZIG_VERBOSE_CC=1 shows."""

    version: str
    llvm: str
    serial: str  # What its libc++ calls algorithms that use no threads.


_ZIG_13 = Zig("0.13.0.post1", "18", "PSTL_CPU_BACKEND_SERIAL")
_ZIG_14 = Zig("0.14.1", "19", "PSTL_BACKEND_SERIAL")  # The first with a glibc for RISC-V.


@dataclass(frozen=True)
class ZigTarget:
    triple: str
    kernel: str  # As in the name of the folder of Linux's headers.
    glibc: str = "2.17"
    zig: Zig = _ZIG_13
    cpu: str = ""  # Where Zig's own baseline is later than ours.

    def __str__(self) -> str:
        """The words that follow `zig cc -target`."""
        return f"{self.triple}.{self.glibc}" + f" -mcpu={self.cpu}" * bool(self.cpu)


TARGETS = {
    "aarch64": ZigTarget("aarch64-linux-gnu", "aarch64"),
    "armv6l": ZigTarget("arm-linux-gnueabihf", "arm", cpu="arm1176jzf_s"),
    "armv7l": ZigTarget("arm-linux-gnueabihf", "arm"),
    # Upstream's glibc gained POWER in 2.19, with its symbols at 2.17 for the sake of RHEL 7.
    "ppc64le": ZigTarget("powerpc64le-linux-gnu", "powerpc", "2.19"),
    "riscv64": ZigTarget("riscv64-linux-gnu", "riscv", "2.31", _ZIG_14),
    "x86_64": ZigTarget("x86_64-linux-gnu", "x86"),
}

_LIBCXX = (
    "-D_LIBCPP_ABI_NAMESPACE=__1",
    "-D_LIBCPP_ABI_VERSION=1",
    "-D_LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS",
    "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "-D_LIBCPP_HAS_NO_VENDOR_AVAILABILITY_ANNOTATIONS",
    "-D_LIBCPP_{serial}",
    "-D_LIBCXXABI_DISABLE_VISIBILITY_ANNOTATIONS",
)


def compiler(arch: Arch) -> CompilerLayout:
    target, glibc = TARGETS[arch.name], arch.oldest_glibc.replace("2.", "-D__GLIBC_MINOR__=")
    # Zig's stat() gives 32-bit Arm's glibc a version that it refuses, but stat64() works.
    files = ["-D_FILE_OFFSET_BITS=64"] * (target.kernel == "arm")
    macros = (each.format(serial=target.zig.serial) for each in _LIBCXX)
    libc = (target.triple, "generic-glibc", f"{target.kernel}-linux-any", "any-linux-any")
    c = [f"{PREFIX}/lib/include", *(f"{PREFIX}/lib/libc/include/{each}" for each in libc)]
    cxx = [f"{PREFIX}/lib/{each}/include" for each in ("libcxx", "libcxxabi")]
    driver = f"clang --no-default-config --target={target.triple}"
    commands = {"gcc": driver, "ar": "ar", "ld": "ld.lld"}
    scripts = {
        f"bin/{tool}": f'#!/bin/sh\nexec "${{0%/*}}/../{PREFIX}/zig" {command} "$@"\n'
        for tool, command in commands.items()
    }
    # BUILD files ask for these by -l. Every link has the real ones already.
    aliases = {f"lib/lib{name}.so": "/* empty */\n" for name in ("dl", "m", "pthread", "rt")}
    return CompilerLayout(
        name="clang",
        tools={tool: f"bin/{tool}" if tool in commands else "/bin/false" for tool in TOOLS},
        programs=(f"{PREFIX}/zig", "bin/*"),
        headers=tuple(f"{folder}/**" for folder in (*c, *cxx)),
        libraries=(f"{RUNTIME}/*", "lib/*"),
        compile_flags=("-nostdinc", glibc, *files, *(f"-isystem%/{each}" for each in c)),
        cxx_flags=(*macros, *(f"-isystem%/{each}" for each in cxx)),
        link_flags=(
            *("-nostdlib", "--ld-path=%/bin/ld", "-Wl,--as-needed", "-L%/lib"),
            "-Wl,--undefined-version",  # TensorFlow's version scripts name Python 2's entry points.
            *(f"%/{RUNTIME}/{name}" for name in LIBRARIES),
        ),
        texts=scripts | aliases,
    )
