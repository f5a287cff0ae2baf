"""Settles what the user left open, and says why."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from packaging.utils import InvalidName, canonicalize_name

from tfwheels.errors import Error, choices
from tfwheels.files import human_size
from tfwheels.machine import Machine, has_swap
from tfwheels.plan.options import Options, flag
from tfwheels.plan.products import product_of
from tfwheels.plan.products.base import Product
from tfwheels.plan.request import ENGINES, MODES, SOURCES, Request, Setup
from tfwheels.recipe.catalog import Entry, nearest_for
from tfwheels.recipe.model import Recipe
from tfwheels.redaction import note_flags
from tfwheels.remote.services import Remote
from tfwheels.run import changes, deadline, edits, tuning
from tfwheels.store.cache import Store
from tfwheels.target import Arch, Target, selection

TOOL_MEMORY = 10**9  # What the build tool itself takes, beside the compilers.
_FARM_JOBS = 64
_SMALL_MEMORY = 4 * 2**30


@dataclass(frozen=True)
class Choices:
    """`problems` are left for the check before the build, which lists them with its own."""

    request: Request
    jobs: int
    reasons: list[str]
    problems: list[Error]


def choose(entry: Entry, recipe: Recipe, options: Options, machine: Machine) -> Choices:
    note_flags(options.bazel_flags)
    for group in () if entry.shipped else recipe.flags:
        note_flags(group.flags)
    deadline.seconds(options.stop_after)
    remote = Remote.of(options.remote_cache, options.remote_executor)
    if options.offline and (options.unit_tests or remote.services):
        message = "--unit-tests, a remote cache's service and --remote-executor need a network."
        raise Error(message, "Leave them out, or leave out --offline: --bundle works without it.")
    product = product_of(entry)
    for name, remedy in product.refused_flags.items():
        if getattr(options, name):
            raise Error(f"{entry.name} does not take {flag(name)}.", remedy)
    recipe = product.with_options(recipe, options)
    chooser = _Chooser(entry, recipe, product, options, machine)
    target, testable = chooser.tested(chooser.target())
    setup = chooser.setup(target.arch)
    engine = chooser.engine(setup)
    request = Request(
        entry=entry,
        recipe=recipe,
        target=target,
        setup=setup,
        compiler=product.locked_compiler(recipe, target.arch, setup),
        engine=engine,
        image=None if engine == "host" else chooser.image(setup.system),
        pythons=chooser.pythons(target.arch),
        sources=chooser.sources(),
        distribution=chooser.name() or product.distribution.format(arch=target.arch.name),
        changes=changes.read(options),
        build_tag=chooser.build_tag(),
        bazel_flags=tuple(options.bazel_flags),
        unit_tests=tuple(options.unit_tests),
        c_library=options.c_library,
        testable=testable,
    )
    request, reasons = tuning.marked(request, tuning.users_flags(request), machine.arch)
    if request.changes:
        dated = replace(request.changes, date=edits.date(request, Store.default()))
        request = replace(request, changes=dated)
    chooser.reasons += reasons + product.vet(request)
    if remote.folder and (fault := remote.folder.fault()):
        chooser.problems.append(fault)
    if request.changes:
        chooser.reasons.append(f"The wheels' version ends in +{request.version.partition('+')[2]}.")
    return Choices(request, chooser.jobs(), chooser.reasons, chooser.problems)


@dataclass
class _Chooser:
    entry: Entry
    recipe: Recipe
    product: Product
    options: Options
    machine: Machine
    reasons: list[str] = field(default_factory=list)
    problems: list[Error] = field(default_factory=list)

    def target(self) -> Target:
        options, recipe = self.options, self.recipe
        aim = selection.select(options.arch, options.board, options.cpu, self.machine.arch)
        arch, refused = aim.arch, {**self.product.refused, **recipe.refused}
        if arch.name not in recipe.arches:
            why = refused.get(arch.name, "its recipe does not list it")
            nearest = nearest_for(self.entry, arch.name)
            other = f"build {nearest.name}, the nearest that is" if nearest else "another recipe"
            if nearest and nearest.name == self.entry.name:
                other = f"add it to {self.entry.path}, which takes the place of our {nearest.name}"
            raise Error(
                f"{self.entry.name} is not built for {arch.name}: {why}.",
                f"Choose from {', '.join(recipe.arches)}, or {other}.",
            )
        self.reasons += aim.reasons
        return Target(arch, recipe.glibc, aim.cpu)

    def tested(self, target: Target) -> tuple[Target, bool]:
        """A CPU that QEMU lacks leaves this machine to test on, if it has all of its features."""
        cpu, here = target.cpu, self.machine.arch
        if not cpu or selection.emulates(cpu):
            return target, True
        able = cpu.arch == here and cpu.runs_on(selection.own_features(here))
        then = (
            "are tested on this machine" if able else "stay untested until `tfwheels test` on one"
        )
        self.reasons.append(f"warning: this QEMU has no {cpu.name}, so the wheels {then}.")
        return replace(target, cpu=replace(cpu, qemu=None)), able

    def setup(self, arch: Arch) -> Setup:
        asked = self.options.mode
        _one_of("--mode", asked, MODES)
        setups = self.product.setups(self.recipe, arch, self.machine.arch, self.options)
        possible = {each.mode: each for each in setups}
        fastest = next(iter(possible.values()))
        if not (setup := possible.get(asked or fastest.mode)):
            raise Error(f"--mode {asked} is not possible: {fastest.why}.", choices("", possible))
        if not setup.builder.has_tools:
            message = f"The build's tools do not run on {setup.builder.name}."
            raise Error(message, "Cross-compile on an x86_64 machine.")
        if not asked:
            self.reasons.append(f"--mode {setup.mode}: {setup.why}")
        if setup.mode == "emulated":
            self.reasons.append(
                "warning: QEMU runs the compiler, many times slower than a machine of that "
                "architecture would. Expect days for full TensorFlow, where that takes hours."
            )
        return setup

    def engine(self, setup: Setup) -> str:
        asked, contained = self.options.engine, setup.needs_image or self.options.image
        _one_of("--engine", asked, ENGINES)
        if asked == "host" and contained:
            what = "--image" if self.options.image else f"--mode {setup.mode}"
            raise Error(f"{what} needs a container.", "Use --engine docker or --engine podman.")
        if asked:
            return asked
        if setup.brings_compiler and not contained:
            engine, why = "host", "the build brings its own toolchain"
        else:
            found = next(filter(shutil.which, ("podman", "docker")), None)
            engine, why = (
                found or "podman",
                "it is installed" if found else "neither Podman nor Docker is installed",
            )
        self.reasons.append(f"--engine {engine}: {why}")
        return engine

    def image(self, arch: Arch) -> str:
        image = (self.options.image or self.recipe.image).replace("{arch}", arch.name)
        if not self.options.image:
            self.reasons.append(f"--image {image}: the recipe's")
        return image

    def pythons(self, arch: Arch) -> tuple[str, ...]:
        recipe = self.recipe
        asked = [each for given in self.options.pythons for each in given.replace(",", " ").split()]
        untested = recipe.no_interpreter.get(arch.name, ())
        if not asked:
            asked = [python for python in recipe.pythons if python not in untested]
            why = f"those that can be tested on {arch.name}" if untested else "all of the recipe's"
            self.reasons.append(f"--python {', '.join(asked)}: {why}")
        for python in dict.fromkeys(asked):
            if python not in recipe.pythons:
                message = f"Python {python} is not in the recipe {self.entry.name}."
                self.problems.append(Error(message, choices("", recipe.pythons)))
        return tuple(python for python in recipe.pythons if python in asked)

    def sources(self) -> str:
        asked, recipe = self.options.sources, self.recipe
        _one_of("--sources", asked, SOURCES)
        usual = "debian" if recipe.debian else "upstream"
        if not asked:
            why = "the recipe names them" if recipe.debian else "the recipe names no others"
            self.reasons.append(f"--sources {usual}: {why}")
        elif asked == "debian" and not recipe.debian:
            message = f"--sources debian: {self.entry.name} names no sources from Debian."
            self.problems.append(Error(message, "Use --sources upstream."))
        if (asked or usual) not in self.product.sources:
            raise Error(
                f"{self.entry.name} builds only the sources that its recipe names, from Debian.",
                "Give another tree to --source, and leave out --sources and any patch number.",
            )
        return asked or usual

    def name(self) -> str | None:
        try:
            if self.options.name is not None:
                canonicalize_name(self.options.name, validate=True)
        except InvalidName:
            message = f"--name {self.options.name!r} is not valid for a distribution."
            self.problems.append(Error(message, "Use letters and digits, with - or _ between."))
        return self.options.name

    def build_tag(self) -> str | None:
        if (tag := self.options.build_tag) is None or re.fullmatch(r"\d\w{0,31}", tag, re.ASCII):
            return tag
        self.problems.append(Error(f"--build-tag {tag} is not valid.", "Give a number, such as 1."))
        return None

    def jobs(self) -> int:
        asked, machine = self.options.jobs, self.machine
        if machine.memory <= _SMALL_MEMORY and not has_swap():
            self.reasons.append(
                f"warning: with {human_size(machine.memory)} of memory and no swap, a compiler may "
                "be killed. Add a swap file, or cross-compile on a larger machine with --board."
            )
        if asked is not None:
            if asked.isdecimal() and int(asked) > 0:
                return int(asked)
            self.problems.append(Error(f"--jobs {asked} is not valid.", "Give a number from 1 up."))
        if self.options.remote_executor:
            self.reasons.append(f"--jobs {_FARM_JOBS}: the workers compile; give their cores")
            return _FARM_JOBS
        each = self.product.memory_per_job
        jobs = max(1, min(machine.cores, (machine.memory - TOOL_MEMORY) // each))
        has = f"{machine.cores} cores and {human_size(machine.memory)}"
        self.reasons.append(f"--jobs {jobs}: {has}, at {human_size(each)} a job")
        return jobs


def _one_of(flag: str, given: str | None, valid: Sequence[str]) -> None:
    if given is not None and given not in valid:
        raise Error(f"{flag} {given} is not valid.", choices(given, valid))
