"""What every product offers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tfwheels.bazel.remote import check_flags
from tfwheels.errors import Error
from tfwheels.plan import bazel
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.options import Options
from tfwheels.plan.request import Request, Setup
from tfwheels.recipe.model import NO_BAZEL, Compiler, Recipe
from tfwheels.steps.base import Step
from tfwheels.target import Arch
from tfwheels.tree import Tree


@dataclass(frozen=True)
class Goal:
    """One wheel for a Python or, with no `python`, a stand-in or an archive.

    `isolated` makes it in a workspace of its own, should the shared one give a wheel that fails.
    """

    project: str
    python: str
    last: Step
    isolated: Step | None = None
    stands_in: bool = False
    folder: str = ""  # Within the wheelhouse.


class Product(Protocol):
    distribution: str  # The default name, in which `{arch}` stands for the architecture.
    memory_per_job: int
    disk: int  # For the compile's output.
    ignores: tuple[str, ...]  # The fields of a recipe that it has no use for.
    refused_flags: Mapping[str, str]  # The fields of Options that it refuses, each with a remedy.
    sources: tuple[str, ...]  # What --sources may be.
    refused: Mapping[str, str]  # Why no release of it has an architecture.

    def mistakes(self, recipe: Recipe) -> Iterator[Error]:
        """What it cannot do without, and the recipe lacks."""

    def with_options(self, recipe: Recipe, options: Options) -> Recipe:
        """Check the flags that are meant for the build tool, and apply those that choose it."""
        check_flags(options.bazel_flags)
        return bazel.with_version(recipe, options.bazel)

    def setups(self, recipe: Recipe, arch: Arch, here: str, options: Options) -> list[Setup]:
        """The ways to build for `arch` on a machine of the architecture `here`, fastest first."""

    def locked_compiler(self, recipe: Recipe, arch: Arch, setup: Setup) -> Compiler | None:
        """The one that takes the place of the system's, for a setup that brings none."""
        return None

    def compiler(self, request: Request) -> tuple[str, str | None]:
        """What compiles it, and the ABI of libstdc++, which is None beside another C++ library."""

    def image_programs(self, request: Request) -> list[str]:
        """What the build runs of an image's own programs, besides a shell and Python."""
        return []

    def tree_flags(self, request: Request, tree: Path) -> list[str]:
        """The flags that the source itself adds to this build."""
        return Tree(tree).build_options([*request.recipe_flags, *request.bazel_flags])

    def vet(self, request: Request) -> list[str]:
        """Refuse what it cannot do, and return what the user should be told."""

    def goals(self, request: Request, inputs: Inputs, python: str) -> list[Goal]:
        """The steps from source to tested wheels for one Python."""

    def stand_ins(self, request: Request, inputs: Inputs, wheels: list[Goal]) -> list[Goal]:
        """Wheels under Google's names, which require those `wheels`."""
        return []

    def archives(self, request: Request, inputs: Inputs) -> list[Goal]:
        """What it was asked for besides wheels."""
        return []


NO_C_LIBRARY = {"c_library": "Build lite-2.22, which has one."}


def needs_bazel(recipe: Recipe) -> Iterator[Error]:
    if recipe.bazel == NO_BAZEL:
        yield Error("bazel: it is missing.", 'Add the tree\'s own pin, as in bazel=Bazel("6.1.0").')
