"""Writes the recipe and lock of a new release. Nothing in its tree is ever run."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from packaging.version import Version

from tfwheels.authoring import adapt, chromium
from tfwheels.authoring.lock import relock
from tfwheels.authoring.render import render
from tfwheels.errors import Error, Problems
from tfwheels.files import atomic
from tfwheels.plan import sources
from tfwheels.plan.inputs import Inputs
from tfwheels.recipe import catalog
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.lock import LOCK, Lock, WantFile
from tfwheels.recipe.model import Recipe, Release
from tfwheels.run import locks
from tfwheels.run.patches import PatchVerdict, judge
from tfwheels.run.runner import Runner
from tfwheels.steps.reporter import Reporter
from tfwheels.store import archives
from tfwheels.store.mirrors import Mirrors
from tfwheels.store.resolve import keep
from tfwheels.target import find_arch
from tfwheels.tree import Tree


@dataclass(frozen=True)
class Draft:
    entry: Entry
    nearest: Entry
    verdicts: list[PatchVerdict]
    notes: list[str]
    unlocked: list[Error]  # Why the lock has gaps.
    misfits: list[Error]  # Why the recipe cannot build yet.


def draft(version: str, given: Path | None, runner: Runner) -> Draft:
    """`given` is a tree or an archive. Whatever it holds, it is not known to be GitHub's file."""
    asked = _parse(version, whole=given is None)
    entry = catalog.vacant(f"tf_{asked[2]}_{asked[3]}")
    with runner.results.store.scratch() as scratch:
        if given:
            tree, lock = _open(given, scratch / "source", runner.reporter), Lock()
            runner = replace(runner, mirrors=_WithoutGitHub(runner.host))
        else:
            tree, lock = _download(Release(asked[1]), runner)
        source = _release(asked[1], tree, str(given or "The archive"))
        nearest = adapt.nearest(source)
        texts = {name: nearest.patch(name) for name in nearest.recipe.patches}
        verdicts = judge(texts, tree.root, scratch, runner.host)
        patches = tuple(each.patch for each in verdicts if each.state == "applies")
        adapter = adapt.Adapter(nearest.written, tree, runner.resolver.resolve)
        based_on = entry.name if entry.shipped else nearest.written.based_on
        recipe = replace(adapter.recipe(source, patches), based_on=based_on)
        notes = [*adapter.notes, *_disputed(lock, nearest)]
        if entry.name in catalog.entries():
            notes.append(f"This recipe now takes the place of our own {entry.name}.")
        misfits = list(adapt.misfits(recipe, tree))
    unlocked = _write(entry, recipe, f"TensorFlow {entry.name}.", lock, runner)
    return Draft(entry, nearest, verdicts, notes, unlocked, misfits)


def draft_lite(asked: str, given: str | None, runner: Runner) -> Draft:
    """`given` names Debian's archive of Chromium. It is downloaded, unless it is a path too."""
    archive, nearest, store = chromium.archive_named(given), chromium.newest(), runner.results.store
    catalog.vacant(archive.file)  # Before the download: can a recipe be written at all?
    want, local = sources.want(archive), Path(given or "")
    if local.is_file():
        lock = Lock(files=(keep(want.name, partial(shutil.copyfile, local), store),))
    else:
        runner.reporter.note(f"downloading {archive.file}")
        lock = Lock(files=runner.resolver.resolve(want))
    runner.ensure(fetch := Inputs(lock).fetch(want))
    with store.scratch() as scratch:
        snapshot = chromium.Snapshot(nearest, archive, scratch / "source", runner.host)
        runner.reporter.note(f"unpacking {archive.file}")
        archives.unpack(runner.results.path(fetch), snapshot.root, snapshot.folders)
        recipe = snapshot.recipe()
    version = Version(recipe.source.version)
    if asked not in ("lite", name := f"lite-{version.major}.{version.minor}"):
        raise Error(f"{archive.file} holds {name}, not {asked}.", "Ask for `lite`.")
    name += f".{version.dev}" * (name in catalog.entries())
    entry = catalog.vacant(re.sub(r"[-.]", "_", name))
    recipe = replace(recipe, based_on=entry.name if entry.shipped else recipe.based_on)
    notes = [*snapshot.notes, *_disputed(lock, nearest)]
    unlocked = _write(entry, recipe, f"tflite-runtime {version}, a snapshot.", lock, runner)
    return Draft(entry, nearest, snapshot.verdicts, notes, unlocked, snapshot.misfits)


