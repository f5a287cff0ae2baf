"""Bazel itself: conda-forge's, an official binary, or one compiled from its dist archive."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tfwheels.bazel.configure import LINKING
from tfwheels.bazel.versions import known
from tfwheels.executor import Command
from tfwheels.steps.base import Stage, Step
from tfwheels.steps.context import Context
from tfwheels.steps.fetch import Fetch
from tfwheels.steps.install import Install
from tfwheels.steps.results import Results
from tfwheels.steps.shell import Shell
from tfwheels.store import archives


class InstallBazel(Step):
    area = "tools"

    binary: Fetch

    def run(self, context: Context) -> None:
        _install(context.results.path(self.binary), context.out)


class Bootstrap(Step):
    area = "tools"

    dist: Fetch
    jdk: Install
    shell: Shell
    flag: str

    def run(self, context: Context) -> None:
        results = context.results
        jdk = results.path(self.jdk)
        with results.scratch() as folder:
            archives.unpack(results.path(self.dist), folder / "dist", strip=0)
            path = [*self.shell.prepare(folder / "python", results), jdk / "bin"]
            env = {"HOME": str(folder), "USER": "tfwheels", "JAVA_HOME": _java_home(jdk)}
            env |= {"EXTRA_BAZEL_ARGS": self.flag, **LINKING}
            self.shell.enter(context.commands, results).run(
                Command(["bash", "compile.sh"], env, folder / "dist", path),
                "Bazel could not be compiled",
                "Name a release that has an official binary under `substitutes` in the recipe.",
            )
            _install(folder / "dist/output/bazel", context.out)


@dataclass(frozen=True)
class BazelTool:
    version: str
    program: Install | InstallBazel | Bootstrap
    jdk: Install | None  # None for a binary that carries its own.

    def startup(self, shell: Shell, home: Path, results: Results) -> list[str]:
        """The program, and its options that come before a verb."""
        prefix = results.path(self.program)
        program, root = prefix / "bin/bazel", home / "install"
        if isinstance(self.program, Install):  # Its process-wrapper works only from this root.
            program, root = prefix / "bin/bazel-real", prefix / "share/bazel"
        return [
            str(program),
            f"--output_user_root={root}",
            f"--output_base={home / 'bazel'}",
            *known(self.version, "--nosystem_rc", "--nohome_rc"),
            # This is all that Bazel goes by to know its own machine, and so the target.
            *([f"--host_jvm_args=-Dos.arch={shell.environment.arch.name}"] if shell.cross else []),
        ]

    def env(self, home: Path, results: Results) -> dict[str, str]:
        java = {"JAVA_HOME": _java_home(results.path(self.jdk))} if self.jdk else {}
        return {"HOME": str(home), "USER": "tfwheels", "LC_ALL": "C.UTF-8", **java}


class StartBazel(Step):
    """Shows that this Bazel runs in this container."""

    area = None
    stage = Stage.TRY_TOOL

    bazel: BazelTool
    shell: Shell

    def run(self, context: Context) -> None:
        results = context.results
        with results.scratch() as home:
            (home / "WORKSPACE").touch()
            argv = [*self.bazel.startup(self.shell, home, results), "--batch", "version"]
            self.shell.enter(context.commands, results).run(
                Command(argv, self.bazel.env(home, results), home),
                f"Bazel does not start in {self.shell.environment.image}",
                "Under QEMU, Bazel before 5.2 needs QEMU 7.2 or later; --mode cross runs it "
                "natively. Otherwise, name an image with a later glibc.",
            )


def _install(binary: Path, prefix: Path) -> None:
    (prefix / "bin").mkdir()
    shutil.copyfile(binary, prefix / "bin/bazel").chmod(0o755)


def _java_home(prefix: Path) -> str:
    """conda-forge's JDK 8 fills the environment itself; later ones have a folder in it."""
    return str(prefix / "lib/jvm" if (prefix / "lib/jvm").is_dir() else prefix)
