"""A place besides the mirrors from which a build's inputs come."""

from collections.abc import Collection, Iterator

from tfwheels.errors import Error
from tfwheels.machine import Machine
from tfwheels.plan.options import Options
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.lock import Lock
from tfwheels.recipe.model import Recipe
from tfwheels.run.choose import Choices, choose
from tfwheels.run.preflight.check import Check
from tfwheels.run.runner import Runner

CANNOT_START = "The build cannot start:"


class Supply:
    """This one holds nothing, and serves an ordinary build. A bundle is a subclass."""

    lock = Lock()  # It holds every file of this.
    hashes: Collection[str] = ()  # Those of all that it holds.
    images: Collection[str] = ()
    ref: str | None = None  # The git ref that it was made for.
    commit: str | None = None

    def choose(self, entry: Entry, recipe: Recipe, options: Options, machine: Machine) -> Choices:
        return choose(entry, recipe, options, machine)

    def load(self, choices: Choices, runner: Runner) -> list[Error]:
        """Put what it holds into the cache, and return what went wrong."""
        return []

    def checks(self) -> Iterator[Check]:
        return iter(())
