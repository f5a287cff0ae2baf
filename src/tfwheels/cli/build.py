"""`build`: from a recipe to tested wheels."""

from pathlib import Path
from typing import Annotated

from tfwheels.bundle.archive import Bundle
from tfwheels.bundle.inputs import InputSource
from tfwheels.cli import output, summaries
from tfwheels.cli.options import Json
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Problems
from tfwheels.executor import Host
from tfwheels.machine import Machine
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import Lock
from tfwheels.run import changes, deadline, system
from tfwheels.run.build import Outcome
from tfwheels.run.build import build as run_build
from tfwheels.run.runner import running
from tfwheels.steps.bazel.remote import Remote
from tfwheels.store.cache import Store
from tfwheels.wheelhouse.folder import Wheelhouse


@verb(
    "Build",
    "lite-2.22 --board raspberry-pi-4 --python 3.11",
    "2.6 --arch aarch64 --python 3.8 3.9 --dry-run",
    "2.14.0 --patch mine.patch",
    "2.22 --remote-cache actions --stop-after 5h30m",
    "lite-2.22 --bundle lite.tar --offline",
)
def build(
    recipe: Annotated[str, "[--recipe] RECIPE", "Which release to build; `recipes` lists them."],
    options: Options,
    wheelhouse: Annotated[
        str, "--wheelhouse DIR", "Where the wheels go (default: ./wheelhouse)."
    ] = "wheelhouse",
    json: Json = False,
    dry_run: Annotated[bool, "--dry-run", "Show the plan, and change nothing."] = False,
) -> None:
    """Build a recipe from source into tested wheels."""
    remote = Remote.of(options.remote_cache, options.remote_executor)
    entry = catalog.find(recipe)
    changes.keep_out(options.source, wheelhouse=Path(wheelhouse), cache=Store.default().root)
    brought = Bundle.open(Path(options.bundle)) if options.bundle else None
    inputs = InputSource(entry, options, Machine.here(), brought)
    choices = inputs.choose()
    if dry_run:
        choices = system.read(choices, Host(), pull=False)
        output.note("\n".join(choices.reasons))
        bundled = brought.manifest.lock if brought else Lock()
        return summaries.show_plan(choices, json, bundled, Path(wheelhouse))
    outcome, limit = Outcome(), deadline.seconds(options.stop_after)
    with reporting() as reporter, running(recipe, reporter, choices.jobs, remote) as connected:
        try:
            with deadline.after(limit), inputs.ready(choices, connected) as (choices, runner):
                reporter.note("\n".join(choices.reasons))
                run_build(choices, Wheelhouse(Path(wheelhouse)), runner, outcome)
        except deadline.OutOfTime:
            outcome.stopped = True
    summaries.show_wheels(choices.request, outcome, json)
    output.note(reporter.wall_times())
    summaries.show_install(choices.request, outcome, Path(wheelhouse))
    if failed := outcome.failed:
        raise Problems(f"No wheel of {', '.join(failed)}:", dict.fromkeys(failed.values()))
    if outcome.stopped:
        elsewhere = ", here or wherever --remote-cache is" if options.remote_cache else ""
        output.note(f"Stopped after {options.stop_after}. The same command goes on{elsewhere}.")
        raise SystemExit(deadline.STATUS)
    return None
