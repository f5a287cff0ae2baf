"""`lock`: the hashes of a recipe's downloads."""

from typing import Annotated

from tfwheels.authoring.lock import relock
from tfwheels.cli import output
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.recipe import catalog
from tfwheels.run.runner import running
from tfwheels.target import find_arch


@verb("Recipes and the cache", "2.6", "2.6 --upgrade")
def lock(
    recipe: Annotated[str, "[--recipe] RECIPE", "Which recipe's lock to write."],
    upgrade: Annotated[bool, "--upgrade", "Resolve every input again."] = False,
) -> None:
    """Record the name and hash of every file that a recipe's builds download."""
    entry = catalog.find(recipe)
    with reporting() as reporter, running("lock", reporter) as runner:
        host = find_arch(runner.machine.arch)
        path, written = relock(entry, host, runner, upgrade=upgrade)
    output.result(f"{path}: {len(written.files)} files")
