"""Reads a recipe's lock, and completes it from the network where it has gaps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tfwheels.errors import Error, Problems
from tfwheels.plan.inputs import Inputs
from tfwheels.recipe import catalog
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.lock import LOCK, File, Lock, Want, WantDebs, WantRelease
from tfwheels.steps.reporter import Reporter
from tfwheels.store.cache import Store
from tfwheels.store.mirrors import Mirrors

if TYPE_CHECKING:
    from tfwheels.store.download import Downloader

T = TypeVar("T")


def read(entry: Entry, store: Store) -> Lock:
    """The recipe's own lock; under it what builds have recorded, and that of a copy's original."""
    recorded = store.lock_path(entry.path.stem), store.lock_path("commits")
    return merged(*entry.locks, *recorded, *entry.inherited_locks)


def merged(*paths: Path) -> Lock:
    lock = Lock()
    for path in filter(Path.exists, dict.fromkeys(paths)):
        lock = lock.over(LOCK.read(path))
    return lock


def record(lock: Lock, path: Path, store: Store) -> None:
    """Its solutions replace those recorded at `path`. No recorded hash changes."""
    with store.locked("recording", lambda: None):
        known = merged(path)
        if (both := Lock(lock.solutions).over(known).over(lock)) != known:
            LOCK.write(path, both)


@dataclass(frozen=True)
class Resolver:
    store: Store
    mirrors: Mirrors
    reporter: Reporter

    @cached_property
    def downloader(self) -> "Downloader":
        from tfwheels.store.download import Downloader

        return Downloader(self.mirrors, log=lambda _: None, progress=lambda _: None)

    def resolve(self, want: Want) -> tuple[File, ...]:
        from tfwheels.store.resolve import resolve

        return resolve(want, self.downloader, self.store)

    def settle(self, planner: Callable[[Inputs], T], entry: Entry | None = None) -> T:
        """Plan with every input known. With no `entry`, any recipe's lock can supply them."""
        if entry:
            path = self.store.lock_path(entry.path.stem)
            return self.settle_from(planner, read(entry, self.store), path)
        path = self.store.lock_path("test")
        shipped = [path for each in catalog.entries().values() for path in each.locks]
        return self.settle_from(planner, merged(*shipped, path), path)

    def settle_from(self, planner: Callable[[Inputs], T], lock: Lock, path: Path) -> T:
        """What `lock` lacks is resolved, and recorded at `path`."""
        planned = planner(inputs := Inputs(lock))
        debs = [want for want in inputs.wanted if isinstance(want, WantDebs)]
        if stale := {want.key for want in debs if self._is_stale(want, inputs.wanted[want])}:
            lock = Lock(tuple(it for it in lock.solutions if it.want not in stale), lock.files)
        elif not inputs.missing:
            return planned
        self.reporter.note(
            f"warning: no lock has {len(inputs.missing) + len(stale)} of the inputs. They are "
            f"trusted as the mirrors give them now, and recorded in {path}."
        )
        lock, problems = self.complete(planner, lock, path)
        if problems:
            raise Problems("Some inputs could not be resolved:", problems)
        return planner(Inputs(lock))

    def _is_stale(self, want: WantDebs, files: tuple[File, ...] | None) -> bool:
        """Debian's point releases take away the packages that an earlier build recorded."""
        if self.mirrors.offline or not want.is_floating:
            return False
        lacking = (each for each in files or () if not self.store.slot("downloads", each.key).done)
        return any(self.downloader.has_left(each) for each in lacking)

    def complete(
        self, planner: Callable[[Inputs], object], lock: Lock, path: Path
    ) -> tuple[Lock, list[Error]]:
        """Resolve in rounds, as an sdist brings needs of its own. What succeeds is always kept."""
        found = Lock()
        problems: dict[Want, Error] = {}
        while True:
            planner(inputs := Inputs(lock.over(found)))
            if not (wants := [want for want in inputs.missing if want not in problems]):
                break
            # Whether a dependency has a binary decides what the other wants are.
            for want in [each for each in wants if isinstance(each, WantRelease)] or wants:
                self.reporter.note(f"resolving {want}")
                try:
                    found = found.including(want, self.resolve(want))
                except Error as error:
                    problems[want] = error
        record(found, path, self.store)
        return lock.over(found), list(problems.values())
