"""Reaches the machine that --on names, and finds which wheels can run there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from packaging.version import Version

from tfwheels.errors import Error, Problems
from tfwheels.executor.ssh import connect
from tfwheels.steps.board import Board
from tfwheels.steps.runtime import NEWEST_GLIBC, Runtime
from tfwheels.steps.shell import Python
from tfwheels.target import Target, find_arch
from tfwheels.target.probe import Probe
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.check import check
from tfwheels.wheel.pythons import exact_python


@contextmanager
def reach(destination: str) -> Iterator[Board | None]:
    if not destination:
        yield None
        return
    with connect(destination) as ssh:
        yield Board(ssh)


def fitting(
    paths: Sequence[Path], board: Board | None, note: Callable[[str], None], *, named: bool
) -> list[Path]:
    """A wheel for another machine is not run, since its failure would count against it.

    Those that were not `named` are passed over, as a wheelhouse serves several Pythons.
    """
    if not board:
        return [*paths]
    misfits: dict[Path, Error] = {}
    for path in paths:
        for finding in check(path, against=_probe(path, board)).errors:
            if finding.kind.startswith("machine-"):
                misfits.setdefault(path, Error(f"{path.name}: {finding.message}", finding.remedy))
    if misfits and (named or len(misfits) == len(paths)):
        raise Problems(f"Nothing was run on {board.name}:", misfits.values())
    for path in misfits:
        note(f"Skipped {path.name}, which is not for {board.name}.")
    return [path for path in paths if path not in misfits]


def runtime(path: Path, board: Board) -> Runtime:
    probe = _probe(path, board)
    if probe.libc.name != "glibc" or not probe.libc.version:
        raise Error(f"{board.name} has no glibc.", "Use a distribution that has, such as Debian.")
    target = Target(find_arch(probe.arch), min(probe.libc.version, NEWEST_GLIBC, key=Version))
    return Runtime(target, Python(probe.python.version.rpartition(".")[0], None), board=board)


def _probe(path: Path, board: Board) -> Probe:
    with Wheel(path) as wheel:
        return board.probe(exact_python(wheel) or "3")
