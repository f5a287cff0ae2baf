"""`test`: finished wheels, installed and run."""

from tfwheels.cli import output
from tfwheels.cli.options import Wheels
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Error, Problems
from tfwheels.run import wheel_test
from tfwheels.run.runner import running


@verb("Check and mend wheels", "", "dist/*.whl")
def test(wheels: Wheels) -> None:
    """Install each wheel by itself, compute something with it, and write its receipt."""
    rows: list[tuple[str, str, str]] = []
    problems: list[Error] = []
    paths = wheels.paths()
    with reporting() as reporter, running("test", reporter) as runner:
        for path in paths:
            try:
                receipt, failure = wheel_test.test(path, wheels.house, runner)
                rows.append((str(path), receipt.status, receipt.sha256))
            except Error as error:
                failure = error
                rows.append((str(path), "not run", ""))
            problems += [failure] if failure else []
    output.table(("wheel", "test", "SHA-256"), rows)
    if problems:
        raise Problems(f"{len(problems)} of {len(paths)} did not pass:", problems)
