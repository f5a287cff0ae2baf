"""Where a build's inputs come from: the mirrors, a bundle, or nothing but the cache."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from tfwheels.bundle import flags, offline
from tfwheels.bundle.archive import Bundle
from tfwheels.bundle.manifest import Manifest
from tfwheels.errors import Error, Problems
from tfwheels.executor.container import Images
from tfwheels.files import human_size
from tfwheels.machine import Machine
from tfwheels.plan import sources
from tfwheels.plan.options import Options
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.model import Git, Recipe
from tfwheels.run import changes, locks, refs, system
from tfwheels.run.choose import Choices, choose
from tfwheels.run.runner import Runner

_CANNOT_START = "The build cannot start:"


@dataclass(frozen=True)
class InputSource:
    entry: Entry
    options: Options
    machine: Machine
    bundle: Bundle | None

    @property
    def manifest(self) -> Manifest | None:
        return self.bundle.manifest if self.bundle else None

    @property
    def wanted(self) -> Recipe:
        ref = self.manifest and self.manifest.ref
        return refs.at_ref(self.entry.recipe, self.options.ref or (ref.name if ref else None))

    def choose(self, recipe: Recipe | None = None) -> Choices:
        """Refuses what it can before any download, and so a bundle that is for another build."""
        if not self.bundle:
            return choose(self.entry, recipe or self.wanted, self.options, self.machine)
        manifest = self.bundle.manifest
        options, reasons = flags.filled(self.options, manifest, self.machine)
        wrong = list(flags.other_release(manifest, self.entry.name, self.wanted))
        try:
            choices = choose(self.entry, recipe or self.wanted, options, self.machine)
        except Error as error:
            wrong.append(error)
        else:
            mistakes = [] if wrong else choices.problems
            wrong += flags.other_target(manifest, choices.request, self.machine)
            if not wrong:
                return replace(choices, reasons=[*reasons, *choices.reasons])
            wrong += mistakes
        raise Problems(_CANNOT_START, [*wrong, *self.bundle.faults()])

    @contextmanager
    def ready(self, choices: Choices, runner: Runner) -> Iterator[tuple[Choices, Runner]]:
        """Bring in the bundle and pin the ref. Offline, list all that is damaged or missing."""
        with ExitStack() as stack:
            if self.options.offline:
                index = stack.enter_context(runner.results.store.scratch())
                runner = runner.offline(index)
            problems = self._unpack(self.bundle, choices, runner) if self.bundle else []
            ref = self.manifest and self.manifest.ref
            try:
                if choices.request.changes.source:
                    suited = changes.suited(choices.request, self.wanted, runner)
                    choices = choices if suited == self.wanted else self.choose(suited)
                elif isinstance(self.wanted.source, Git):
                    commit = ref.commit if ref else None
                    choices = self.choose(refs.pinned(self.wanted, runner, commit))
            except Error as error:
                if not problems:
                    raise
                raise Problems(_CANNOT_START, [*problems, error]) from error
            choices = system.read(choices, runner.host, pull=not choices.problems)
            if self.options.offline:
                problems += offline.prepare(choices.request, runner, self.manifest)
            if problems:
                raise Problems(_CANNOT_START, [*choices.problems, *problems])
            yield choices, runner

    def _unpack(self, bundle: Bundle, choices: Choices, runner: Runner) -> list[Error]:
        manifest, store, name = bundle.manifest, runner.results.store, choices.request.engine
        runner.reporter.note(f"reading {bundle.path} ({human_size(bundle.path.stat().st_size)})")

        engine, problems, lacking = Images(runner.host, name), [], []
        if manifest.images and not shutil.which(name):
            problems.append(Error(f"{name} is not installed.", "Install Podman or Docker."))
        else:
            lacking = [image for image in manifest.images if engine.id(image.name) != image.id]
        with store.scratch() as folder:
            archives = {image: folder / f"{image.sha256}.tar" for image in lacking}
            problems += bundle.unpack(store, archives)
            for image in (each for each in lacking if archives[each].exists()):
                runner.reporter.note(f"loading {image.name} into {name}")
                try:
                    engine.load(archives[image])
                except Error as error:
                    problems.append(error)
        locks.record(manifest.lock, store.lock_path(self.entry.path.stem), store)
        if manifest.ref and isinstance(asked := self.wanted.source, Git):
            want = sources.want(replace(asked, ref=manifest.ref.commit))
            for file in manifest.lock.get(want) or ():
                refs.remember(asked, file, store)
        return problems
