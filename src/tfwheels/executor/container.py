"""Commands in a Docker or Podman container: one container each, removed however we exit."""

import os
import re
import secrets
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.executor.base import Command, Result
from tfwheels.executor.host import Host

# The shell stays on as process 1, since few programs can be stopped in that role, and none of ours
# reaps orphans. Only it knows the image's own PATH, which leads to the compiler, and the CPU time.
# It tells the status too, which Docker's client can lose when Podman serves it.
# JDK 8 runs out of memory under the billion open files that some engines allow.
_START = """
trap "exit 143" TERM
ulimit -n 65536 2>/dev/null
PATH="$0$PATH" "$@" & wait $!
status=$?; echo {end}; echo $status; times; exit $status
"""

_DEFAULTS = {
    "HOME": "/tmp",
    "USER": "tfwheels",  # Without it, Bazel fails under a uid that has no name.
    "TAR_OPTIONS": "--no-same-owner",  # Or root would give files to uids that are not the user's.
}

_users: dict[str, str] = {}  # Who to be inside, by engine, so that files come out as the user's.


@dataclass(frozen=True)
class Volume:
    source: Path
    inside: str
    writable: bool = False

    def __str__(self) -> str:
        return f"{self.source}:{self.inside}:{'rw' if self.writable else 'ro'}"


@dataclass(frozen=True)
class Container:
    """Only `shared` is visible inside, at its own path, and the `volumes`.

    `locks` are held until it is gone.
    """

    host: Host
    engine: str
    image: str
    platform: str
    shared: Path
    network: bool
    locks: tuple[int, ...] = ()
    volumes: Sequence[Volume] = ()

    def run(self, command: Command, on_line: Callable[[str], None] | None = None) -> Result:
        if self.engine not in _users:  # Some engines map root to the user. A file's owner tells.
            with tempfile.NamedTemporaryFile(dir=self.shared, prefix=".tfwheels-") as ours:
                asked = self._run(Command(["stat", "-c", "%u:%g", ours.name]), "0:0", on_line=None)
            if not (owner := re.search(r"(?m)^\d+:\d+$", asked.output)):
                return replace(asked, status=asked.status or 1)
            _users[self.engine] = owner[0]
        return self._run(command, _users[self.engine], on_line)

    def _run(self, command: Command, user: str, on_line: Callable[[str], None] | None) -> Result:
        name = f"tfwheels-{os.getpid()}-{secrets.token_hex(4)}"
        env = {**_DEFAULTS, **(command.env or {})}
        env.pop("LC_ALL", None)  # The image names a locale that it has. CentOS 7 has no C.UTF-8.
        offline = self.host.offline
        argv = [
            *(self.engine, "run", "--rm", f"--name={name}", f"--platform={self.platform}"),
            "--security-opt=label=disable",  # Or SELinux would have the whole cache relabelled.
            f"--volume={self.shared}:{self.shared}",
            *(f"--volume={volume}" for volume in self.volumes),
            "--pids-limit=-1",  # Podman's 2,048 are too few for Bazel's threads on many cores.
            f"--workdir={command.cwd or self.shared}",
            f"--network={'host' if self.network and not offline else 'none'}",
            *(["--pull=never"] if offline else []),
            f"--user={user}",
            *(f"--env={variable}={value}" for variable, value in env.items()),
            *(self.image, "/bin/sh", "-c", _START.format(end=name)),
            "".join(f"{folder}:" for folder in command.path),
            *command.argv,
        ]
        ended = False

        def until_the_end(line: str) -> None:
            nonlocal ended
            if on_line and not ended and line != name:
                on_line(line.removesuffix(name))
            ended |= line.endswith(name)

        with self.host.afterwards(Command([self.engine, "rm", "--force", name]), *self.locks):
            result = self.host.run(Command(argv), until_the_end)
        output, _, told = result.output.partition(f"{name}\n")
        own = re.search(r"(?m)^\d+$", told)
        status = int(own[0]) if own else result.status or 1
        spans = re.findall(r"(\d+)m([\d.]+)s", told)
        return Result(status, output, sum(60 * int(m) + float(s) for m, s in spans))


@dataclass(frozen=True)
class Images:
    """Those that an engine holds. Both engines save and load Docker's archive format."""

    host: Host
    engine: str

    def id(self, name: str) -> str | None:
        result = self.host.run(Command([self.engine, "image", "inspect", "--format={{.Id}}", name]))
        found = re.search(r"(?m)^(?:sha256:)?([0-9a-f]{64})$", result.output)
        return found[1] if found and result.status == 0 else None

    def pull(self, name: str, platform: str) -> None:
        self._run(f"pull {name}", "pull", f"--platform={platform}", name)

    def save(self, name: str, archive: Path) -> None:
        self._run(f"save {name}", "save", f"--output={archive}", name)

    def load(self, archive: Path) -> None:
        self._run("load the image", "load", f"--input={archive}")

    def _run(self, purpose: str, *arguments: str) -> None:
        result = self.host.run(Command([self.engine, *arguments]))
        if result.status != 0:
            raise Error(
                f"{self.engine} cannot {purpose}: {complaint(result)}",
                "Check that the engine works for you, and that it has room for the image.",
            )


def complaint(result: Result) -> str:
    """An engine's last words, but for Docker's advice to read its help."""
    lines = [line for line in result.output.splitlines() if line and "--help'" not in line]
    return " ".join(lines[-2:])
