"""The verbs that time wheels, and set the results of several machines side by side."""

import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from tfwheels.cli import output
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import WHEEL_FLAGS, verb
from tfwheels.errors import Error, Problems
from tfwheels.files import atomic
from tfwheels.runner.start import running
from tfwheels.wheelhouse.folder import Wheelhouse

if TYPE_CHECKING:
    from tfwheels.bench.report import Section

_MOST = 1000  # Of threads, or of rounds.


@verb(
    WHEEL_FLAGS
    | {
        "model": "A .tflite file, or a folder of them, in place of the standard six. Repeatable.",
        "profile": "Also record a TensorBoard profile of training (full TensorFlow).",
        "threads": "Threads for each wheel (default: 1).",
        "rounds": "How often each wheel takes its turn at each model (default: 7).",
        "out": "The bench file to write (default: bench-DATE-TIME.json in the wheelhouse).",
    },
    repeatable=["wheel", "model"],
)
def bench(
    _: Context,
    wheelhouse: str = "wheelhouse",
    wheel: list[str] | None = None,
    model: list[str] | None = None,
    profile: bool = False,
    threads: str = "1",
    rounds: str = "7",
    out: str = "",
) -> None:
    """Time wheels against the stock one from PyPI, and check that their outputs agree."""
    from tfwheels.bench import summary
    from tfwheels.runner import bench as timing
    from tfwheels.runner import bench_field, bench_models
    from tfwheels.runner.bench_heat import Settings

    house = Wheelhouse(Path(wheelhouse))
    path = Path(out or house.path / f"bench-{time.strftime('%Y%m%d-%H%M%S')}.json")
    settings = Settings(
        threads=_count("--threads", threads),
        rounds=_count("--rounds", rounds),
        links=(house.path,) if house.path.is_dir() else (),
        profiles=path.parent.absolute() / f"{path.stem}-profile" if profile else None,
    )
    wheels = bench_field.candidates(house.select(wheel or []), named=bool(wheel))
    models = bench_models.given(model or [])
    timing.check(wheels, models, settings)
    _claim(path, b'"tfwheels-bench"')
    with reporting() as reporter, running("bench", reporter) as runner:
        results, problems = timing.bench(wheels, models, settings, path, runner)
    _show(summary.sections(results))
    output.result(f"Results: {path}")
    if settings.profiles and settings.profiles.is_dir():
        output.result(f"Profiles, for `tensorboard --logdir`: {settings.profiles}")
    if problems:
        raise Problems("Not every wheel ran and agreed with the stock one:", problems)


@verb(
    {
        "result": "A bench file or a wheel's receipt, from any machine. Repeatable.",
        "out": "The HTML page to write (default: ./comparison.html).",
    },
    repeatable=["result"],
)
def compare(_: Context, result: list[str] | None = None, out: str = "comparison.html") -> None:
    """Set bench results, profiles and build receipts side by side, here and on an HTML page."""
    from tfwheels.bench import comparison, files, page

    if not result:
        raise Error("There is nothing to compare.", files.REMEDY)
    sections = list(comparison.sections({name: files.read(Path(name)) for name in result}))
    _claim(Path(out), page.TITLE.encode())
    with atomic(Path(out)) as partial:
        partial.write_text(output.plain(page.page(sections)), encoding="utf-8")
    _show(sections)
    output.result(f"Page: {out}")


def _count(flag: str, text: str) -> int:
    if text not in map(str, range(1, _MOST + 1)):
        raise Error(f"{flag} cannot be {text!r}.", f"Give a whole number from 1 to {_MOST}.")
    return int(text)


def _claim(path: Path, signature: bytes) -> None:
    """Make sure that `path` can be written, and replaces only an earlier file of its kind."""
    remedy = "Give --out the name of a new file."
    if path.exists():
        if not path.is_file():
            raise Error(f"{path} is not a file.", remedy)
        with path.open("rb") as file:
            if (start := file.read(512)) and signature not in start:
                raise Error(f"{path} holds something else, which would be lost.", remedy)
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()


def _show(sections: Iterable["Section"]) -> None:
    for section in sections:
        if section.title:
            output.result(section.title)
        output.table(section.header, section.rows)
        for note in section.notes:
            output.result(note)
        output.result("")


VERBS = (bench, compare)
