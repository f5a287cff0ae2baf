"""The compilers that we bring, each in a folder with its build tool's description of it."""

import os
import shutil
from collections.abc import Mapping

from tfwheels.executor import Command
from tfwheels.steps.assemble import write_texts
from tfwheels.steps.base import Part, Step
from tfwheels.steps.commands import Environment
from tfwheels.steps.context import Context
from tfwheels.steps.fetch import Unpack


class Toolchain(Step):
    area = "tools"

    folders: Mapping[str, Step]
    texts: Mapping[str, str]

    def run(self, context: Context) -> None:
        out = context.out
        write_texts(out, self.texts)
        for script in out.glob("bin/*"):
            script.chmod(0o755)
        for name, folder in self.folders.items():
            (out / name).symlink_to(os.path.relpath(context.results.path(folder), out))


class CxxLibrary(Step):
    """A GCC's C++ library, fit to link for a manylinux tag, and any library of OpenMP."""

    area = "tools"

    prefix: Part
    triple: str
    platform: str
    openmp: tuple[Part, ...] = ()  # The shared library, then its headers.

    def run(self, context: Context) -> None:
        from tfwheels.compilers import cxx_library
        from tfwheels.wheel.platforms import Platform, policy_of

        platform = Platform.parse(self.platform)
        policy = policy_of(platform) if platform else None
        assert policy

        def allows(version: str) -> bool:
            family, _, number = version.partition("_")
            return policy.allows_version(family, number)

        cxx_library.lay_out(context.results.path(self.prefix), self.triple, allows, context.out)
        if self.openmp:
            cxx_library.add_openmp(*map(context.results.path, self.openmp), out=context.out)


class ZigRuntime(Step):
    """libc++ and the stubs of glibc. Linking anything has Zig compile them into its cache."""

    area = "tools"
    revision = 2

    zig: Unpack
    target: str
    libraries: tuple[str, ...]
    environment: Environment

    def run(self, context: Context) -> None:
        from tfwheels.compilers.builtins import remove_duplicates_of

        out = context.out
        zig = context.results.path(self.zig)
        env = {f"ZIG_{each}_CACHE_DIR": "cache" for each in ("GLOBAL", "LOCAL")}
        link = ["c++", "-target", *self.target.split(), "-O2", "-s", "-shared", "empty.cc"]
        with context.results.scratch() as folder:
            (folder / "empty.cc").touch()
            # From a relative path, the libraries' own file names do not tell where the cache is.
            (folder / "lib").symlink_to(zig / "lib")
            context.commands.within(self.environment).run(
                Command([zig / "zig", *link], env | {"ZIG_LIB_DIR": "lib"}, folder),
                "Zig could not compile its libraries",
                "Its own words are in the log.",
            )
            for name in self.libraries:
                (library,) = folder.glob(f"cache/o/*/{name}")
                shutil.copy(library, out)
        remove_duplicates_of((out / "libc.so.6", out / "libm.so.6"), out / "libcompiler_rt.a")
