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
    each: list[Options],
    wheelhouse: Annotated[
        str, "--wheelhouse DIR", "Where the wheels go (default: ./wheelhouse)."
    ] = "wheelhouse",
    json: Json = False,
    dry_run: Annotated[bool, "--dry-run", "Show the plan, and change nothing."] = False,
) -> None:
    """Build a recipe from source into tested wheels."""
    options, house = each[0], Wheelhouse(Path(wheelhouse))
    remote = Remote.of(options.remote_cache, options.remote_executor)
    entry = catalog.find(recipe)
    changes.keep_out(options.source, wheelhouse=house.path, cache=Store.default().root)
    brought = Bundle.open(Path(options.bundle)) if options.bundle else None
    sources = [InputSource(entry, one, Machine.here(), brought) for one in each]
    chosen = [source.choose() for source in sources]
    if dry_run:
        bundled = brought.manifest.lock if brought else Lock()
        chosen = [system.read(choices, Host(), pull=False) for choices in chosen]
        return summaries.show_plans(chosen, json, bundled, house.path)
    outcomes, limit = [Outcome(it.request) for it in chosen], deadline.seconds(options.stop_after)
    with reporting() as reporter, running(recipe, reporter, chosen[0].jobs, remote) as connected:
        try:
            with deadline.after(limit):
                for source, first, outcome in zip(sources, chosen, outcomes, strict=True):
                    with source.ready(first, connected) as (choices, runner):
                        reporter.note("\n".join(choices.reasons))
                        run_build(choices, house, runner, outcome)
            if not any(it.failed for it in outcomes):
                connected.workspaces.farm.prune(
                    [p for it in outcomes for p in it.compiled], reporter
                )
        except deadline.OutOfTime:
            for outcome in outcomes:
                outcome.stopped = True
    summaries.show_wheels(outcomes, json)
    output.note(reporter.wall_times())
    for outcome in outcomes:
        summaries.show_install(outcome, house.path)
    if failed := [pair for outcome in outcomes for pair in outcome.failed.items()]:
        labels = ", ".join(dict(failed))
        raise Problems(f"No wheel of {labels}:", dict.fromkeys(error for _, error in failed))
    if outcomes[0].stopped:
        elsewhere = ", here or wherever --remote-cache is" if options.remote_cache else ""
        output.note(f"Stopped after {options.stop_after}. The same command goes on{elsewhere}.")
        raise SystemExit(deadline.STATUS)
    return None
