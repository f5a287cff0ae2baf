"""`doctor`: can this machine do that build?"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import msgspec

from tfwheels.bundle import offline
from tfwheels.bundle.archive import Bundle
from tfwheels.bundle.inputs import InputSource
from tfwheels.cli import output
from tfwheels.cli.options import Json
from tfwheels.cli.progress import Lines
from tfwheels.cli.verb import verb
from tfwheels.errors import Error
from tfwheels.executor import Host
from tfwheels.machine import Machine
from tfwheels.plan.options import Options
from tfwheels.plan.request import Request
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import Lock
from tfwheels.run import changes, system
from tfwheels.run.forecast import Forecast, forecast
from tfwheels.run.preflight import engine, local, sources
from tfwheels.run.preflight.check import Check
from tfwheels.run.runner import Runner
from tfwheels.steps.bazel.configure import Workspaces
from tfwheels.steps.bazel.remote import Farm, Remote

_MARKS = {"ok": "ok", "problem": "PROBLEM", "unknown": "unknown"}


@verb("Build", "lite-2.22 --board raspberry-pi-4", "2.14 --arch aarch64 --engine docker")
def doctor(
    each: list[Options],
    recipe: Annotated[str, "[--recipe] RECIPE", "As for `build` (default: lite-2.22)."] = (
        "lite-2.22"
    ),
    wheelhouse: Annotated[str, "--wheelhouse DIR", "As for `build`."] = "wheelhouse",
    json: Json = False,
) -> None:
    """Can this machine do that build? List all that it lacks, and how to mend each."""
    documents = [_examine(recipe, options, Path(wheelhouse), json) for options in each]
    if json:
        output.documents(documents)
    if not all(document["ready"] for document in documents):
        raise SystemExit(1)


def _examine(recipe: str, options: Options, wheelhouse: Path, json: bool) -> dict[str, object]:
    bundle = Bundle.open(Path(options.bundle)) if options.bundle else None
    choices = InputSource(catalog.find(recipe), options, Machine.here(), bundle).choose()
    choices = system.read(choices, Host(), pull=False)
    output.note("\n".join(choices.reasons))
    checks = [Check.failed("flags", error) for error in choices.problems]
    checks += _checks(choices.request, options, bundle, wheelhouse)
    problems = sum(check.outcome == "problem" for check in checks)
    if not json:
        _show(checks)
        build = f"{recipe} for {choices.request.target.arch.name}"
        count = f"{problems} problem{'s' * (problems > 1)}"
        output.result(f"Cannot build {build}: {count}." if problems else f"Ready to build {build}.")
    return {"recipe": recipe, "ready": not problems, "checks": msgspec.to_builtins(checks)}


def _checks(
    request: Request, options: Options, bundle: Bundle | None, wheelhouse: Path
) -> Iterator[Check]:
    runner = Runner.here("doctor", Lines(), Workspaces(ExitStack(), 1, Farm()))
    ahead = forecast(request, runner.results, bundle.manifest.lock if bundle else Lock())
    yield from local.checks(
        request, ahead.pending, runner.machine, runner.results.store, wheelhouse
    )
    try:
        changes.keep_out(options.source, wheelhouse=wheelhouse, cache=runner.results.store.root)
    except Error as error:
        yield Check.failed("flags", error)
    if options.patches and local.patched(ahead.pending):
        yield Check("patches", "unknown", "The build tries them on the source, before compiling.")
    is_supplied = options.offline or (bundle and bundle.manifest.images)
    absent = engine.leave if is_supplied else engine.look_up
    if ahead.pending:
        yield from engine.checks(request, runner.host, runner.machine, absent)
    if bundle:
        faults = [Check.failed("bundle", error) for error in bundle.faults()]
        yield from faults or [Check("bundle", "ok", f"{bundle.path} is whole.")]
    if options.offline:
        yield from _offline(ahead, runner, bundle)
    else:
        yield from sources.checks(ahead, runner.mirrors)
        yield from sources.services(Remote.of(options.remote_cache, options.remote_executor))


def _offline(ahead: Forecast, runner: Runner, bundle: Bundle | None) -> list[Check]:
    manifest = bundle.manifest if bundle else None
    with tempfile.TemporaryDirectory() as index:
        lacking = offline.prepare(ahead.plan.request, runner.offline(Path(index)), manifest)
        problems = [Check.failed("inputs", error) for error in lacking]
    return problems or [Check("inputs", "ok", "Nothing needs a download.")]


def _show(checks: list[Check]) -> None:
    width = max(len(check.subject) for check in checks)
    for check in checks:
        lead = f"{_MARKS[check.outcome]:7}  {check.subject:{width}}  "
        text = "\n".join([check.message, *[f"remedy: {check.remedy}"] * bool(check.remedy)])
        output.result(lead + text.replace("\n", "\n" + " " * len(lead)))
