"""Measures a wheel of Lite beside ai-edge-litert or, where that has none, PyPI's tflite-runtime.

    python benchmarks/lite_speed.py WHEEL [--models aside] [--builtin] [--functions 10]

A wheel for this machine is timed. The two processes take turns of 10 ms on one core, and the figure
is the median of their ratios.

For an Arm wheel, the instructions of one inference are counted, under Debian's `qemu-user`: the
static one takes no plugins. A count knows nothing of caches or pipelines, so it is not a speed. It
shows work that was removed, and cannot choose between two ways to schedule a loop.

`--misses KB` counts misses in a simulated data cache of that size instead, for x86_64 too. It has
16 ways, and no prefetcher. It shows tensors outgrowing the L2 cache of a CPU that you lack.
"""

import argparse
import bisect
import os
import re
import statistics
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import lite_models
from elftools.elf.elffile import ELFFile

from tfwheels.bench import groups
from tfwheels.cli.progress import reporting
from tfwheels.run.runner import running
from tfwheels.steps.commands import Commands
from tfwheels.steps.results import Record
from tfwheels.steps.runtime import Sandbox

HERE = Path(__file__).parent
GUEST = HERE / "lite_guest.py"
TURNS = 60
LEAST = 1000  # A smaller count is taken as this, because the ratio of a few misses means nothing.
# XNNPACK chooses kernels by the core's part number, which it reads in /proc/cpuinfo.
PARTS = {"cortex-a7": 0xC07, "cortex-a53": 0xD03, "cortex-a72": 0xD08, "cortex-a76": 0xD0B}
CPUS = {
    "aarch64": ["cortex-a53", "cortex-a72", "cortex-a76"],
    "armv7l": ["cortex-a7"],
    "x86_64": ["max"],
}
PROCESSOR = """\
processor\t: {0}
CPU implementer\t: 0x41
CPU architecture: {1}
CPU variant\t: 0x0
CPU part\t: {2:#x}
CPU revision\t: 1

"""


def guest(sandbox, *arguments):
    python = sandbox.runtime.python.interpreter(sandbox.results)
    return sandbox.command(python, "-I", "-S", "-B", GUEST, sandbox.site, *arguments)


def root_for(cpu, sysroot, root):
    """Makes a root like the sysroot, whose /proc/cpuinfo names this core."""
    (root / "proc").mkdir(parents=True)
    for each in set(Path(sysroot).iterdir()) - {Path(sysroot, "proc")}:
        (root / each.name).symlink_to(each)
    level = 7 if cpu == "cortex-a7" else 8
    cores = (PROCESSOR.format(each, level, PARTS[cpu]) for each in range(os.cpu_count()))
    (root / "proc/cpuinfo").write_text("".join(cores))
    return root


def count(sandbox, cpu, resolver, models, cache):
    """Starts QEMU. It leaves `counts` and `maps` in the sandbox."""
    rest = guest(sandbox, resolver, "count", *models).argv
    if sandbox.runtime.sysroot:
        _, _, _, _, sysroot, *rest = rest
        rest = ["-L", root_for(cpu, sysroot, sandbox.folder / cpu), *rest]
    qemu, plugin = f"qemu-{sandbox.runtime.target.arch.qemu}", sandbox.folder / "plugin.so"
    major = int(re.search(r"\d+", subprocess.getoutput(f"{qemu} --version").split()[2])[0])
    macros = [f"-DVERSION={1 if major < 9 else 2}", '-DCOUNTS="counts"', f"-DCACHE_KB={cache}"]
    source = HERE / "count_plugin.c"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", *macros, source, "-o", plugin], check=True)
    (sandbox.folder / "counts").unlink(missing_ok=True)
    command = [qemu, "-cpu", cpu, "-plugin", plugin, *rest]
    return subprocess.Popen(command, cwd=sandbox.folder, env={"OPENBLAS_NUM_THREADS": "1"})


def counted(folder):
    """For each model, the count at each address."""
    lists = (folder / "counts").read_text().split("end\n")[:-1]
    return [[tuple(map(int, line.split())) for line in each.splitlines()] for each in lists]


def unstripped(wheel, results):
    """The twin of the wheel's module that the build left in the cache."""
    with zipfile.ZipFile(wheel) as zipped:
        (name,) = (each for each in zipped.namelist() if each.endswith(".so"))
        module = zipped.read(name)
    for twin in results.glob(f"*/out/{Path(name).name}.unstripped"):
        with twin.open("rb") as file:
            if ELFFile(file).get_section_by_name(".text").data() in module:
                return twin
    sys.exit(f"{wheel} was not built in this cache, so its functions have no names.")


