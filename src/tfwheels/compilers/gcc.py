"""conda-forge's GCC, with its sysroot."""

from tfwheels.compilers.compiler import PREFIX, TOOLS, CompilerLayout
from tfwheels.target import Arch


def compiler(arch: Arch) -> CompilerLayout:
    triple = arch.triple
    own, sysroot = f"{PREFIX}/lib/gcc/{triple}/*", f"{PREFIX}/{triple}/sysroot"
    return CompilerLayout(
        name="gcc",
        tools={tool: f"{PREFIX}/bin/{triple}-{tool}" for tool in TOOLS},
        programs=(
            f"{PREFIX}/bin/{triple}-*",
            f"{PREFIX}/{triple}/bin/*",
            f"{PREFIX}/libexec/gcc/{triple}/*/*",
            f"{PREFIX}/lib/lib*.so*",
            f"{own}/specs",
        ),
        headers=(
            f"{own}/include/**",
            f"{own}/include-fixed/**",
            f"{PREFIX}/{triple}/include/**",
            f"{sysroot}/usr/include/**",
        ),
        libraries=(
            f"{own}/*",
            f"{PREFIX}/{triple}/lib*/*",
            f"{sysroot}/lib*/*",
            f"{sysroot}/usr/lib*/*",
        ),
        compile_flags=(f"--sysroot=%/{sysroot}", "-fno-canonical-system-headers"),
        # The shared libstdc++ of this GCC is far newer than any that manylinux allows.
        link_flags=(
            *(f"--sysroot=%/{sysroot}", "-static-libgcc", "-l:libstdc++.a"),
            *("-lm", "-lpthread", "-ldl", "-lrt"),
        ),
    )
