"""`build`: from a recipe to tested wheels."""

from pathlib import Path
from typing import Annotated

from tfwheels.cli import output, summaries
from tfwheels.cli.options import Json
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Problems
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.run import changes, deadline
from tfwheels.run.submission import Submission, run
from tfwheels.run.supply import Supply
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
    options, house = each[0], Wheelhouse(Path(wheelhouse), Store.default().failures)
    changes.keep_out(options.source, wheelhouse=house.path, cache=Store.default().root)
    builds = submissions(recipe, each)
    if dry_run:
        chosen = [it.preview() for it in builds]
        return summaries.show_plans(chosen, json, builds[0].supply.lock, house.path)
    with reporting() as reporter:
        outcomes = run(builds, house, reporter)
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


def submissions(recipe: str, each: list[Options]) -> list[Submission]:
    entry, supply = catalog.find(recipe), Supply()
    if path := each[0].bundle:
        from tfwheels.bundle.archive import Bundle
        from tfwheels.bundle.supply import BundleSupply

        supply = BundleSupply(Bundle.open(Path(path)))
    return [Submission(entry, options, supply) for options in each]
