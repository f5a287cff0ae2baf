"""Every check of whether this machine can do a build. Nothing is downloaded or changed."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.remote.services import Remote
from tfwheels.run import changes, offline
from tfwheels.run.choose import Choices
from tfwheels.run.forecast import forecast
from tfwheels.run.preflight import engine, local, sources
from tfwheels.run.preflight.check import Check
from tfwheels.run.runner import Runner
from tfwheels.run.submission import Submission
from tfwheels.steps.reporter import Reporter
from tfwheels.steps.workspaces import Workspaces


def checks(asked: Submission, choices: Choices, house: Path, reporter: Reporter) -> Iterator[Check]:
    request, options, supply = choices.request, asked.options, asked.supply
    runner = Runner.here("doctor", reporter, Workspaces(ExitStack(), 1))
    ahead, store = forecast(request, runner.results, supply.lock), runner.results.store
    yield from (Check.failed("flags", error) for error in choices.problems)
    yield from local.checks(request, ahead.pending, runner.machine, store, house)
    try:
        changes.keep_out(options.source, wheelhouse=house, cache=store.root)
    except Error as error:
        yield Check.failed("flags", error)
    if options.patches and local.patched(ahead.pending):
        yield Check("patches", "unknown", "The build tries them on the source, before compiling.")
    if ahead.pending:
        absent = engine.leave if options.offline or supply.images else engine.look_up
        yield from engine.checks(request, runner.host, runner.machine, absent)
    yield from supply.checks()
    if options.offline:
        with tempfile.TemporaryDirectory() as index:
            missing = offline.prepare(request, runner.offline(Path(index)), supply)
            problems = [Check.failed("inputs", error) for error in missing]
        yield from problems or [Check("inputs", "ok", "Nothing needs a download.")]
    else:
        yield from sources.checks(ahead, runner.mirrors)
        yield from sources.services(Remote.of(options.remote_cache, options.remote_executor))
