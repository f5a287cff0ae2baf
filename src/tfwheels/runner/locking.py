"""Reads a recipe's lock, and completes it from the network where it has gaps."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from tfwheels.errors import Error, Problems
from tfwheels.plan.build import plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.request import SOURCES, Request
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.lock import LOCK, Lock, Want
from tfwheels.runner.engine import Runner
from tfwheels.store.cache import Store
from tfwheels.target import ARCHES, Arch, Target

T = TypeVar("T")


def read(entry: Entry, store: Store) -> Lock:
    lock = Lock()
    for path in filter(Path.exists, (entry.lock_path, _cached_path(entry, store))):
        lock = lock.over(LOCK.read(path))
    return lock


def settle(planner: Callable[[Inputs], T], lock: Lock, path: Path, runner: Runner) -> T:
    """Plan with every want met. What `lock` lacks is resolved, and recorded at `path`."""
    inputs = Inputs(lock)
    planned = planner(inputs)
    if not inputs.missing:
        return planned
    runner.reporter.note(
        f"warning: no lock has {len(inputs.missing)} of the inputs. They are trusted as the "
        f"mirrors give them now, and recorded in {path}."
    )
    return planner(Inputs(lock.over(_extend(path, inputs.missing, runner))))


def writable_path(entry: Entry, store: Store) -> Path:
    """Beside the recipe, unless that is in site-packages or read-only."""
    if entry.installed or not os.access(entry.path.parent, os.W_OK):
        return _cached_path(entry, store)
    return entry.lock_path


def relock(entry: Entry, host: Arch, runner: Runner, *, upgrade: bool) -> tuple[Path, Lock]:
    """Cover every build that this machine can do of the recipe, and drop what none needs."""
    path = writable_path(entry, runner.results.store)
    known = read(entry, runner.results.store)
    ours = Inputs(Lock(files=known.files) if upgrade else known)
    _plan_everything(entry, host, ours)
    lock = ours.lock.over(_extend(path, ours.missing, runner)).over(known)
    everyone = Inputs(lock)
    for arch in ARCHES.values():
        _plan_everything(entry, arch, everyone)
    needed = Lock()
    for want, files in everyone.wanted.items():
        needed = needed if files is None else needed.including(want, files)
    LOCK.write(path, needed)
    return path, needed


def _plan_everything(entry: Entry, host: Arch, inputs: Inputs) -> None:
    recipe = entry.recipe
    for arch in recipe.arches:
        for sources in SOURCES:
            plan(Request(entry, host, Target(ARCHES[arch]), recipe.pythons, sources), inputs)


def _extend(path: Path, wants: Iterable[Want], runner: Runner) -> Lock:
    """Resolve the wants and add them to the file. Those that succeed are kept in any case."""
    from tfwheels.store.download import Downloader
    from tfwheels.store.resolve import resolve

    store = runner.results.store
    downloader = Downloader(runner.mirrors, log=lambda _: None, progress=lambda _: None)
    found, problems = Lock(), []
    for want in wants:
        runner.reporter.note(f"resolving {want}")
        try:
            found = found.including(want, resolve(want, downloader, store))
        except Error as error:
            problems.append(error)
    with store.locked("locks", lambda: None):
        before = LOCK.read(path) if path.exists() else Lock()
        lock = Lock(found.solutions).over(before).over(found)  # A recorded hash never changes.
        LOCK.write(path, lock)
    if problems:
        raise Problems("Some inputs could not be resolved:", problems)
    return lock


def _cached_path(entry: Entry, store: Store) -> Path:
    return store.lock_path(entry.path.stem)
