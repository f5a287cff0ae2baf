"""Can this machine do that build? `doctor`, the dry run and the build itself ask the same checks.

Each says all that is wrong at once. The dry run leaves out those that need an engine or a network.
"""

import shutil
from pathlib import Path

from tfwheels.errors import Error, Problems
from tfwheels.plan.request import Request
from tfwheels.run.preflight import engine, local
from tfwheels.run.runner import Runner
from tfwheels.steps.base import Stage, Step, only
from tfwheels.steps.fetch import Fetch

# Patches are tried on their sources. Once the build is known to fail, that is worth no long wait.
_QUICK_DOWNLOAD = 20 * 10**6


def preflight(
    request: Request, goals: list[Step], runner: Runner, wheelhouse: Path, known: list[Error]
) -> None:
    """Before a build, which may pull the image, and try the patches and flags on the source."""
    pending, store = runner.pending(goals), runner.results.store
    checks = list(local.checks(request, pending, runner.machine, store, wheelhouse))
    hopeless = bool(known or any(check.problem for check in checks))
    if not hopeless:
        runner.announce_downloads(goals)
    if pending:
        absent = engine.leave if hopeless else engine.start
        checks += engine.checks(request, runner.host, runner.machine, absent)
    problems = [*known, *(check.problem for check in checks if check.problem)]
    for step in [*local.patched(pending), *(it for it in pending if it.stage == Stage.CHECK)]:
        if local.patched(runner.pending([step])) and not shutil.which("git"):
            continue
        if problems and not _quick(step, runner):
            runner.reporter.note(f"Not tried, as it needs a download first: {step.title}.")
            continue
        try:
            runner.ensure(step)
        except Error as error:
            problems += [error] if error not in problems else []
    if problems:
        raise Problems("The build cannot start:", problems)


def _quick(step: Step, runner: Runner) -> bool:
    sizes = [each.file.size for each in only(Fetch, runner.pending([step]))]
    return sum(size or _QUICK_DOWNLOAD for size in sizes) < _QUICK_DOWNLOAD
