"""`test`: finished wheels, installed and run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from tfwheels.bench import models
from tfwheels.bench.model_trial import try_model
from tfwheels.cli import output
from tfwheels.cli.options import On, Wheels
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Error, Problems
from tfwheels.run import boards, wheel_test
from tfwheels.run.runner import running
from tfwheels.steps.runtime import Sandbox
from tfwheels.wheel.tensorflow import providing


@verb("Check and mend wheels", "", "dist/*.whl", "--model detector.tflite --on pi@raspberrypi")
def test(
    wheels: Wheels,
    model: Annotated[
        Sequence[str], "--model PATH", "Also try your own .tflite file, or a folder of them."
    ] = (),
    on: On = "",
) -> None:
    """Install each wheel by itself, compute something with it, and write its receipt."""
    rows: list[tuple[str, str, str]] = []
    lines: list[str] = []
    problems: list[Error] = []
    paths, chosen = wheels.paths(), models.given(list(model))
    lites = providing("tflite_runtime", paths) if chosen else []
    if chosen and not lites:
        raise Error("--model is for tflite-runtime, and no wheel is that.", "Leave it out.")

    def try_models(wheel: Path, sandbox: Sandbox) -> None:
        for each in chosen if wheel in lites else ():
            lines.append(f"{each.name} on {wheel.name}:")
            for found in try_model(sandbox, each):
                lines.append(f"  {found.message if isinstance(found, Error) else found}")
                problems.extend([found] if isinstance(found, Error) else [])

    with boards.reach(on) as board, reporting() as reporter, running("test", reporter) as runner:
        for path in boards.fitting(paths, board, reporter.note, named=bool(wheels.named)):
            try:
                then = partial(try_models, path)
                receipt, failure = wheel_test.test(path, wheels.house, runner, board, then)
                rows.append((str(path), receipt.status, receipt.sha256))
            except Error as error:
                failure = error
                rows.append((str(path), "not run", ""))
            problems += [failure] if failure else []
    output.table(("wheel", "test", "SHA-256"), rows)
    for line in lines:
        output.result(line)
    if failed := sum(status != "passed" for _, status, _ in rows):
        raise Problems(f"{failed} of {len(rows)} did not pass:", problems)
    if problems:
        raise Problems("The wheels passed, but not every model did:", dict.fromkeys(problems))
