"""A cell is a release, an architecture and a CPU. This runs the compiler that its plan would."""

import ast
import hashlib
import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from tfwheels.bazel.toolchain import TARGET
from tfwheels.cli.progress import Lines
from tfwheels.machine import Machine
from tfwheels.plan import compiler
from tfwheels.plan.build import plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.recipe.model import Recipe
from tfwheels.run.choose import choose
from tfwheels.run.locks import merged
from tfwheels.run.runner import running
from tfwheels.steps.base import Part, only, walk
from tfwheels.steps.bazel.compile import Compile
from tfwheels.steps.commands import Commands
from tfwheels.steps.results import Record
from tfwheels.steps.runtime import Sandbox
from tfwheels.target import cpus
from tfwheels.target.selection import own_features

# One CPU of each kind that changes which code is compiled. None is the portable wheel.
CPUS = {
    "aarch64": (None, "cortex-a76", "neoverse-v1"),
    "ppc64le": (None, "power9", "power10"),
    "x86_64": (None, "x86-64-v3", "x86-64-v4"),
}

# What the tree's own .bazelrc and BUILD files add, which only a served tree could tell.
_STANDARDS = {"2.10": "-std=c++17", "2.1": "-std=c++14"}
_TREE = ("-w", "-pthread", "-DEIGEN_MPL2_ONLY", "-DEIGEN_MAX_ALIGN_BYTES=64")


class Failed(Exception):
    """Its text is the first line that says why."""


@dataclass(frozen=True)
class Cell:
    name: str
    arch: str
    cpu: str | None = None
    recipe: Recipe | None = None  # In place of the shipped one.

    def __str__(self):
        return "-".join(filter(None, [self.name, self.arch, self.cpu]))

    @cached_property
    def request(self):
        entry, options = catalog.find(self.name), Options(arch=self.arch, cpu=self.cpu)
        machine = replace(Machine.here(), arch="x86_64")
        request = choose(entry, self.recipe or entry.recipe, options, machine).request
        return replace(request, pythons=request.pythons[-1:])

    @property
    def release(self):
        return Version(self.request.recipe.source.version).release[:2]

    @cached_property
    def invocation(self):
        inputs = Inputs(merged(*self.request.entry.locks))
        return only(Compile, walk([each.last for each in plan(self.request, inputs).goals]))[
            0
        ].build

    @property
    def fingerprint(self):
        """A result holds for as long as the compiler and its flags stay the same."""
        build = self.invocation
        facts = [self.request.recipe.source.version, self.request.platform, _options(build)]
        facts.append(self.request.compiler.name)
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]

    @contextmanager
    def bench(self, folder: Path):
        with running("trial", _Quiet()) as runner:
            yield Bench(self, runner, folder)


def every_cell():
    full = (each for each in catalog.entries().values() if each.recipe.product == "tensorflow")
    return [
        Cell(it.name, arch, cpu) for it in full for arch in it.recipe.arches for cpu in CPUS[arch]
    ]


def _options(build):
    """The driver and its flags, from the BUILD file and the command line that Bazel is given."""
    text = build.repositories[TARGET].step.texts["BUILD"]
    config = ast.parse(text).body[-1].value
    own = {each.arg: ast.literal_eval(each.value) for each in config.keywords}

    def given(name):
        return [flag.partition("=")[2] for flag in build.flags if flag.startswith(f"--{name}=")]

    return {
        "driver": f"external/{TARGET}/{own['tools']['gcc']}",
        "c": own["compile_flags"],
        "c++": own["cxx_flags"],
        "link": [*own["link_flags"], *given("linkopt")],
        **{name: given(name) for name in ("copt", "cxxopt")},
    }


class _Quiet(Lines):
    def note(self, *_, **__):
        pass

    started = ended = progress = note


class Bench:
    """A folder laid out as Bazel's execution root, with the cell's toolchain in it."""

    def __init__(self, cell, runner, folder):
        self.cell, self.runner, self.folder = cell, runner, folder
        build, request = cell.invocation, cell.request
        locked = self.settled(lambda inputs: compiler.plan(request, inputs, request.compiler))
        self.options, self.openmp = _options(build), locked.openmp
        (folder / "external").mkdir(parents=True)
        (folder / "external" / TARGET).symlink_to(self.path(Part(locked.toolchain)))

    def path(self, part):
        self.runner.ensure(part.step)
        return self.runner.results.path(part)

    def settled(self, planner):
        return self.runner.resolver.settle(planner)

    def compile(self, source, *flags):
        """`flags` stand where a rule's own copts do: after all others."""
        options, out = self.options, f"{Path(source).stem}.o"
        argv = [*options["c"], "-fPIC", *_TREE, *options["copt"]]
        if not str(source).endswith(".c"):
            later = (
                it
                for first, it in _STANDARDS.items()
                if Version(first).release <= self.cell.release
            )
            argv = [*options["c++"], *argv, next(later, "-std=c++11"), *options["cxxopt"]]
        self._drive(*argv, *flags, "-c", source, "-o", out)
        return self.folder / out

    def link(self, out, *arguments):
        self._drive("-o", out, *arguments, "-pthread", *self.options["link"])
        return self.folder / out

    def _drive(self, *arguments):
        argv = [self.options["driver"], *map(str, arguments)]
        done = subprocess.run(argv, cwd=self.folder, env={}, capture_output=True, errors="replace")
        if done.returncode:
            raise Failed(_first_error(done.stderr)) from RuntimeError(done.stderr[-6000:])

    @property
    def can_run(self):
        """QEMU has no AVX-512, so that runs only on a machine that has it."""
        cpu = self.cell.request.target.cpu
        return not cpu or cpu.qemu or cpu.arch != "x86_64" or cpu.runs_on(own_features("x86_64"))

    def sandbox(self, python="3.11", *, released=False):
        """Under QEMU, on the cell's CPU and the oldest glibc that is served for it."""
        target = self.cell.request.compiled_for
        if target.cpu and not target.cpu.qemu and target.arch.name == "aarch64":
            target = replace(target, cpu=replace(target.cpu, qemu="max"))  # QEMU predates it.
        if released and target.arch.name == "x86_64":  # Those need AVX, and 1.14 a later glibc.
            target = replace(target, cpu=replace(cpus.cpus("x86_64")[0], qemu=None))
        runtime = self.settled(
            lambda it: it.runtime(python, target, emulated=bool(target.emulated_cpu))
        )
        for step in filter(None, [runtime.sysroot, runtime.python.install]):
            self.runner.ensure(step)
        log = open(os.devnull, "w")  # noqa: PTH123, SIM115
        commands = Commands(self.runner.host, self.runner.results.store.root, log, Record())
        return Sandbox(runtime, self.folder, self.runner.results, commands)


def finished(result):
    """A program passes only by saying that it reached its end."""
    if result.status or "finished with 0 wrong" not in result.output:
        why = _first_error(result.output) or f"status {result.status}"
        raise Failed(why) from RuntimeError(result.output[-6000:])


def _first_error(text):
    telling = re.findall(r"(?mi)^.*?((?:\w*error|undefined reference)\b.*)", text)
    return [*telling, *text.splitlines()[-1:], ""][0][:200]
