"""`bench`: how fast wheels are."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from tfwheels.bench import groups, models, run, summary
from tfwheels.bench.timer import Settings
from tfwheels.cli import output, sections
from tfwheels.cli.options import On, Wheels
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Error, Problems
from tfwheels.files import claim
from tfwheels.machine import Machine
from tfwheels.run import boards
from tfwheels.run.runner import running

_MOST = 1000  # Of threads, or of rounds.


@verb("Measure", "a/x.whl b/x.whl --model detector.tflite", "--threads 4 --profile")
def bench(
    given: Wheels,
    model: Annotated[
        Sequence[str], "--model PATH", "A .tflite file or a folder, in place of the standard ones."
    ] = (),
    profile: Annotated[
        bool, "--profile", "Also show the time by operator, of each model or of training."
    ] = False,
    threads: Annotated[
        str, "--threads N", "Threads for each wheel: a number, all, or several (default: 1,all)."
    ] = "1,all",
    rounds: Annotated[str, "--rounds N", "Each wheel's turns at each model (default: 7)."] = "7",
    out: Annotated[
        str, "--out FILE", "The results (default: bench-DATE-TIME.json in the wheelhouse)."
    ] = "",
    on: On = "",
) -> None:
    """Time wheels against the stock ones from PyPI, and check that their outputs agree."""
    house = given.house
    path = Path(out or house.path / f"bench-{time.strftime('%Y%m%d-%H%M%S')}.json")
    settings = Settings(
        threads=_threads(threads, Machine.here()),
        rounds=_count("--rounds", rounds),
        links=(house.path,) if house.path.is_dir() else (),
        profiles=path.parent.absolute() / f"{path.stem}-profile" if profile else None,
    )
    wheels = groups.candidates(given.paths(), named=bool(given.named))
    chosen = models.given(list(model))
    run.check(wheels, chosen, settings)
    claim(path, rb'\{\s*"format": "tfwheels-bench"')
    with boards.reach(on) as board, reporting() as reporter, running("bench", reporter) as runner:
        if board:
            settings = replace(settings, threads=_threads(threads, board.machine), board=board)
            paths = [each.path for each in wheels]
            paths = boards.fitting(paths, board, reporter.note, named=bool(given.named))
            wheels = [each for each in wheels if each.path in paths]
        results, problems = run.bench(wheels, chosen, settings, path, house, runner)
    sections.show(summary.sections(results))
    output.result(f"Results: {path}")
    if settings.profiles and settings.profiles.is_dir():
        output.result(f"Profiles, for `tensorboard --logdir`: {settings.profiles}")
    if problems:
        raise Problems("Not every wheel ran and agreed with the stock one:", problems)


def _threads(text: str, machine: Machine) -> tuple[int, ...]:
    words = map(str.strip, text.split(","))
    counts = (machine.cores if each == "all" else _count("--threads", each) for each in words)
    return tuple(dict.fromkeys(counts))


def _count(flag: str, text: str) -> int:
    if text not in map(str, range(1, _MOST + 1)):
        raise Error(f"{flag} cannot be {text!r}.", f"Give a whole number from 1 to {_MOST}.")
    return int(text)
