"""Pins a git ref to one commit, and reads from its tree what a recipe cannot know ahead."""

import os
import re
import shlex
from dataclasses import replace
from functools import partial
from os.path import isfile

from tfwheels.errors import Error
from tfwheels.executor import Command
from tfwheels.plan import sources
from tfwheels.plan.upstream import conventions
from tfwheels.recipe.lock import File, Key, Lock
from tfwheels.recipe.model import Bazel, Git, Recipe
from tfwheels.run import locks
from tfwheels.run.runner import Runner
from tfwheels.store import archives
from tfwheels.store.cache import Store
from tfwheels.store.mirrors import variable
from tfwheels.tree import Tree


def at_ref(recipe: Recipe, ref: str | None) -> Recipe:
    """The recipe with `ref` as its source. Its other facts are known once it is pinned."""
    if ref is None:
        return recipe
    if _is_path(ref):
        message = f"--ref {ref} is a path, and not a tag, branch or commit."
        raise Error(message, f"To build a tree or an archive, write --source {shlex.quote(ref)}.")
    source = Git(ref, version=recipe.source.version, repository=recipe.source.repository)
    return replace(recipe, source=source, debian=None)


def pinned(recipe: Recipe, runner: Runner, commit: str | None = None) -> Recipe:
    """At `commit`, or else at what the ref names now. Offline, at what it named last."""
    if not isinstance(asked := recipe.source, Git):
        return recipe
    source = replace(asked, ref=commit or _commit(asked, runner))
    recorded = runner.results.store.lock_path("commits")
    lock = locks.merged(recorded)
    unpacked = runner.resolver.settle_from(partial(sources.unpack, source=source), lock, recorded)
    runner.ensure(unpacked)
    remember(asked, unpacked.archive.file, runner.results.store)

    tree = Tree(runner.results.path(unpacked))
    if not (version := tree.version()):
        raise Error(f"The tree of {asked.ref} states no version.", "Name a ref of TensorFlow.")
    if asked.ref != f"v{version}":
        version += f".dev{archives.date(runner.results.path(unpacked.archive)):%Y%m%d%H%M}"
    recipe = with_tools_of(tree, replace(recipe, source=replace(source, version=version)))
    runner.reporter.note(f"{asked.ref} is {source.ref}: {version}, Bazel {recipe.bazel.version}")
    return recipe


def with_tools_of(tree: Tree, recipe: Recipe) -> Recipe:
    """With the Bazel that the tree pins, and the Pythons of its lock files if those are used."""
    if (pin := tree.bazel_pin()) and recipe.bazel.version not in (pin, ""):
        recipe = replace(recipe, bazel=Bazel(pin))
    if recipe.bazel.version and conventions(recipe).hermetic_python and "pypi" not in recipe.stubs:
        recipe = replace(recipe, pythons=tree.pythons() or recipe.pythons)
    return recipe


def remember(asked: Git, archive: File, store: Store) -> None:
    """Record the archive of the commit that a ref names."""
    locks.record(Lock.of(_key(asked), (archive,)), store.lock_path("commits"), store)


def _is_path(ref: str) -> bool:
    """git allows no such name, or a tree or an archive has it. Any other folder is chance."""
    return bool(re.search(r"^[./~]|/$", ref)) or any(map(isfile, (ref, f"{ref}/configure.py")))


def _key(source: Git) -> Key:
    return Key("commit", (source.ref,), source=source.repository)


def _remembered(source: Git, store: Store) -> str:
    for archive in locks.merged(store.lock_path("commits")).get(_key(source)) or ():
        return archive.filename.removesuffix(".tar.gz")
    raise Error(
        f"The cache does not know which commit {source.ref} is, and --offline forbids asking.",
        "Bring it with `tfwheels bundle`, and give that to --bundle.",
    )


def _commit(source: Git, runner: Runner) -> str:
    if re.fullmatch(r"[0-9a-f]{40}", source.ref):
        return source.ref
    if runner.mirrors.offline:
        return _remembered(source, runner.results.store)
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
