"""Reads what the user changes without a recipe file: --patch, --source and --bazel."""

from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.plan.options import Options
from tfwheels.plan.request import Changes, Request
from tfwheels.recipe import patch
from tfwheels.recipe.model import Recipe, Release
from tfwheels.run.patches import judge
from tfwheels.run.refs import with_tools_of
from tfwheels.run.runner import Runner
from tfwheels.steps.assemble import Patch
from tfwheels.steps.local_source import LocalSource
from tfwheels.tree import Tree

_TOP = "Give --source the top of TensorFlow's tree, or an archive of it."


def read(options: Options) -> Changes:
    source = None if options.source is None else _source(options.source)
    if source and options.ref is not None:
        raise Error("--source and --ref each name what to build.", "Leave one of them out.")
    return Changes(
        source, tuple(Patch(it.name, patch.read(it)) for it in map(Path, options.patches))
    )


def keep_out(source: str | None, **folders: Path) -> None:
    """None of the folders that a build writes to may lie in the user's tree."""
    for name, folder in folders.items():
        if source and folder.resolve().is_relative_to(Path(source).resolve()):
            setting = "TFWHEELS_CACHE" if name == "cache" else f"--{name}"
            message = f"The {name}, {folder}, is inside --source, which is never written to."
            raise Error(message, f"Name a folder outside it with {setting}.")


def suited(request: Request, recipe: Recipe, runner: Runner) -> Recipe:
    """The recipe, with the version and Bazel of the user's tree, and the patches that it lacks."""
    entry, source = request.entry, request.changes.source
    assert source
    runner.ensure(source)
    tree = Tree(runner.results.path(source))
    _must_be_top(tree.root, source.path)
    version = recipe.source.version
    # A snapshot's tree states only the release that it leads to.
    if (stated := tree.version()) and stated != Version(version).base_version:
        version = stated
    if not isinstance(recipe.source, Release):
        version += "" if ".dev" in version else ".dev0"
    elif (line := version.split(".")[:2]) != recipe.source.version.split(".")[:2]:
        message = f"{source.path} holds TensorFlow {version}, which {entry.name} does not build."
        raise Error(message, f"Build the recipe {'.'.join(line)}, or `git` for a newer tree.")

    debian = recipe.debian.patches if recipe.debian and request.sources == "debian" else ()
    texts = {name: entry.patch(name) for name in (*recipe.patches, *debian)}
    with runner.results.scratch() as scratch:
        verdicts = judge(texts, tree.root, scratch, runner.host)
    if present := [each.patch for each in verdicts if each.state == "already upstream"]:
        runner.reporter.note(f"{source.path} has {', '.join(present)} already.")

    def lacking(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in present)

    return replace(
        with_tools_of(tree, recipe),
        source=Release(version, repository=recipe.source.repository),
        patches=lacking(recipe.patches),
        debian=recipe.debian and replace(recipe.debian, patches=lacking(recipe.debian.patches)),
    )


def _source(given: str) -> LocalSource:
    if not given or not ((path := Path(given).resolve()).is_dir() or path.is_file()):
        hint = " --sources is another flag." if given in ("debian", "upstream") else ""
        raise Error(f"--source {given} is no folder or file.", _TOP + hint)
    if path.is_dir():
        _must_be_top(path, path)
    return LocalSource.at(path)


def _must_be_top(root: Path, shown: Path) -> None:
    if not (root / "configure.py").is_file():
        raise Error(f"{shown} is not TensorFlow's source: it has no configure.py.", _TOP)
