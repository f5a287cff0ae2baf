"""A machine, as payload/probe.py describes it."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from tfwheels.formats import Format

Dotted = Annotated[str, Meta(pattern=r"^[0-9]{1,9}(\.[0-9]{1,9})+\Z")]


@dataclass(frozen=True)
class Libc:
    name: str  # glibc, musl or unknown.
    version: Dotted | None


@dataclass(frozen=True)
class ProbedCpu:
    model: str
    cores: int
    features: tuple[str, ...]  # As Linux names them.


@dataclass(frozen=True)
class ProbedPython:
    implementation: str
    version: Dotted
    abi: str  # As in wheel tags.


@dataclass(frozen=True)
class Probe:
    arch: str  # Of the userland, as in wheel tags. The kernel's may be wider.
    kernel_arch: str
    system: str
    libc: Libc
    libstdcxx: dict[str, Dotted] | None  # The newest GLIBCXX and CXXABI, if it is installed.
    page_size: Annotated[int, Meta(gt=0)]
    cpu: ProbedCpu
    python: ProbedPython
    pip: str | None
    memory: int  # Bytes, within the cgroup's limit.
    swap: int

    @property
    def name(self) -> str:
        return f"{self.cpu.model} with {self.system} and Python {self.python.version}"


MACHINE = Format(
    "machine",
    Probe,
    "Describe the machine with `tfwheels probe --script | ssh BOARD python3 > MACHINE.json`.",
)
