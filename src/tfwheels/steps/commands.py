"""Runs a step's commands, here or in a container, and logs all that they print."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from signal import SIGSEGV
from typing import TextIO

from tfwheels.errors import Error
from tfwheels.executor import Command, Container, Executor, Host, Result, Volume
from tfwheels.redaction import redact
from tfwheels.steps.base import unkeyed
from tfwheels.steps.results import Record
from tfwheels.target import Arch

Log = Callable[[str], None]


@dataclass(frozen=True)
class Environment:
    """Where commands run: on this machine, or in a container of `image`."""

    arch: Arch
    engine: str = unkeyed(default="host")
    image: str | None = None

    def executor(
        self,
        host: Host,
        shared: Path,
        *locks: int,
        network: bool = False,
        volumes: Sequence[Volume] = (),
    ) -> Executor:
        if not self.image:
            return host
        where = (self.engine, self.image, self.arch.container_platform)
        return Container(host, *where, shared, network, locks, volumes)


@dataclass(frozen=True)
class Commands:
    host: Host
    shared: Path  # All that a container sees of this machine.
    log_file: TextIO
    record: Record
    executor: Executor | None = None

    def within(
        self,
        environment: Environment,
        *locks: int,
        network: bool = False,
        volumes: Sequence[Volume] = (),
    ) -> "Commands":
        there = environment.executor(
            self.host, self.shared, *locks, network=network, volumes=volumes
        )
        return replace(self, executor=there)

    def log(self, line: str) -> None:
        self.log_file.write(f"{redact(line)}\n")

    def attempt(self, command: Command, on_line: Log = lambda _: None) -> Result:
        def each(line: str) -> None:
            self.log(line)
            on_line(line)

        self.log(f"$ {command}")
        result = (self.executor or self.host).run(command, each)
        self.record.cpu_seconds += result.cpu_seconds
        return result

    def run(self, command: Command, failure: str, remedy: str) -> Result:
        return succeeded(self.attempt(command), failure, remedy)


class FailedToImport(Error):
    """The sign of a module that was compiled against another Python's headers."""


def succeeded(result: Result, failure: str, remedy: str) -> Result:
    """Raises otherwise, quoting the lines most likely to say why."""
    if result.status == 0:
        return result
    lines = result.output.splitlines()
    telling = [line for line in lines if line.startswith("ERROR") or " error: " in line]
    how = f"signal {-result.status}" if result.status < 0 else f"status {result.status}"
    quoted = [f"  | {redact(line)[:300]}" for line in telling[:6] or lines[-6:]]
    crashed = result.status in (-SIGSEGV, 128 + SIGSEGV) or "Segmentation fault" in result.output
    kind = FailedToImport if crashed or "ImportError" in result.output else Error
    raise kind("\n".join([f"{failure} ({how}).", *quoted]), remedy)
