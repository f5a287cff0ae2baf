"""Times wheels against the stock ones, group by group, and writes the bench file."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from tfwheels.bench import groups, stock, summary
from tfwheels.bench.groups import Candidate
from tfwheels.bench.models import standard
from tfwheels.bench.results import BENCH, Bench, TimedGroup
from tfwheels.bench.timer import INFERENCE, TRAINING, Settings, TimeWheels, Workload
from tfwheels.errors import Error
from tfwheels.run.runner import Runner
from tfwheels.steps.board import Board
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import BENCH_TRIAL, Receipt, Trial

# The first releases with a profiler that we can read.
_PROFILERS = {stock.FULL: ("TensorFlow", "2.3"), stock.LITE: (stock.LITE, "2.22.0.20260518")}


def check(wheels: Sequence[Candidate], models: Sequence[Path], settings: Settings) -> None:
    """Refuse what cannot be done, before anything is fetched."""
    full = [each for each in wheels if each.product == stock.FULL]
    if models and len(full) == len(wheels):
        raise Error("--model is for tflite-runtime, and no wheel is that.", "Leave it out.")
    for each in wheels if settings.profiles else ():
        name, first = _PROFILERS[each.product]
        if each.version < Version(first):
            message = f"--profile needs {name} {first} or later, not {each.version}."
            raise Error(message, "Leave it out, or leave that wheel out.")


def bench(
    wheels: Sequence[Candidate],
    models: Sequence[Path],
    settings: Settings,
    out: Path,
    house: Wheelhouse,
    runner: Runner,
) -> tuple[Bench, list[Error]]:
    """Return the results and the findings. `out` is written after each group, so none is lost."""
    started = datetime.now(UTC).isoformat(timespec="seconds")
    board = settings.board
    results = Bench(
        board.machine if board else runner.machine, started, settings.threads[0], groups=()
    )
    problems: list[Error] = []
    for group in groups.grouped(wheels, runner, board):
        workloads = [TRAINING]
        if group.product == stock.LITE:
            models = models or standard(runner)
            workloads = [Workload(model.stem, INFERENCE, model) for model in models]
        step = TimeWheels.of(groups.with_stock(group, runner), workloads, settings)
        runner.ensure(step)
        first, *further = step.timed
        results = replace(
            results, groups=(*results.groups, first), further=(*results.further, *further)
        )
        problems += step.problems
        BENCH.write(out, results)
        for wheel in group.wheels:
            _record(wheel, step.timed, house, board)
    found = (*problems, *summary.disagreements(results))
    return results, list({each.message: each for each in found}.values())


def _record(
    wheel: Candidate, groups: Sequence[TimedGroup], house: Wheelhouse, board: Board | None
) -> None:
    """A wheel fails if it differs from the stock wheel, or cannot run a model that that one ran."""
    verdicts: dict[str, bool] = {}
    for group in groups:
        ours = next(each for each in group.wheels if each.label == wheel.label and not each.stock)
        for model in (each.model for each in (group.stock.timings if group.stock else ())):
            timing = ours.timing(model)
            holds = bool(timing and timing.agreement and timing.agreement.holds)
            verdicts[model] = verdicts.get(model, True) and holds
    if verdicts:
        wrong = ", ".join(model for model, holds in verdicts.items() if not holds)
        facts = {"failed models": wrong} if wrong else {"models": ", ".join(verdicts)}
        receipt = Receipt(ours.wheel, ours.sha256, ours.size, "untested")
        facts |= {"cpu": f"{board.name}, over ssh"} if board else {}
        trial = Trial.now(BENCH_TRIAL, not wrong, facts, board.machine if board else None)
        house.note(wheel.path, receipt.with_tests((trial,)))
