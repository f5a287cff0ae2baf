"""The steps that read TensorFlow's tree, and run nothing of it."""

from collections.abc import Iterator, Sequence

from packaging.version import Version

from tfwheels.bazel.stubs import stub_repositories
from tfwheels.bazel.versions import too_new
from tfwheels.errors import Error, Problems, choices
from tfwheels.steps.assemble import write_texts
from tfwheels.steps.base import Stage, Step
from tfwheels.steps.context import Context
from tfwheels.tree import Tree


class Stub(Step):
    """A folder of empty repositories that satisfy the tree's load statements."""

    area = "sources"

    tree: Step
    names: tuple[str, ...]

    def run(self, context: Context) -> None:
        write_texts(context.out, stub_repositories(context.results.path(self.tree), self.names))


class Verify(Step):
    """Holds the Bazel version and the flags against what the tree accepts."""

    area = "sources"
    stage = Stage.CHECK

    tree: Step
    pin: str
    bazel: str
    flags: tuple[str, ...]

    def run(self, context: Context) -> None:
        found = disagreements(
            Tree(context.results.path(self.tree)), self.pin, self.bazel, self.flags
        )
        if problems := [*found, *too_new(self.bazel, self.flags)]:
            raise Problems(f"{self.title}:", problems)


def disagreements(tree: Tree, pin: str, bazel: str, flags: Sequence[str]) -> Iterator[Error]:
    """`pin` is what the recipe says that the tree pins, and `bazel` the one that will run."""
    if (pinned := tree.bazel_pin()) not in (None, pin):
        yield Error(
            f"The recipe pins Bazel {pin}, but the tree's .bazelversion says {pinned}.",
            f'Write Bazel("{pinned}") in the recipe.',
        )
    bounds = tree.bazel_range()
    if bounds and not Version(bounds[0]) <= Version(bazel) <= Version(bounds[1]):
        yield Error(
            f"configure.py accepts Bazel {bounds[0]} to {bounds[1]}, and not {bazel}.",
            "Name a Bazel in that range in the recipe.",
        )
    if "--enable_workspace" in flags and not any(tree.root.glob("WORKSPACE*")):
        yield Error(
            "This tree has no WORKSPACE, and tfwheels does not build with Bzlmod alone.",
            "Build an earlier commit with --ref.",
        )
    configs = tree.configs()
    for name in (flag.partition("=")[2] for flag in flags if flag.startswith("--config=")):
        if name not in configs:
            yield Error(f"This tree has no --config={name}.", choices(name, configs))
