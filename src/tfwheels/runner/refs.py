"""Pins a git ref to one commit, and reads from its tree what a recipe cannot know ahead."""

import os
import re
from dataclasses import replace

from tfwheels.bazel.tree import Tree
from tfwheels.errors import Error
from tfwheels.executor import Command
from tfwheels.plan import sources
from tfwheels.recipe.model import Bazel, Git, Recipe
from tfwheels.recipe.products import product_of
from tfwheels.runner import locking
from tfwheels.runner.engine import Runner
from tfwheels.store import archives
from tfwheels.store.mirrors import variable


def at_ref(recipe: Recipe, ref: str | None) -> Recipe:
    """The recipe with `ref` as its source. Until it is pinned, its other facts are provisional."""
    if ref is None:
        return recipe
    source = Git(ref, version=recipe.source.version, repository=recipe.source.repository)
    return replace(recipe, source=source, debian=None)


def pinned(recipe: Recipe, runner: Runner) -> Recipe:
    if not isinstance(asked := recipe.source, Git):
        return recipe
    source = replace(asked, ref=_commit(asked, runner))
    recorded = runner.results.store.lock_path("commits")
    lock = locking.merged(recorded)
    unpacked = locking.settle(lambda inputs: sources.unpack(inputs, source), lock, recorded, runner)
    runner.ensure(unpacked)

    tree = Tree(runner.results.path(unpacked))
    if not (version := tree.version()):
        raise Error(f"The tree of {asked.ref} states no version.", "Name a ref of TensorFlow.")
    if asked.ref != f"v{version}":
        version += f".dev{archives.date(runner.results.path(unpacked.archive)):%Y%m%d%H%M}"
    pin = tree.bazel_pin()
    recipe = replace(
        recipe,
        source=replace(source, version=version),
        bazel=recipe.bazel if pin in (None, recipe.bazel.version) else Bazel(pin),
    )
    if product_of(recipe).hermetic_python:
        recipe = replace(recipe, pythons=tree.pythons() or recipe.pythons)
    runner.reporter.note(f"{asked.ref} is {source.ref}: {version}, Bazel {recipe.bazel.version}")
    return recipe


def _commit(source: Git, runner: Runner) -> str:
    if re.fullmatch(r"[0-9a-f]{40}", source.ref):
        return source.ref
    remote = f"{runner.mirrors.of('github')[0]}/{source.repository}"
    names = [f"refs/tags/{source.ref}^{{}}", f"refs/tags/{source.ref}", f"refs/heads/{source.ref}"]
    names.append(source.ref)
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    result = runner.host.run(Command(["git", "ls-remote", "--", remote, *names], env))
    if result.status != 0:
        raise Error(
            f"git cannot list the refs of {source.repository}.",
            f"Check the network or {variable('github')}, or give --ref a whole commit id.",
        )
    commits = {name: commit for commit, name in re.findall(r"(\w{40})\t(\S+)", result.output)}
    for name in names:
        if name in commits:
            return str(commits[name])
    raise Error(
        f"{source.repository} has no tag or branch called {source.ref}.",
        "Give --ref a tag, a branch, or all 40 digits of a commit.",
    )
