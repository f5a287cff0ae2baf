"""conda-forge's GCC as a Bazel toolchain.

Every path is relative to Bazel's execution root and every file is a declared input, so an
action's key does not depend on where the cache is, and does change when the compiler does.
Python's headers are kept out: that is why another Python recompiles so little.
"""

from tfwheels.target import Arch

HOST = "tfwheels_host_cc"
TARGET = "tfwheels_target_cc"

# The folder of the repository that holds the conda environment.
PREFIX = "cc"

_TOOLS = ("ar", "cpp", "dwp", "gcc", "gcov", "ld", "llvm-cov", "nm", "objcopy", "objdump", "strip")


def build_file(arch: Arch, repository: str) -> str:
    triple = arch.triple
    tools = {tool: f"{PREFIX}/bin/{triple}-{tool}" for tool in _TOOLS}
    gcc = f"{PREFIX}/lib/gcc/{triple}/*"
    sysroot = f"{PREFIX}/{triple}/sysroot"
    return f"""\
load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

package(default_visibility = ["//visibility:public"])

platform(
    name = "platform",
    constraint_values = ["@platforms//os:linux", "@platforms//cpu:{arch.bazel_constraint}"],
)

filegroup(name = "programs", srcs = glob([
    "{PREFIX}/bin/{triple}-*",
    "{PREFIX}/{triple}/bin/*",
    "{PREFIX}/libexec/gcc/{triple}/*/*",
    "{PREFIX}/lib/lib*.so*",
    "{gcc}/specs",
]))

filegroup(name = "compiler", srcs = [":programs"] + glob([
    "{gcc}/include/**",
    "{gcc}/include-fixed/**",
    "{sysroot}/usr/include/**",
]))

filegroup(name = "linker", srcs = [":programs"] + glob([
    "{gcc}/*",
    "{PREFIX}/{triple}/lib/*",
    "{sysroot}/lib*/*",
    "{sysroot}/usr/lib*/*",
]))

filegroup(name = "all", srcs = [":compiler", ":linker"])

cc_toolchain_suite(name = "toolchain", toolchains = {{"{arch.bazel_cpu}": ":gcc"}})

cc_toolchain(
    name = "gcc",
    toolchain_config = ":config",
    all_files = ":all",
    ar_files = ":programs",
    as_files = ":compiler",
    compiler_files = ":compiler",
    dwp_files = ":programs",
    linker_files = ":linker",
    objcopy_files = ":programs",
    strip_files = ":programs",
    supports_param_files = True,
)

cc_toolchain_config(
    name = "config",
    toolchain_identifier = "{triple}",
    cpu = "{arch.bazel_cpu}",
    compiler = "gcc",
    host_system_name = "local",
    target_system_name = "{triple}",
    target_libc = "glibc",
    abi_version = "gcc",
    abi_libc_version = "glibc",
    builtin_sysroot = "external/{repository}/{sysroot}",
    tool_paths = {tools!r},
    compile_flags = ["-fstack-protector"],
    opt_compile_flags = ["-g0", "-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
    unfiltered_compile_flags = [
        "-no-canonical-prefixes",
        "-fno-canonical-system-headers",
        "-Wno-builtin-macro-redefined",
        '-D__DATE__="redacted"',
        '-D__TIME__="redacted"',
        '-D__TIMESTAMP__="redacted"',
    ],
    link_flags = [
        "-no-canonical-prefixes",
        "-static-libgcc",
        "-Wl,-z,relro,-z,now",
        "-Wl,-z,max-page-size={arch.page_size}",
    ],
    opt_link_flags = ["-Wl,--gc-sections"],
    # The shared libstdc++ of this GCC is far newer than any that manylinux allows.
    link_libs = ["-l:libstdc++.a", "-lm", "-lpthread", "-ldl", "-lrt"],
)
"""


def flags(target: Arch) -> tuple[str, ...]:
    """Select both toolchains. The machine's own compiler, if it has one, is never looked for."""
    return (
        "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1",
        f"--host_crosstool_top=@{HOST}//:toolchain",
        f"--crosstool_top=@{TARGET}//:toolchain",
        f"--cpu={target.bazel_cpu}",
        f"--platforms=@{TARGET}//:platform",  # ruy selects on constraints, not on --cpu.
    )
