"""Checks that run no program and write nothing: programs, memory, disk and folders."""

import os
import platform
import shutil
from collections.abc import Iterator
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.files import human_size
from tfwheels.machine import Machine
from tfwheels.plan.products import product_of
from tfwheels.plan.request import Request
from tfwheels.recipe.model import Git
from tfwheels.run.choose import TOOL_MEMORY
from tfwheels.run.preflight import distribution
from tfwheels.run.preflight.check import Check
from tfwheels.steps.assemble import Assemble
from tfwheels.steps.base import Step, only
from tfwheels.steps.compiling import Compiling, Configuring
from tfwheels.steps.fetch import Fetch, Unpack
from tfwheels.steps.install import Install
from tfwheels.steps.runtime import qemu
from tfwheels.steps.smoke_test import SmokeTest
from tfwheels.store.cache import Store

_GROWTH = 5  # About how much larger an archive is once unpacked.


def checks(
    request: Request, pending: list[Step], machine: Machine, store: Store, wheelhouse: Path
) -> Iterator[Check]:
    """Of what the `pending` steps need."""
    yield from _programs(request, pending)
    if only(Compiling, pending):
        yield _memory(request, machine)
    yield _disk(request, pending, store)
    yield from _writable("cache", store.root, "Set TFWHEELS_CACHE to another.")
    if os.statvfs(_existing(store.root)).f_flag & os.ST_NOEXEC:
        message = (
            f"{store.root} is on a file system that is mounted noexec, so no compiler can run."
        )
        yield Check("cache", "problem", message, "Set TFWHEELS_CACHE to a folder on another.")
    yield from _writable("wheelhouse", wheelhouse, "Change --wheelhouse.")


def patched(pending: list[Step]) -> list[Assemble]:
    return [step for step in only(Assemble, pending) if step.patches]


def _programs(request: Request, pending: list[Step]) -> Iterator[Check]:
    if patched(pending) or (pending and isinstance(request.recipe.source, Git)):
        yield _program("git")
    if pending and request.image:
        yield _program(request.engine)
    if pending and not (request.image or request.setup.brings_compiler):
        yield _program("g++")
    for step in () if request.image else only(Compiling, pending)[:1]:
        yield from (_program(name, path="/bin:/usr/bin") for name in step.system_programs)
    if only(Compiling, pending) and not request.image and platform.libc_ver()[0] != "glibc":
        message = "The build's tools need glibc, which this system lacks."
        yield Check("C library", "problem", message, "Add --engine podman or --engine docker.")
    runtimes = [step.runtime for step in only(SmokeTest, pending)]
    for arch in {each.target.arch for each in runtimes if each.emulated_cpu}:
        try:
            yield Check("qemu", "ok", qemu(arch))
        except Error as error:
            yield Check("qemu", "problem", error.message, distribution.install("qemu-user-static"))


def _program(name: str, path: str | None = None) -> Check:
    if found := shutil.which(name, path=path):
        return Check(name, "ok", found)
    message = f"{name} is not installed{f' in {path}' if path else ''}."
    return Check(name, "problem", message, distribution.install(name))


def _memory(request: Request, machine: Machine) -> Check:
    needed = TOOL_MEMORY + product_of(request.entry).memory_per_job
    message = f"The build needs {human_size(needed)} of memory for one compiler; "
    message += f"there is {human_size(machine.memory)}."
    if machine.memory >= needed:
        return Check("memory", "ok", message)
    remedy = "Raise the container's limit, or cross-compile on a larger machine with --arch."
    return Check("memory", "problem", message, remedy)


def _disk(request: Request, pending: list[Step], store: Store) -> Check:
    unpacked = [package for step in only(Install, pending) for package in step.packages]
    unpacked += [step.archive for step in only(Unpack, pending) if not step.only]
    sizes = [step.file.size for step in only(Fetch, pending)]
    needed = sum(filter(None, sizes)) + _GROWTH * sum(step.file.size or 0 for step in unpacked)
    workspaces = {step.workspace for step in only(Configuring, pending)}
    if any(not (store.root / "work" / name).exists() for name in workspaces):
        needed += (request.recipe.disk_gb or 0) * 10**9 or product_of(request.entry).disk
    free = store.free_space()
    message = f"{store.root} has {human_size(free)} free"
    if needed:
        message += f", and the build needs an estimated {human_size(needed)}"
        message += ", besides downloads of unknown size" * (None in sizes)
    if free >= needed:
        return Check("disk", "ok", f"{message}.")
    remedy = "Set TFWHEELS_CACHE to a folder on a larger disk, or see `tfwheels clean`."
    return Check("disk", "problem", f"{message}.", remedy)


def _existing(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())


def _writable(subject: str, folder: Path, remedy: str) -> Iterator[Check]:
    path = folder.absolute()
    existing = next(each for each in (path, *path.parents) if os.path.lexists(each))
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        yield Check(subject, "problem", f"{folder} is not a folder that you can write to.", remedy)
