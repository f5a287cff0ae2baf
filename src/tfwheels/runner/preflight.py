"""The one check before any compile. It lists everything that is missing or wrong."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from tfwheels.errors import FREE_SPACE, Error, Problems
from tfwheels.files import human_size
from tfwheels.plan.build import Plan
from tfwheels.plan.step import Step, only
from tfwheels.plan.steps import Assemble, Compile, Fetch, Install, Test, Unpack
from tfwheels.recipe.products import PRODUCTS
from tfwheels.runner.choose import BAZEL_MEMORY
from tfwheels.runner.engine import Runner
from tfwheels.runner.trial import qemu

_GROWTH = 5  # About how much larger an archive is once unpacked.

# Patches are tried on their sources. Once the build is known to fail, that is worth no long wait.
_QUICK_DOWNLOAD = 20 * 10**6


def preflight(plan: Plan, runner: Runner, wheelhouse: Path, known: list[Error]) -> None:
    pending = runner.pending(list(plan.wheels.values()))
    problems = [
        *known,
        *_tools(pending),
        *_memory(plan, pending, runner),
        *_disk(plan, pending, runner),
        *_writable(wheelhouse),
    ]
    if not problems:
        runner.announce_downloads(list(plan.wheels.values()))
    hopeless = bool(problems)
    for step in _patched(pending) if shutil.which("patch") else ():
        if hopeless and not _quick(step, runner):
            runner.reporter.note(f"Not tried, as it needs a download first: {step.title}.")
            continue
        try:
            runner.ensure(step)
        except Error as error:
            problems += [error] if error not in problems else []
    if problems:
        raise Problems("The build cannot start:", problems)


def _patched(pending: list[Step]) -> list[Assemble]:
    return [step for step in only(Assemble, pending) if step.patches]


def _quick(step: Step, runner: Runner) -> bool:
    sizes = [each.file.size for each in only(Fetch, runner.pending([step]))]
    return sum(size or _QUICK_DOWNLOAD for size in sizes) < _QUICK_DOWNLOAD


def _tools(pending: list[Step]) -> Iterator[Error]:
    remedy = "Run ./bootstrap in a checkout, or install your system's {} package."
    if _patched(pending) and not shutil.which("patch"):
        yield Error("patch is not installed.", remedy.format("patch"))
    if only(Compile, pending) and not shutil.which("bash", path="/bin:/usr/bin"):
        yield Error("bash is not in /bin, where Bazel needs it.", remedy.format("bash"))
    for arch in {step.runtime.target.arch for step in only(Test, pending) if step.runtime.sysroot}:
        try:
            qemu(arch)
        except Error as error:
            yield error


def _memory(plan: Plan, pending: list[Step], runner: Runner) -> Iterator[Error]:
    needed = BAZEL_MEMORY + PRODUCTS[plan.request.entry.recipe.product].memory_per_job
    if only(Compile, pending) and runner.machine.memory < needed:
        yield Error(
            f"Bazel and one compiler need {human_size(needed)} of memory; "
            f"there is {human_size(runner.machine.memory)}.",
            "Raise the container's limit, or cross-compile on a larger machine with --arch.",
        )


def _disk(plan: Plan, pending: list[Step], runner: Runner) -> Iterator[Error]:
    store = runner.results.store
    unpacked = [package for step in only(Install, pending) for package in step.packages]
    unpacked += [step.archive for step in only(Unpack, pending) if not step.only]
    needed = sum(step.file.size or 0 for step in only(Fetch, pending))
    needed += _GROWTH * sum(step.file.size or 0 for step in unpacked)
    workspaces = {step.configure.workspace for step in only(Compile, pending)}
    if any(not (store.root / "work" / name).exists() for name in workspaces):
        needed += PRODUCTS[plan.request.entry.recipe.product].disk
    if (free := store.free_space()) < needed:
        message = f"The build needs about {human_size(needed)} more in {store.root}"
        yield Error(f"{message}, which has {human_size(free)} free.", FREE_SPACE)


def _writable(wheelhouse: Path) -> Iterator[Error]:
    path = wheelhouse.absolute()
    existing = next(each for each in (path, *path.parents) if each.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        yield Error(f"{wheelhouse} is not a folder that you can write to.", "Change --wheelhouse.")
