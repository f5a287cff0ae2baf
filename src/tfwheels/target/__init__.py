"""Where must the wheel run?"""

from dataclasses import dataclass, replace

from packaging import tags
from packaging.version import Version

from tfwheels.target.arches import ARCHES, Arch, find_arch
from tfwheels.target.cpus import Cpu

__all__ = ["ARCHES", "Arch", "Cpu", "Target", "find_arch", "python_tags"]


@dataclass(frozen=True)
class Target:
    arch: Arch
    glibc: str = "2.17"
    cpu: Cpu | None = None  # None for the portable wheel.

    def __post_init__(self) -> None:
        object.__setattr__(self, "glibc", max(self.glibc, self.arch.oldest_glibc, key=Version))

    @property
    def emulated_cpu(self) -> str | None:
        """QEMU's model of the oldest CPU that the wheel runs on."""
        return self.cpu.qemu if self.cpu else self.arch.baseline_cpu

    @property
    def platform(self) -> str:
        """The tag that the finished wheel must earn."""
        if not self.arch.has_manylinux:
            return f"linux_{self.arch.name}"
        return f"manylinux_{self.glibc.replace('.', '_')}_{self.arch.name}"

    def with_numpy(self, python: str) -> "Target":
        """The oldest system of this kind on which that Python can install NumPy."""
        needed = "2.28" if Version(python) >= Version("3.14") else self.glibc
        return replace(self, glibc=max(self.glibc, needed, key=Version))

    def accepts(self, python: str) -> set[tags.Tag]:
        """The tags of the wheels that this CPython installs on the target."""
        minors = range(5, int(self.glibc.removeprefix("2.")) + 1)
        policies = ["1", "2010", "2014", *(f"_2_{minor}" for minor in minors)]
        platforms = [f"manylinux{policy}_{self.arch.name}" for policy in policies]
        platforms = platforms if self.arch.has_manylinux else [self.platform]
        interpreter, abi = python_tags(python)
        version = tuple(map(int, python.split(".")))
        return {
            *tags.cpython_tags(version, [abi], platforms),
            *tags.compatible_tags(version, interpreter, platforms),
        }


def python_tags(python: str) -> tuple[str, str]:
    """The interpreter and ABI tags of a CPython: `3.7` gives `cp37` and `cp37m`."""
    interpreter = "cp" + python.replace(".", "")
    return interpreter, interpreter + ("m" if python in ("3.6", "3.7") else "")
