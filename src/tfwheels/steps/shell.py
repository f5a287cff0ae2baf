"""What a build's commands find on their PATH: tools, a compiler and a Python."""

import shutil
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfwheels.executor import Volume
from tfwheels.files import remove
from tfwheels.steps.base import Part, Step
from tfwheels.steps.commands import Commands, Environment
from tfwheels.steps.cross_compiler import CrossCompiler, mounts
from tfwheels.steps.install import Install, InstallWheels
from tfwheels.steps.results import Results
from tfwheels.target import python_tags


def image_python(version: str) -> Path:
    return Path("/opt/python", "-".join(python_tags(version)), "bin/python")


@dataclass(frozen=True)
class Python:
    """A locked interpreter or, with no `install`, the image's own; and the packages it sees."""

    version: str
    install: Install | None
    packages: InstallWheels | None = None

    def interpreter(self, results: Results) -> Path:
        if not self.install:
            return image_python(self.version)
        prefix = results.path(self.install) / ("" if self.install.subdir else "usr")
        return prefix / f"bin/python{self.version}"

    def make_venv(self, venv: Path, results: Results) -> None:
        """`venv/bin/python` and `venv/site` are the same paths for every Python.

        The packages are imported from their place in the store, so that what is copied from them,
        such as NumPy's headers, changes its path when it changes.
        """
        remove(venv)
        base = self.interpreter(results)
        own = venv / f"lib/python{self.version}/site-packages"
        own.mkdir(parents=True)
        (venv / "pyvenv.cfg").write_text(
            f"home = {base.parent}\ninclude-system-site-packages = false\n"
        )
        (venv / "bin").mkdir()
        for name in ("python", "python3"):
            (venv / "bin" / name).symlink_to(base)
        site = results.path(self.packages) if self.packages else own
        (venv / "site").symlink_to(site)
        if self.packages:
            (own / "tfwheels.pth").write_text(f"import site; site.addsitedir({str(site)!a})\n")


@dataclass(frozen=True)
class Shell:
    environment: Environment
    tools: tuple[Step, ...] = ()
    python: Python | None = None
    cross: CrossCompiler | None = None
    libraries: Part | None = None  # A folder for LD_LIBRARY_PATH.

    def enter(
        self,
        commands: Commands,
        results: Results,
        *locks: int,
        network: bool = False,
        volumes: Sequence[Volume] = (),
    ) -> Commands:
        native = mounts(results.path(self.cross.debian)) if self.cross else {}
        every = [*(Volume(source, inside) for inside, source in native.items()), *volumes]
        return commands.within(self.environment, *locks, network=network, volumes=every)

    def prepare(self, venv: Path, results: Results) -> list[Path]:
        """Lay out its Python at `venv`, and return the front of its PATH."""
        path = [results.path(tool) / "bin" for tool in (*self.tools, self.cross) if tool]
        if not self.python:
            return path
        self.python.make_venv(venv, results)
        if not self.environment.image:  # The machine's compiler, and the patchelf that we install.
            ours = sysconfig.get_path("scripts")
            found = [shutil.which("gcc"), shutil.which("patchelf", path=ours)]
            path += [Path(program).parent for program in found if program]
        return [venv / "bin", *path]
