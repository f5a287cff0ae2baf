"""A real machine that tests and benchmarks run on, over ssh."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from tfwheels import payload
from tfwheels.errors import Error
from tfwheels.executor import Command, Result
from tfwheels.executor.ssh import Ssh
from tfwheels.machine import Machine
from tfwheels.target.probe import MACHINE, Probe

_NUMPY = "import numpy; print(numpy.__path__[0].rpartition('/')[0])"


class Board:
    def __init__(self, ssh: Ssh) -> None:
        self.ssh = ssh
        self._probes: dict[str, Probe] = {}
        self._sent: set[Path] = set()

    @property
    def name(self) -> str:
        """Without the login, since receipts are published."""
        return re.sub(r"^ssh://|.*@", "", self.ssh.destination)

    @property
    def machine(self) -> Machine:
        it = self.probe("3")
        return Machine(it.arch, it.cpu.model, it.cpu.cores, it.memory, it.system)

    def python(self, version: str) -> list[str]:
        """The command for that version if it is on the PATH, and otherwise for python3."""
        return ["sh", "-c", 'exec "$(command -v "$0" || echo python3)" "$@"', f"python{version}"]

    def probe(self, version: str) -> Probe:
        if version not in self._probes:
            remedy = "Install Python 3 there, on the PATH that `ssh HOST command` gets."
            script = (payload.FOLDER / "probe.py").read_text()
            self._probes[version] = MACHINE.loads(self._ask(version, script, remedy), self.name)
        return self._probes[version]

    def numpy_folder(self, version: str) -> str:
        remedy = "PyPI has no NumPy for it. Install its own, as with `apt install python3-numpy`."
        return self._ask(version, _NUMPY, remedy).strip()

    def run(
        self,
        argv: Sequence[str | Path],
        folder: Path,
        site: Path,
        execute: Callable[[Command], Result],
    ) -> Result:
        """`folder` is copied there and back. `site`, within it, and other files go only once."""
        named = {each for each in argv if isinstance(each, Path) and each.is_file()}
        lasting = {site, *(each for each in named if not each.is_relative_to(folder))}
        self.ssh.send({*folder.iterdir(), *lasting} - self._sent)
        self._sent |= lasting
        result = execute(Command(argv, {"LC_ALL": "C.UTF-8"}, folder))
        self.ssh.take(folder, leave=site.name)
        return result

    def _ask(self, version: str, script: str, remedy: str) -> str:
        try:
            return self.ssh.read(*self.python(version), "-B", "-c", script).decode()
        except Error as error:
            raise Error(error.message.replace("sh", "Python", 1), remedy) from error
