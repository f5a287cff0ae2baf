"""Finds which entries of Bazel's repository cache a build needs, and shows that they suffice."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tfwheels.bundle import archive
from tfwheels.bundle.manifest import RepositoryEntry
from tfwheels.errors import Error, Problems
from tfwheels.files import remove
from tfwheels.run.offline import unstoppable
from tfwheels.run.runner import Runner
from tfwheels.steps.bazel.analyse import Analyse, Unfetched
from tfwheels.steps.workspaces import Workspaces
from tfwheels.store.cache import Store


def gather(analyses: list[Analyse], runner: Runner) -> tuple[RepositoryEntry, ...]:
    """The cache serves every recipe. Bazel touches each entry that a fresh output base takes."""
    if not analyses:
        return ()
    if problems := unstoppable(analyses):
        raise Problems("The bundle could not be used offline:", problems)
    store = runner.results.store
    with store.locked("bundling", lambda: runner.reporter.note("Waiting for another bundle.")):
        before = _times(store)
        _analyse(analyses, runner, "bundling")
        used = sorted(path for path, time in _times(store).items() if before.get(path) != time)
        with store.scratch() as folder:
            for entry in used:
                copy = folder / store.repositories.name / entry.relative_to(store.repositories)
                shutil.copytree(entry, copy)
            _check_offline(analyses, folder, runner)
    return tuple(map(archive.repository, used))


def _times(store: Store) -> dict[Path, int]:
    return {file.parent: file.stat().st_mtime_ns for file in store.repositories.glob("*/*/file")}


def _check_offline(analyses: list[Analyse], cache: Path, runner: Runner) -> None:
    """Bazel caches only downloads that have a checksum: nothing that git or pip fetches."""
    steps = []
    for step in analyses:
        build = replace(step.build, flags=(*step.build.flags, f"--repository_cache={cache}"))
        steps.append(replace(step, build=build, title=f"{step.title} offline"))
    try:
        _analyse(steps, runner.offline(cache), "bundling-offline")
    except Unfetched as error:
        raise Error(
            f"The bundle would not be enough to build with.\n{error.errors[0].message}",
            "Patch the tree to fetch these as archives with a sha256, or add them to `stubs`.",
        ) from error


def _analyse(analyses: list[Analyse], runner: Runner, workspace: str) -> None:
    """In a fresh output base, which is removed once Bazel has stopped."""
    remove(home := runner.results.store.root / "work" / workspace)
    with ExitStack() as held:
        held.callback(remove, home)
        own = replace(runner, workspaces=Workspaces(held, 1, runner.workspaces.farm))
        for step in analyses:
            configure = replace(step.build.configure, workspace=workspace)
            own.ensure(replace(step, build=replace(step.build, configure=configure)))