def namer(maps, module):
    """A function from an address to its function or, outside our module, to its file."""
    listed = subprocess.check_output(["nm", "-C", "--defined-only", module], text=True)
    lines = (line.split(maxsplit=2) for line in listed.splitlines())
    symbols = sorted(
        (int(at, 16), name) for at, kind, name in lines if kind in "tTW" and name[0] != "$"
    )
    files = [(int(at, 16), Path(it).name) for at, it in re.findall(r"(?m)^(\w+)-.* (/.*)", maps)]
    base = min(at for at, name in files if module.name.startswith(name))

    def before(address, table):
        return table[bisect.bisect(table, address, key=lambda each: each[0]) - 1][1]

    def name(address):
        file = before(address, files)
        return before(address - base, symbols) if module.name.startswith(file) else file

    return name


def counts(sandboxes, cpu, resolver, models, module, most, cache):
    running = [count(each, cpu, resolver, models, cache) for each in sandboxes]
    assert {each.wait() for each in running} == {0}
    name = module and namer((sandboxes[1].folder / "maps").read_text(), module)
    for theirs, ours in zip(*(counted(each.folder) for each in sandboxes), strict=True):
        other, total = (sum(n for _, n in each) for each in (theirs, ours))
        functions = Counter()
        for address, n in ours if name else ():
            functions[name(address)] += n
        lines = [f"\n    {n / total:6.1%} {it[:110]}" for it, n in functions.most_common(most)]
        ratio = max(other, LEAST) / max(total, LEAST)
        yield ratio, f"{total:,}, against {other:,}{''.join(lines)}"


def times(sandboxes, resolver, models):
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    commands = [guest(each, resolver, "time", *models) for each in sandboxes]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    both = [subprocess.Popen(it.argv, env=it.env, cwd=it.cwd, **pipes) for it in commands]

    def turn(process):
        process.stdin.write("run\n")
        return float(process.stdout.readline())

    for _ in models:
        turns = [[turn(each) for each in both] for _ in range(TURNS)]
        for each in both:
            each.stdin.write("next\n")
        milliseconds = 1000 * statistics.median(ours for _, ours in turns)
        yield statistics.median(theirs / ours for theirs, ours in turns), f"{milliseconds:.3f} ms"
    assert {each.wait() for each in both} == {0}


def show(title, paths, results):
    print(title)
    ratios = []
    for path, (ratio, details) in zip(paths, results, strict=True):
        print(f"{ratio:6.2f} {path.stem}: {details}", flush=True)
        ratios.append(ratio)
    mean = statistics.geometric_mean(ratios)
    print(f"{mean:6.2f} geometric mean; the lowest is {min(ratios):.2f}\n")


def main(given, runner, folder):
    (group,) = groups.grouped(groups.candidates([given.wheel], named=True), runner, None)
    group, log = groups.with_stock(group, runner), (folder / "log").open("w")
    for step in filter(None, (group.runtime.sysroot, group.runtime.python.install)):
        runner.ensure(step)
    peer, ours, sandboxes = group.wheels[0], group.wheels[-1], []
    for each in (peer, ours):
        commands = Commands(runner.host, folder, log, Record())
        sandboxes.append(Sandbox(group.runtime, folder / each.label, runner.results, commands))
        sandboxes[-1].install(each.label, [each.path], [], runner.mirrors)
    paths = [
        it for it in lite_models.chosen(given.models, runner) if re.search(given.only, it.stem)
    ]
    if given.builtin or peer.path.name.startswith("tflite_runtime"):
        paths = [it for it in paths if it.stem not in lite_models.CUSTOM]
    models = [f"{it}={lite_models.SHAPES.get(it.stem, '')}" for it in paths]
    resolver = "BUILTIN_WITHOUT_DEFAULT_DELEGATES" if given.builtin else "AUTO"
    if not (group.runtime.sysroot or given.misses):
        title = f"Times as fast as {peer.label}, on {runner.machine.cpu}"
        return show(title, paths, times(sandboxes, resolver, models))
    module = given.functions and unstripped(ours.path, runner.results.store.root / "results")
    unit = f"misses in {given.misses} KB" if given.misses else "instructions"
    for cpu in given.cpu or CPUS[group.runtime.target.arch.name]:
        results = counts(sandboxes, cpu, resolver, models, module, given.functions, given.misses)
        show(f"Times fewer {unit} than {peer.label}, with -cpu {cpu}", paths, results)
    return None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--models", choices=("tuning", "aside"), default="tuning")
    parser.add_argument("--only", default="", help="a regular expression for the models' names")
    parser.add_argument("--cpu", choices=PARTS, nargs="+")
    parser.add_argument("--builtin", action="store_true", help="leave XNNPACK out")
    parser.add_argument("--functions", type=int, default=0, help="list this many, for each model")
    parser.add_argument("--misses", type=int, default=0, metavar="KB", help="in a cache this big")
    arguments = parser.parse_args()
    if not 0 <= arguments.misses <= 2**20:
        parser.error("--misses takes a size in KB, up to 1 GB, such as 2048")
    if arguments.functions and arguments.models == "aside":
        parser.error("the models that are set aside are never profiled")
    with (
        reporting() as reporter,
        running("bench", reporter) as runner,
        tempfile.TemporaryDirectory() as it,
    ):
        main(arguments, runner, Path(it))