def _write(entry: Entry, recipe: Recipe, summary: str, lock: Lock, runner: Runner) -> list[Error]:
    """Returns why the lock has gaps."""
    with runner.results.store.scratch() as scratch:
        lock, unlocked = _lock(_Unwritten(entry.path, recipe, scratch), lock, runner)
    catalog.vacant(entry.path.stem)  # Still, after all those downloads?
    LOCK.write(entry.lock_path, lock)
    with atomic(entry.path) as unfinished:
        unfinished.write_text(render(recipe, summary), encoding="utf-8")
    return unlocked


def _parse(version: str, *, whole: bool) -> re.Match[str]:
    match = re.fullmatch(r"v?((\d+)\.(\d+)(\.\d+(?:-rc\d+)?)?)", version, re.ASCII)
    if not match:
        remedy = "Write it as in its tag, such as 2.14.1 or 2.15.0-rc1."
        raise Error(f"{version} is not a version of TensorFlow.", remedy)
    if whole and not match[4]:
        raise Error(f"{version} is a line of releases.", f"Name one, such as {match[1]}.0.")
    return match


def _release(asked: str, tree: Tree, origin: str) -> Release:
    """A tree states no `-rc1` where we look, and a line such as 2.14 leaves the rest to it."""
    if not (found := tree.version()):
        remedy = "Give --source the top of TensorFlow's tree, or an archive of it."
        raise Error(f"{origin} is not TensorFlow's source: it states no version.", remedy)
    if found.startswith(f"{asked}."):
        return Release(found)
    if found != asked.partition("-")[0]:
        remedy = f"Ask for {found}, or give --source the tree of {asked}."
        raise Error(f"{origin} holds TensorFlow {found}, not {asked}.", remedy)
    return Release(asked)


def _open(given: Path, scratch: Path, reporter: Reporter) -> Tree:
    if not given.exists():
        raise Error(f"{given} does not exist.", "Give --source a tree or an archive.")
    if not (root := given).is_dir():
        reporter.note(f"unpacking {given.name}")
        archives.unpack(given, root := scratch, strip=0)
    return Tree(archives.top(root))


def _download(source: Release, runner: Runner) -> tuple[Tree, Lock]:
    want = sources.want(source)
    runner.reporter.note(f"downloading {want}")
    try:
        lock = Lock().including(want, runner.resolver.resolve(want))
    except Error as error:
        remedy = "Check the version and the network, or give --source a tree or an archive."
        raise Error(error.message, remedy) from error
    runner.ensure(unpacked := sources.unpack(Inputs(lock), source))
    return Tree(runner.results.path(unpacked)), lock


def _disputed(lock: Lock, nearest: Entry) -> Iterator[str]:
    with suppress(Error):  # A damaged lock is no reason to stop here.
        known = {file.name: file.sha256 for file in locks.merged(nearest.lock_path).files}
        for file in lock.files:
            if known.get(file.name, file.sha256) != file.sha256:
                yield f"warning: {nearest.lock_path} has another hash for {file.name}."


def _lock(entry: "_Unwritten", start: Lock, runner: Runner) -> tuple[Lock, list[Error]]:
    """What `lock` would write, less every hash that is only an index's word for it."""
    LOCK.write(entry.lock_path, start)
    gaps: list[Error] = []
    try:
        relock(entry, find_arch(runner.machine.arch), runner, upgrade=False)
    except Problems as problems:
        gaps += problems.errors
    stated = LOCK.read(entry.lock_path)
    ours = locks.merged(*entry.inherited_locks).files
    hashed = {file.name: file for file in stated.files if file in ours}
    fetches = [Inputs(stated).fetch(WantFile(it.name)) for it in stated.files if it not in ours]
    runner.announce_downloads([*fetches])
    for fetch in fetches:
        try:
            runner.ensure(fetch)
            hashed[fetch.file.name] = fetch.file
        except Error as error:
            gaps.append(error)
    solutions = tuple(each for each in stated.solutions if {*each.files} <= {*hashed})
    return Lock(solutions, tuple(hashed.values())), gaps


@dataclass(frozen=True)
class _Unwritten(Entry):
    """A recipe that is locked before it has a file, so that an interrupted run leaves none."""

    drafted: Recipe
    scratch: Path

    @cached_property
    def written(self) -> Recipe:
        return self.drafted

    @property
    def lock_path(self) -> Path:
        return self.scratch / "lock.json"


class _WithoutGitHub(Mirrors):
    """Whoever brings the source may have no way to GitHub, and should not wait on it."""

    def of(self, origin: str) -> list[str]:
        if origin == "github":
            raise Error("With --source, nothing is downloaded from GitHub.", "Run `tfwheels lock`.")
        return super().of(origin)
