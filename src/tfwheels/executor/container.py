"""Commands in a Docker or Podman container: one container each, removed however we exit."""

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tfwheels.executor.base import Command, Result
from tfwheels.executor.host import Host

# The image's own PATH, which leads to its compiler, is known only inside it.
_EXTEND_PATH = 'PATH="$0$PATH" exec "$@"'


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
        env = {"HOME": "/tmp", "USER": "tfwheels", **(command.env or {})}
        argv = [
            *(self.engine, "run", "--rm", f"--name={name}", f"--platform={self.platform}"),
            "--security-opt=label=disable",  # Or SELinux would have the whole cache relabelled.
            f"--volume={self.shared}:{self.shared}",
            f"--workdir={command.cwd or self.shared}",
            f"--network={'host' if self.network else 'none'}",
            *self._user(),
            *(f"--env={variable}={value}" for variable, value in env.items()),
            *(self.image, "/bin/sh", "-c", _EXTEND_PATH),
            "".join(f"{folder}:" for folder in command.path),
            *command.argv,
        ]
        with self.host.afterwards(Command([self.engine, "rm", "--force", name]), *self.locks):
            return self.host.run(Command(argv), on_line)

    def _user(self) -> list[str]:
        """The options that make files come out owned by the user."""
        if os.getuid() == 0:
            return []
        if self.engine == "podman":
            return ["--userns=keep-id"]
        info = self.host.run(Command([self.engine, "info", "--format={{.SecurityOptions}}"]))
        return [] if "rootless" in info.output else [f"--user={os.getuid()}:{os.getgid()}"]
