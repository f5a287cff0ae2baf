"""A Python to run wheels on, natively or under QEMU, with nothing else installed."""

import platform
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.executor import Command, Result
from tfwheels.machine import Machine
from tfwheels.steps.board import Board
from tfwheels.steps.commands import Commands, Environment, Log, succeeded
from tfwheels.steps.install import Install
from tfwheels.steps.results import Results
from tfwheels.steps.shell import Python
from tfwheels.store.mirrors import Mirrors
from tfwheels.store.uv import uv_pip
from tfwheels.target import Arch, Target

NEWEST_GLIBC = "2.40"  # That uv has a name for.

_UNREACHABLE = re.compile(
    r"Failed to fetch|error sending request|could not be queried|No space left"
)


class NotInstallable(Error):
    """The wheel is at fault, and not the network or this machine."""


def this_system(arch: Arch) -> Target:
    return Target(arch, min(platform.libc_ver()[1], NEWEST_GLIBC, key=Version))


def qemu(arch: Arch) -> str:
    for name in (f"qemu-{arch.qemu}-static", f"qemu-{arch.qemu}"):
        if found := shutil.which(name):
            return found
    raise Error(
        f"qemu-{arch.qemu} is not installed; tests run under it, on the oldest CPU promised.",
        "Run ./bootstrap in a checkout, or install your system's qemu-user-static package.",
    )


@dataclass(frozen=True)
class Runtime:
    """With a `sysroot` it runs under QEMU, on the target's oldest CPU.

    So it does in a `container` too, if the target names a CPU. On a `board` it is that
    machine's own Python.
    """

    target: Target
    python: Python
    sysroot: Install | None = None
    container: Environment | None = None
    board: Board | None = field(default=None, compare=False)

    @property
    def machine(self) -> Machine:
        return self.board.machine if self.board else Machine.here()

    @property
    def emulated_cpu(self) -> str | None:
        wanted = self.sysroot or (self.container and self.target.cpu)
        return self.target.emulated_cpu if wanted else None


@dataclass(frozen=True)
class Sandbox:
    """A runtime at work in a folder of its own."""

    runtime: Runtime
    folder: Path
    results: Results
    commands: Commands

    @property
    def site(self) -> Path:
        return self.folder / "site-packages"  # Elsewhere, TensorFlow leaves some kernels unloaded.

    def install(
        self,
        what: str,
        arguments: Sequence[Path | str],
        links: Sequence[Path],
        mirrors: Mirrors | None,
    ) -> None:
        """From binaries only: those in the folders `links` and, given `mirrors`, on the indexes."""
        runtime, site, target = self.runtime, self.site, self.runtime.target
        options = [it.absolute().as_uri() if isinstance(it, Path) else it for it in arguments]
        if packages := self._system_packages():
            site.mkdir(parents=True, exist_ok=True)
            (site / "debian.pth").write_text(f"{packages}\n")
            (site / "supplied.txt").write_text("numpy\n")
            options.append(f"--excludes={site / 'supplied.txt'}")
        is_elsewhere = runtime.sysroot or runtime.container or runtime.board
        system = target if is_elsewhere else this_system(target.arch)
        install = ["install", f"--target={site}", *options]
        result = self.commands.attempt(
            uv_pip(install, system, runtime.python.version, mirrors, links)
        )
        try:
            succeeded(
                result,
                f"{what} does not install from binaries alone",
                "Supply a wheel of the missing requirement: as a Dependency, or in the wheelhouse.",
            )
        except Error as error:
            if _UNREACHABLE.search(result.output):
                raise
            raise NotInstallable(error.message, error.remedy) from error

    def python(self, *arguments: str | Path, on_line: Log = lambda _: None) -> Result:
        """Run the interpreter, isolated and with no site."""
        python, board = self.runtime.python, self.runtime.board
        interpreter = board.python(python.version) if board else [python.interpreter(self.results)]
        return self.execute(*interpreter, "-I", "-S", *arguments, on_line=on_line)

    def execute(self, *argv: str | Path, on_line: Log = lambda _: None) -> Result:
        if board := self.runtime.board:
            there = replace(self.commands, executor=board.ssh)
            return board.run(argv, self.folder, self.site, lambda it: there.attempt(it, on_line))
        container = self.runtime.container
        commands = self.commands.within(container) if container else self.commands
        return commands.attempt(self.command(*argv), on_line)

    def _system_packages(self) -> Path | str | None:
        """The folder with the distribution's NumPy, where PyPI has none."""
        runtime = self.runtime
        if runtime.target.arch.has_numpy:
            return None
        if runtime.board:
            return runtime.board.numpy_folder(runtime.python.version)
        root = runtime.sysroot
        return self.results.path(root) / "usr/lib/python3/dist-packages" if root else None

    def command(self, *argv: str | Path) -> Command:
        runtime, folder = self.runtime, self.folder
        env = {"HOME": str(folder), "LC_ALL": "C.UTF-8"}
        arch, install, cpu = runtime.target.arch, runtime.python.install, runtime.emulated_cpu
        libraries = [self.results.path(install) / "lib"] if install else []
        if not cpu:
            env |= {"LD_LIBRARY_PATH": str(libraries[0])} if libraries else {}
            return Command(argv, env, folder)
        if not runtime.sysroot:  # The container sees the folder, and has no QEMU of its own.
            return Command([shutil.copy(qemu(arch), folder), "-cpu", cpu, *argv], env, folder)
        # Naming the sysroot's libraries keeps out this machine's glibc, where it is of that kind.
        sysroot = self.results.path(runtime.sysroot)
        if arch.has_numpy:
            sysroot = sysroot / arch.triple / "sysroot"
            libraries = [sysroot / "lib64", *libraries]
        else:
            (own,) = sysroot.glob("usr/lib/*-linux-gnu*")
            libraries = [*sysroot.glob(f"for-{cpu}"), own, own / "blas", own / "lapack"]
        setting = f"LD_LIBRARY_PATH={':'.join(map(str, libraries))}"
        return Command([qemu(arch), "-cpu", cpu, "-L", sysroot, "-E", setting, *argv], env, folder)
