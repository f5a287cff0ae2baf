"""Tests anybody's wheel: natively if it is for this machine, and otherwise under QEMU."""

import platform
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from tfwheels import payload
from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.run import boards
from tfwheels.run.runner import Runner
from tfwheels.steps.board import Board
from tfwheels.steps.runtime import Runtime, Sandbox, qemu, this_system
from tfwheels.steps.smoke_test import SmokeTestFile
from tfwheels.target import Target, cpus, find_arch, instructions, selection
from tfwheels.wheel import stand_in
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.create import escaped
from tfwheels.wheel.platforms import Platform, dotted
from tfwheels.wheel.pythons import exact_python
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import Receipt, Trial

_SYSROOTS = ("2.17", "2.28", "2.34")  # The glibc versions that conda-forge packages.


def test(
    path: Path,
    wheelhouse: Wheelhouse,
    runner: Runner,
    board: Board | None = None,
    then: Callable[[Sandbox], None] = lambda _: None,
) -> tuple[Receipt, Error | None]:
    """Write the wheel's receipt, and return it with the reason if the wheel may not ship."""
    folders = dict.fromkeys(each.resolve() for each in (wheelhouse.path, path.parent))
    links = tuple(str(each) for each in folders if each.is_dir())
    with Wheel(path) as wheel:
        project, script = stand_in.provider(wheel), payload.smoke(escaped(wheel.name))
    beside = [_provider(path, project, [*folders], runner, board)] if project else []
    runtime, failure = runtime_for([*beside, path][0], runner, board), None

    def run(copy: Path) -> tuple[Trial, ...]:
        nonlocal failure
        step = SmokeTestFile(
            title=f"test {path.name}",
            wheel=str(copy),
            runtime=runtime,
            links=links,
            alongside=tuple(map(str, beside)),
            script=script if beside else None,
            then=then,
        )
        runner.reporter.planned(runner.pending([step]))
        if runner.pending(list(step.needs)):
            runner.announce_downloads([step])
        try:
            runner.ensure(step)
        except Error as error:
            failure = error
        record = runner.record(step)
        if failure and not (record and record.trials):  # That says nothing about the wheel.
            raise failure
        return record.trials if record else ()

    with runner.results.store.scratch() as folder:
        receipt = wheelhouse.test(path, run, folder)
    if not path.exists() or sha256(path) != receipt.sha256:
        message = f"{path} was replaced during its test. The receipt is for the bytes that ran."
        return receipt, Error(message, "Test it again, once nothing is writing it.")
    if receipt.status == "failed" and not failure:
        return receipt, receipt.failure(f"{path.name} passed here, but failed on another machine.")
    return receipt, failure


def _provider(
    path: Path, project: str, folders: list[Path], runner: Runner, board: Board | None
) -> Path:
    """The wheel to test a stand-in with: the newest one of that project which can be run."""
    with Wheel(path) as wheel:
        pattern = f"{escaped(project)}-*_{Platform.all_of(wheel.tags)[0].arch}.whl"
    folders += [each.parent for each in folders if each.name == stand_in.ON_REQUEST]
    found = [each for folder in folders for each in folder.glob(pattern)]
    for each in sorted(found, key=lambda it: (parse_wheel_filename(it.name)[1], it), reverse=True):
        with suppress(Error):
            runtime_for(
                boards.fitting([each], board, runner.reporter.note, named=True)[0], runner, board
            )
            return each
    raise Error(
        f"{path.name} needs a wheel of {project}, and none that can be run is beside it.",
        "Give --wheelhouse the folder that has one.",
    )


def runtime_for(path: Path, runner: Runner, board: Board | None = None) -> Runtime:
    """A Python that the wheel runs on. It has a sysroot if it is to be emulated."""
    if board:
        return boards.runtime(path, board)
    with Wheel(path) as wheel:
        python = _python(wheel)
        target, foreign = _target(wheel, runner.machine.arch)
        cpu = instructions.for_variant(cpus.variant(wheel.version), target.arch)
    if cpu and (foreign or not cpu.runs_on(selection.own_features(runner.machine.arch))):
        if not selection.emulates(cpu):
            message = f"{path.name} is for {cpu.name}, which neither this machine nor its QEMU has."
            raise Error(message, "Run this command on such a machine.")
        target, foreign = replace(_target(wheel, "")[0], cpu=cpu), True
    if foreign:
        qemu(target.arch)
    return runner.resolver.settle(lambda inputs: inputs.runtime(python, target, emulated=foreign))


def _python(wheel: Wheel) -> str:
    if exact := exact_python(wheel):
        return exact
    if any(tag.abi in ("none", "abi3") and tag.interpreter[2:3] == "3" for tag in wheel.tags):
        return ".".join(platform.python_version_tuple()[:2])
    raise wheel.error("it is not for a standard CPython 3", "Test it on its own interpreter.")


def _target(wheel: Wheel, here: str) -> tuple[Target, bool]:
    platforms = Platform.all_of(wheel.tags)
    if not platforms and all(tag.platform != "any" for tag in wheel.tags):
        raise wheel.error("it is not for Linux", "Test it on its own system.")
    if not platforms or platforms[0].arch == here:
        return this_system(find_arch(here)), False
    floor = Version(dotted(platforms[0].libc) or "0")
    glibc = next((each for each in _SYSROOTS if Version(each) >= floor), _SYSROOTS[-1])
    return Target(find_arch(platforms[0].arch), glibc), True
