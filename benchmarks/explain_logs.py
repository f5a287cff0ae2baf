"""CPU time and peak memory of `tfwheels explain`, at a usual size and at ten times that.

Usage: python benchmarks/explain_logs.py [MEGABYTES]
"""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

FAILURE = "g++: fatal error: Killed signal terminated program cc1plus\n"
FOLDERS = ("core/kernels", "core/framework", "compiler/xla/service", "lite/kernels", "python/util")


def bazel(rng: random.Random) -> str:
    """Progress and warnings over 17,000 files, about as many as full TensorFlow has actions."""
    action = rng.randrange(17_000)
    file = f"tensorflow/{FOLDERS[action % len(FOLDERS)]}/op_{action}.cc"
    if rng.random() < 0.5:
        return f"[{action:,} / 17,000] Compiling {file}; {rng.randrange(99)}s local\n"
    return f"{file}:{rng.randrange(3000)}:{rng.randrange(80)}: warning: unused variable 'size'\n"


SHAPES: dict[str, tuple[Callable[[random.Random], str], str]] = {
    "Bazel's output": (bazel, "utf-8"),
    "in colour, UTF-16": (lambda rng: f"\x1b[32m{bazel(rng)}\x1b[0m", "utf-16"),
    "one endless line": (lambda rng: rng.randbytes(4096).hex(), "utf-8"),
    "near misses only": (lambda rng: "but wanted Checksum was " + "-" * 200, "utf-8"),
}


def write(log: Path, piece: Callable[[random.Random], str], encoding: str, size: float) -> None:
    rng = random.Random(0)
    with log.open("w", encoding=encoding) as file:
        while file.tell() < size:
            file.write("".join(piece(rng) for _ in range(100)))
        file.write(FAILURE)


def measure(log: Path) -> tuple[float, float]:
    command = [sys.executable, "-m", "tfwheels", "explain", log]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout and process.stdout.read().startswith("out-of-memory")
        _, _, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(usual: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "build.log")
        for name, (piece, encoding) in SHAPES.items():
            for megabytes in (usual, 10 * usual):
                write(log, piece, encoding, megabytes * 1e6)
                seconds, mebibytes = measure(log)
                print(f"{name:20}{megabytes:5} MB{seconds:7.2f} s CPU{mebibytes:5.0f} MiB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
