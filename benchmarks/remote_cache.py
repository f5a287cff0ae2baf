"""What a remote cache saves a second machine.

Starts BuildGrid's cache on loopback, builds cold in one cache folder, and builds again in another
folder at another path. CPU time is the kernel's account of the command's whole process tree; the
compile step's is from the receipt. The service's own CPU time is shown apart.

Each folder downloads, unpacks and installs for itself, and the whole command's time includes that.
--seed leaves out downloading and unpacking, by hard links to an existing cache. Compilers are still
installed in each folder, as on two machines: a path written into one would spoil every hit.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tfwheels.bazel.output import Processes, processes
from tfwheels.files import remove

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/fixtures"))
import buildgrid

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    wall: float
    total: float
    service: float
    receipt: dict
    processes: Processes

    def of(self, *prefixes):
        steps = self.receipt["build"]["steps"]
        return sum(step["cpu_seconds"] or 0 for step in steps if step["name"].startswith(prefixes))


def seed(cache, source, areas):
    """Only finished steps: another build may be using the source."""
    for area in areas:
        (cache / area).mkdir(parents=True)
        if slots := [record.parent for record in (source / area).glob("*/record.json")]:
            subprocess.run(["cp", "--archive", "--link", *slots, cache / area], check=True)


def cpu_seconds(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure(command, cache, server):
    """Bazel's server, an orphan, becomes our child. `bazel shutdown` waits until it is reaped."""
    start, before, served = time.monotonic(), sum(os.times()[2:4]), cpu_seconds(server)
    with tempfile.TemporaryFile() as output:
        redirect = [(os.POSIX_SPAWN_DUP2, output.fileno(), 1)]
        env = os.environ | {"TFWHEELS_CACHE": str(cache)}
        build = os.posix_spawn(command[0], command, env, file_actions=redirect)
        while (ended := os.wait())[0] != build:
            pass
        if ended[1]:
            sys.exit("The build failed.")
        output.seek(0)
        (receipt,) = json.load(output)["wheels"]
    wall, total = time.monotonic() - start, sum(os.times()[2:4]) - before
    (log,) = cache.glob("logs/*/*-compile-*.log")
    return Cost(wall, total, cpu_seconds(server) - served, receipt, processes(log.read_text()))


def report(cold, warm):
    machine, counts = cold.receipt["build"]["machine"], warm.processes
    print(f"{machine['cpu']}, {machine['cores']} cores")
    needed = counts.cached + counts.local
    print(f"remote hits: {counts.cached} of {needed} processes, {counts.cached / needed:.1%}")
    actions = warm.receipt["build"]["actions"]
    print(f"with Bazel's internal actions: {actions['reused']} reused, {actions['run']} run")
    rows = {
        "compile step": lambda cost: cost.of("compile "),
        "whole command": lambda cost: cost.total,
        "whole command and the service": lambda cost: cost.total + cost.service,
    }
    for name, seconds in rows.items():
        first, second = seconds(cold), seconds(warm)
        ratio = f"{first / second:.1f} times cheaper"
        print(f"{name}: {first:.0f} s of CPU, then {second:.0f} s; {ratio}")
    print(f"the second command's tests: {warm.of('test '):.0f} s")
    print(f"wall: {cold.wall:.0f} s, then {warm.wall:.0f} s")
    same = cold.receipt["sha256"] == warm.receipt["sha256"]
    print(f"the two wheels are {'identical' if same else 'DIFFERENT'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", nargs="?", default="lite-2.14")
    parser.add_argument("--arch", default="aarch64")
    parser.add_argument("--python", default="3.11")
    parser.add_argument("--keep", type=Path, help="the wheelhouse for the cold build's wheel")
    parser.add_argument("--under", help="the folder to put both caches in")
    parser.add_argument("--seed", type=Path, help="a cache on the same disk as --under")
    parser.add_argument("--seed-tools", action="store_true", help="link its compilers as well")
    options = parser.parse_args()
    areas = ("downloads", "sources", *(("tools",) if options.seed_tools else ()))
    print(f"seeded with: {', '.join(areas) if options.seed else 'nothing'}", flush=True)

    folder = Path(tempfile.mkdtemp(prefix="tfwheels-", dir=options.under)).resolve()
    builds = {
        folder / "first": options.keep or folder / "cold",
        folder / "second/and/deeper": folder / "warm",
    }
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with buildgrid.serving(execution=False, under=folder) as grid:
        command = [sys.executable, "-m", "tfwheels", "build", options.recipe, "--json"]
        command += ["--arch", options.arch, "--python", options.python, "--remote-cache", grid.url]
        costs, server = [], grid.processes["server"].pid
        for cache, wheelhouse in builds.items():
            if options.seed:
                seed(cache, options.seed, areas)
            costs.append(measure([*command, "--wheelhouse", str(wheelhouse)], cache, server))
    report(*costs)
    remove(folder)  # After a failure, its logs stay.


if __name__ == "__main__":
    main()
