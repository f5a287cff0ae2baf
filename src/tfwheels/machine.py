"""What this machine has to give, within the limits of its cgroup."""

import math
import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath


@dataclass(frozen=True)
class Machine:
    arch: str
    cpu: str
    cores: int
    memory: int  # Bytes.
    system: str

    @classmethod
    def here(cls, root: Path = Path("/")) -> "Machine":
        model = re.search(r"^(?:model name|cpu)\s*: (.*)", _read(root / "proc/cpuinfo"), re.M)
        board = _read(root / "proc/device-tree/model").strip("\0")  # Arm's cpuinfo has no name.
        physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return cls(
            arch=platform.machine(),
            cpu=(model[1] if model else board) or platform.machine(),
            cores=min([len(os.sched_getaffinity(0)), *_cpu_quotas(root)]),
            memory=min([physical, *_memory_limits(root)]),
            system=platform.platform(),
        )


def has_swap(root: Path = Path("/")) -> bool:
    forbidden = any(_read(group / "memory.swap.max") == "0" for group in _cgroups(root, "memory"))
    return not forbidden and bool(re.search(r"SwapTotal:\s*[1-9]", _read(root / "proc/meminfo")))


def _memory_limits(root: Path) -> Iterator[int]:
    for group in _cgroups(root, "memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            if (limit := _read(group / name)).isdigit():
                yield int(limit)


def _cpu_quotas(root: Path) -> Iterator[int]:
    for group in _cgroups(root, "cpu"):
        first_version = [_read(group / f"cpu.cfs_{name}_us") for name in ("quota", "period")]
        quota, period = _read(group / "cpu.max").split() or first_version
        if quota.isdigit():
            yield math.ceil(int(quota) / int(period))


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """Our cgroup and those above it, of either version: a limit on any of them binds us."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = PurePosixPath(name.lstrip("/"))
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            yield from (mount / each for each in (group, *group.parents))


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
