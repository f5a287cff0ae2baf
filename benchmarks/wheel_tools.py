"""Times check, rename and repair beside the standard tools, and again at ten times the size.

    python benchmarks/wheel_tools.py WHEEL

Every command is a fresh process, so start-up counts. Times are user + system CPU seconds,
children included. docs/wheels.md names the wheel behind its figures.
"""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from multiprocessing import Process
from pathlib import Path

from tfwheels.payload import probe
from tfwheels.wheel import record
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.writer import WheelWriter

OUR_RUNS = 3  # The standard tools take minutes, and run once.


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def run(*arguments: str | Path) -> Cost:
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        argv = [sys.executable, "-m", *arguments]
        process = subprocess.Popen(argv, stdout=out, stderr=err, env=os.environ | {"PATH": path})
        _, status, usage = os.wait4(process.pid, 0)
        out.seek(0)
        err.seek(0)
        if status and "check" not in arguments:  # It exits with 1 for any finding.
            sys.exit(f"{' '.join(map(str, arguments))} failed:\n{out.read()}{err.read()}")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out.read())


def ours(verb: str, wheel: Path, scratch: Path, runs: int) -> Cost:
    costs = []
    for _ in range(runs):
        flags = ["--json"] if verb == "check" else ["--wheelhouse", scratch / "house"]
        costs.append(run("tfwheels", verb, "--wheel", wheel, *flags))
        shutil.rmtree(scratch / "house", ignore_errors=True)
    seconds = statistics.median(cost.seconds for cost in costs)
    return Cost(seconds, max(cost.mebibytes for cost in costs), costs[0].output)


def unpack_and_pack(wheel: Path, scratch: Path) -> Cost:
    unpack = run("wheel", "unpack", wheel, "--dest", scratch / "unpacked")
    pack = run("wheel", "pack", *(scratch / "unpacked").iterdir(), "--dest-dir", scratch)
    return Cost(unpack.seconds + pack.seconds, max(unpack.mebibytes, pack.mebibytes))


def write_tenfold(wheel: Path, path: Path) -> None:
    """The same wheel with nine more copies of its package."""
    with Wheel(wheel) as opened:
        writer = WheelWriter.of(opened, record.read(opened))
        package = {n: m for n, m in writer.members.items() if not n.startswith(writer.dist_info)}
        for copy in range(9):
            writer.members |= {f"copy{copy}/{name}": member for name, member in package.items()}
        writer.save(path)


def warm_up(scratch: Path) -> None:
    """Give every tool its bytecode, as an install by pip does."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
    for tool in ("auditwheel", "tfwheels", "wheel"):
        run(tool, "--help")


def compare(wheel: Path, scratch: Path) -> None:
    warm_up(scratch)
    standard = {
        "check": ("auditwheel show", run("auditwheel", "show", "--json", wheel)),
        "rename": ("wheel unpack + pack", unpack_and_pack(wheel, scratch)),
    }
    if platform.machine() in wheel.name:  # auditwheel repairs no other.
        standard["repair"] = "auditwheel repair", run("auditwheel", "repair", "-w", scratch, wheel)
    costs = {verb: ours(verb, wheel, scratch, OUR_RUNS) for verb in standard}

    # In a process of its own, since a child's peak memory starts from its parent's.
    tenfold = scratch / "tenfold" / wheel.name
    writer = Process(target=write_tenfold, args=(wheel, tenfold))
    writer.start()
    writer.join()

    print(f"{wheel.name} on {probe.cpu(probe.userland_arch())['model']}\n")
    print("| Verb | tfwheels | Standard tool | Times faster | Ten times the size |")
    print("|---|---|---|---|---|")
    for verb, (tool, theirs) in standard.items():
        ratio = theirs.seconds / costs[verb].seconds
        larger = ours(verb, tenfold, scratch, runs=1)
        print(f"| `{verb}` | {costs[verb]} | `{tool}`: {theirs} | {ratio:.1f} | {larger} |")
    our_verdict = json.loads(costs["check"].output)["wheels"][0]["platform"]
    their_verdict = json.loads(standard["check"][1].output)["overall_tag"]
    print(f"\nVerdicts: {our_verdict} (tfwheels), {their_verdict} (auditwheel)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("wheel", type=Path, help="A TensorFlow wheel.")
    with tempfile.TemporaryDirectory() as folder:
        compare(parser.parse_args().wheel, Path(folder))
