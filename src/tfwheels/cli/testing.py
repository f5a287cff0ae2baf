"""The verb that tests finished wheels."""

from pathlib import Path

from invoke.context import Context

from tfwheels.cli import output
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import WHEEL_FLAGS, verb
from tfwheels.errors import Error, Problems
from tfwheels.runner.start import running
from tfwheels.wheelhouse.folder import Wheelhouse


@verb(WHEEL_FLAGS, repeatable=["wheel"])
def test(_: Context, wheelhouse: str = "wheelhouse", wheel: list[str] | None = None) -> None:
    """Install each wheel afresh, compute something with it, and write its receipt."""
    from tfwheels.runner import testing

    house = Wheelhouse(Path(wheelhouse))
    rows: list[tuple[str, str, str]] = []
    problems: list[Error] = []
    paths = house.select(wheel or [])
    with reporting() as reporter, running("test", reporter) as runner:
        for path in paths:
            try:
                receipt, failure = testing.test(path, house, runner)
                rows.append((str(path), receipt.status, receipt.sha256))
            except Error as error:
                failure = error
                rows.append((str(path), "not run", ""))
            problems += [failure] if failure else []
    output.table(("wheel", "test", "SHA-256"), rows)
    if problems:
        raise Problems(f"{len(problems)} of {len(paths)} did not pass:", problems)


VERBS = (test,)
