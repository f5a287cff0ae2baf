"""Commands in a Docker or Podman container: one container each, removed however we exit."""

import os
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.executor.base import Command, Result
from tfwheels.executor.host import Host

# The image's own PATH, which leads to its compiler, is known only inside it. The shell stays on
# as process 1, since few programs can be stopped in that role, and none of ours reaps orphans.
_START = 'trap "exit 143" TERM; PATH="$0$PATH" "$@" & wait $!'

_DEFAULTS = {
    "HOME": "/tmp",
    "USER": "tfwheels",  # Without it, Bazel fails under a uid that has no name.
    "TAR_OPTIONS": "--no-same-owner",  # Or root would give files to uids that are not the user's.
}


class OfflineHost(Host):
    """This machine, on which no container has a network and no image is pulled."""


@dataclass(frozen=True)
class Container:
    """Only `shared` is visible inside, at its own path. `locks` are held until it is gone."""

    host: Host
    engine: str
    image: str
    platform: str
    shared: Path
    network: bool
    locks: tuple[int, ...] = ()

    def run(self, command: Command, on_line: Callable[[str], None] | None = None) -> Result:
        name = f"tfwheels-{os.getpid()}-{secrets.token_hex(4)}"
        env = {**_DEFAULTS, **(command.env or {})}
        env.pop("LC_ALL", None)  # The image names a locale that it has. CentOS 7 has no C.UTF-8.
        offline = isinstance(self.host, OfflineHost)
        argv = [
            *(self.engine, "run", "--rm", f"--name={name}", f"--platform={self.platform}"),
            "--security-opt=label=disable",  # Or SELinux would have the whole cache relabelled.
            f"--volume={self.shared}:{self.shared}",
            f"--workdir={command.cwd or self.shared}",
            f"--network={'host' if self.network and not offline else 'none'}",
            *(["--pull=never"] if offline else []),
            f"--user={_user(self.host, self.engine)}",
            *(f"--env={variable}={value}" for variable, value in env.items()),
            *(self.image, "/bin/sh", "-c", _START),
            "".join(f"{folder}:" for folder in command.path),
            *command.argv,
        ]
        with self.host.afterwards(Command([self.engine, "rm", "--force", name]), *self.locks):
            return self.host.run(Command(argv), on_line)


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
                f"{self.engine} cannot {purpose}: {' '.join(result.output.splitlines()[-2:])}",
                "Check that the engine works for you, and that it has room for the image.",
            )


@cache
def _user(host: Host, engine: str) -> str:
    """Who to be inside, so that files come out as the user's. A rootless engine's root is that."""
    info = host.run(Command([engine, "info"])).output
    rootless = re.search(r"(?m)^ *rootless(: true)?$", info)
    return "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"
