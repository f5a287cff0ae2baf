"""Commands on another machine, in a folder that is gone afterwards.

One connection stays open, and the others share its login. Its shell removes the folder when its
input ends, which it does however we exit, and also when the network drops.
"""

import io
import shlex
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from tfwheels.errors import Error
from tfwheels.executor.base import Command, Result
from tfwheels.executor.host import Host

_MARK = "tfwheels-begins"  # A login script may print something first.
_OPTIONS = ("-T", "-oConnectTimeout=20", "-oServerAliveInterval=15", "-oRemoteCommand=none")
_SSH_FAILED = 255
_HOLD = (
    'd=$(mktemp -d "${TMPDIR:-/var/tmp}/tfwheels.XXXXXX") || exit; '
    """trap 'kill -9 $(cat "$d/pid") 2>/dev/null; rm -rf "$d"' EXIT; trap exit HUP PIPE TERM; """
    f'echo; echo "{_MARK}$d"; cat >/dev/null'
)


class Ssh:
    """A path of this machine has its copy at the same path under `root`."""

    def __init__(self, destination: str, socket: Path, root: str) -> None:
        self.destination, self._socket, self._root = destination, socket, root

    def there(self, path: Path) -> str:
        return f"{self._root}{path.absolute()}"

    def run(self, command: Command, on_line: Callable[[str], None] | None = None) -> Result:
        """Arguments that are Paths stand for their copies. The command's home is its folder."""
        folder = self.there(command.cwd) if command.cwd else self._root
        settings = [f"{name}={value}" for name, value in (command.env or {}).items()]
        argv = [self.there(each) if isinstance(each, Path) else each for each in command.argv]
        words = ["env", *settings, f"HOME={folder}", f"TMPDIR={self._root}", *argv]
        result = Host().run(Command(self._ssh(words, folder)), on_line)
        if result.status == _SSH_FAILED:
            self.read("true")  # Raises if the connection is lost.
        return result

    def read(self, *argv: str, stdin: IO[bytes] | int = subprocess.DEVNULL) -> bytes:
        """What a command prints. It must succeed."""
        done = subprocess.run(self._ssh(argv, self._root, _MARK), stdin=stdin, capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Error(
                f"{argv[0]} failed on {self.destination}: {said or 'the connection was lost'}",
                "Check that it is still up, and has room in /var/tmp or in its $TMPDIR.",
            )
        return done.stdout.partition(_MARK.encode())[2]

    def send(self, paths: Collection[Path]) -> None:
        with tempfile.TemporaryFile() as file:
            with tarfile.open(fileobj=file, mode="w", dereference=True) as tar:
                for path in paths:
                    tar.add(path.absolute())
            file.seek(0)
            self.read("tar", "-xomf", "-", stdin=file)

    def take(self, folder: Path, leave: str) -> None:
        """Move back what the folder's copy holds, except for the subfolder `leave`."""
        script = 'cd "$0" && tar -cf - --exclude="./$1" . && find . -mindepth 1 -maxdepth 1 '
        script += '! -name "$1" -exec rm -rf {} +'
        packed = self.read("sh", "-c", script, self.there(folder), leave)
        with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
            for member in tar:
                path = (folder / member.name).resolve()
                if member.isfile() and path.is_relative_to(folder.resolve()):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes((tar.extractfile(member) or io.BytesIO()).read())

    def _ssh(self, argv: Sequence[str], folder: str, first: str = "") -> list[str]:
        """The command leaves its id, so that it does not outlive the folder."""
        script = 'cd "$1" || exit; printf %s "$2"; shift 2; exec 3<&0; "$@" <&3 & '
        script += 'echo $! >"$0/pid"; wait $!; status=$?; rm -f "$0/pid"; exit $status'
        remote = shlex.join(["sh", "-c", script, self._root, folder, first, *argv])
        shared = (f"-S{self._socket}", "-oControlMaster=no", "-oProxyCommand=false")
        return ["ssh", *_OPTIONS, *shared, "--", self.destination, remote]


@contextmanager
def connect(destination: str) -> Iterator[Ssh]:
    """`destination` is whatever `ssh` takes. It asks for a password as it always does."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as errors:
        socket = Path(folder, "socket")
        master = (f"-S{socket}", "-oControlMaster=yes", "-oControlPersist=no")
        argv = ["ssh", *_OPTIONS, *master, "--", destination, shlex.join(["sh", "-c", _HOLD])]
        try:
            holder = subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            )
        except OSError as error:
            raise Error(f"Cannot run ssh: {error.strerror}.", "Install OpenSSH.") from error
        try:
            lines = (line.decode(errors="replace").strip() for line in holder.stdout or ())
            if not (said := next((line for line in lines if line.startswith(_MARK)), None)):
                errors.seek(0)
                why = errors.read().decode(errors="replace").strip()
                raise Error(
                    f"Cannot work on {destination}: {why}",
                    "Give --on what `ssh` takes, such as pi@raspberrypi.local or "
                    "ssh://pi@10.0.0.5:2222, and check that `ssh` logs in there.",
                )
            yield Ssh(destination, socket, said.removeprefix(_MARK))
        finally:
            with suppress(subprocess.TimeoutExpired):
                holder.communicate(timeout=60)
            holder.kill()
