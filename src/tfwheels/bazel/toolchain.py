"""A downloaded compiler as a Bazel toolchain, for every Bazel from 0.24 on.

Every path is relative to Bazel's execution root and every file is a declared input, so an
action's key does not depend on where the cache is, and does change when the compiler does.
Python's headers are kept out: that is why another Python recompiles so little.
"""

from tfwheels.compilers.compiler import COMPILE, CompilerLayout, link_options
from tfwheels.target import Arch

HOST = "tfwheels_host_cc"
TARGET = "tfwheels_target_cc"

_CONFIG = """\
load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "env_entry", "env_set", "feature", "flag_group", "flag_set", "tool_path")

CXX = ["c++-compile", "linkstamp-compile"]
COMPILE = CXX + ["assemble", "c-compile", "preprocess-assemble"]
LINK = ["c++-link-dynamic-library", "c++-link-executable", "c++-link-nodeps-dynamic-library"]
DEBUG = ["-O0", "-g", "-UNDEBUG", "-U_FORTIFY_SOURCE"]

# The compiler reads none of these. They name folders of the cache, and are part of an action's key.
VARIABLES = [env_entry(key = name, value = "/nonexistent") for name in ["LD_LIBRARY_PATH", "PYTHON_BIN_PATH", "PYTHON_LIB_PATH"]]
PINNED = env_set(actions = COMPILE + LINK, env_entries = VARIABLES + [env_entry(key = "PATH", value = "/bin:/usr/bin")])

def _always(name, *groups):
    sets = [flag_set(actions = on, flag_groups = [flag_group(flags = flags)]) for on, flags in groups if flags]
    return feature(name = name, enabled = True, flag_sets = sets)

def _config(ctx):
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = ctx.attr.cpu,
        target_cpu = ctx.attr.cpu,
        target_system_name = ctx.attr.cpu,
        host_system_name = "local",
        target_libc = "glibc",
        compiler = ctx.attr.compiler,
        abi_version = "gcc",
        abi_libc_version = "glibc",
        tool_paths = [tool_path(name = name, path = path) for name, path in ctx.attr.tools.items()],
        features = [
            _always("default_compile_flags", (CXX, ctx.attr.cxx_flags), (COMPILE, ctx.attr.compile_flags)),
            _always("default_link_flags", (LINK, ctx.attr.link_flags)),
            feature(name = "dbg", flag_sets = [flag_set(actions = COMPILE, flag_groups = [flag_group(flags = DEBUG)])]),
            feature(name = "pinned_environment", enabled = True, env_sets = [PINNED]),
        ] + [_always(name) for name in ctx.attr.supports],
    )

config = rule(
    implementation = _config,
    provides = [CcToolchainConfigInfo],
    attrs = {
        "cpu": attr.string(),
        "compiler": attr.string(),
        "tools": attr.string_dict(),
        "compile_flags": attr.string_list(),
        "cxx_flags": attr.string_list(),
        "link_flags": attr.string_list(),
        "supports": attr.string_list(),
    },
)
"""  # noqa: E501


def files(compiler: CompilerLayout, arch: Arch, repository: str) -> dict[str, str]:
    """The text of the repository's own files."""

    def placed(*flags: str) -> list[str]:
        return [flag.replace("%", f"external/{repository}") for flag in flags]

    build = f"""\
load(":config.bzl", "config")

package(default_visibility = ["//visibility:public"])

filegroup(name = "programs", srcs = glob({[*compiler.programs]}))
filegroup(name = "compiler", srcs = [":programs"] + glob({[*compiler.headers]}))
filegroup(name = "linker", srcs = [":programs"] + glob({[*compiler.libraries]}))
filegroup(name = "all", srcs = [":compiler", ":linker"])

cc_toolchain_suite(name = "toolchain", toolchains = {{"{arch.bazel_cpu}": ":tools"}})

cc_toolchain(
    name = "tools",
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

config(
    name = "config",
    cpu = "{arch.bazel_cpu}",
    compiler = "{compiler.name}",
    tools = {dict(compiler.tools)},
    compile_flags = {placed(*compiler.compile_flags, *arch.baseline_flags, *COMPILE)},
    cxx_flags = {placed(*compiler.cxx_flags)},
    link_flags = {placed(*compiler.link_flags, *link_options(arch))},
    supports = {["supports_pic", *compiler.features]},
)
"""
    # In a package of its own, as old releases of Bazel have no @platforms.
    platform = f"""\
platform(
    name = "platform",
    constraint_values = ["@platforms//os:linux", "@platforms//cpu:{arch.bazel_constraint}"],
)
"""
    texts = {"WORKSPACE": "", "BUILD": build, "config.bzl": _CONFIG, "platform/BUILD": platform}
    return {**texts, **compiler.texts}


def sole_flags() -> list[str]:
    """Select one toolchain for all, where the build's own tools are the target's programs too."""
    return [
        "--noincompatible_enable_cc_toolchain_resolution",
        *(f"--{each}crosstool_top=@{TARGET}//:toolchain" for each in ("", "host_")),
    ]


def flags(target: Arch) -> tuple[str, ...]:
    """Select our toolchains, for the target and for Bazel's own tools."""
    return (
        "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1",
        f"--host_crosstool_top=@{HOST}//:toolchain",
        f"--crosstool_top=@{TARGET}//:toolchain",
        f"--cpu={target.bazel_cpu}",
        f"--platforms=@{TARGET}//platform",  # ruy selects on constraints, not on --cpu.
    )
