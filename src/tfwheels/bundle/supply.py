"""A bundle as the supply of a build. It settles what the user left open, and checks the rest."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tfwheels.bundle.archive import Bundle
from tfwheels.bundle.manifest import Manifest
from tfwheels.errors import Error, Problems
from tfwheels.executor.container import Images
from tfwheels.files import human_size
from tfwheels.machine import Machine
from tfwheels.plan import sources
from tfwheels.plan.options import Options
from tfwheels.plan.request import Request
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.model import Git, Recipe
from tfwheels.run import locks, refs
from tfwheels.run.choose import Choices
from tfwheels.run.preflight.check import Check
from tfwheels.run.runner import Runner
from tfwheels.run.supply import CANNOT_START, Supply


class BundleSupply(Supply):
    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.manifest = bundle, bundle.manifest
        self.lock, self.hashes = self.manifest.lock, self.manifest.contents()
        self.images = [image.name for image in self.manifest.images]
        if ref := self.manifest.ref:
            self.ref, self.commit = ref.name, ref.commit

    def choose(self, entry: Entry, recipe: Recipe, options: Options, machine: Machine) -> Choices:
        """A bundle that is for another build is refused before anything is unpacked."""
        wanted = refs.at_ref(entry.recipe, options.ref or self.ref)
        wrong = list(_other_release(self.manifest, entry.name, wanted))
        options, reasons = _filled(options, self.manifest, machine)
        try:
            choices = super().choose(entry, recipe, options, machine)
        except Error as error:
            wrong.append(error)
        else:
            mistakes = [] if wrong else choices.problems
            wrong += _other_target(self.manifest, choices.request, machine)
            if not wrong:
                return replace(choices, reasons=[*reasons, *choices.reasons])
            wrong += mistakes
        raise Problems(CANNOT_START, [*wrong, *self.bundle.faults()])

    def checks(self) -> Iterator[Check]:
        faults = [Check.failed("bundle", error) for error in self.bundle.faults()]
        yield from faults or [Check("bundle", "ok", f"{self.bundle.path} is whole.")]

    def load(self, choices: Choices, runner: Runner) -> list[Error]:
        manifest, store, request = self.manifest, runner.results.store, choices.request
        name = request.engine
        runner.reporter.note(
            f"reading {self.bundle.path} ({human_size(self.bundle.path.stat().st_size)})"
        )

        engine, problems, lacking = Images(runner.host, name), [], []
        if manifest.images and not shutil.which(name):
            problems.append(Error(f"{name} is not installed.", "Install Podman or Docker."))
        else:
            lacking = [image for image in manifest.images if engine.id(image.name) != image.id]
        with store.scratch() as folder:
            archives = {image: folder / f"{image.sha256}.tar" for image in lacking}
            problems += self.bundle.unpack(store, archives)
            for image in (each for each in lacking if archives[each].exists()):
                runner.reporter.note(f"loading {image.name} into {name}")
                try:
                    engine.load(archives[image])
                except Error as error:
                    problems.append(error)
        locks.record(manifest.lock, store.lock_path(request.entry.path.stem), store)
        if manifest.ref and isinstance(asked := request.recipe.source, Git):
            want = sources.want(replace(asked, ref=manifest.ref.commit))
            for file in manifest.lock.get(want) or ():
                refs.remember(asked, file, store)
        return problems


def _filled(options: Options, manifest: Manifest, machine: Machine) -> tuple[Options, list[str]]:
    """With the reasons to show."""
    bundled: dict[str, Any] = {"pythons": manifest.pythons, "sources": manifest.sources}
    if not (options.arch or options.board or options.cpu):
        bundled["cpu"] = manifest.cpu
    if not options.board:
        bundled["arch"] = manifest.arch
    if not manifest.image:
        bundled |= {} if options.image else {"engine": "host"}
    elif options.engine != "host":
        bundled["image"] = manifest.image
        if manifest.builder == manifest.arch != machine.arch:
            bundled["mode"] = "emulated"
    taken = {name: value for name, value in bundled.items() if value and not getattr(options, name)}
    shown = {"pythons": f"--python {', '.join(manifest.pythons)}"}
    reasons = [shown.get(name, f"--{name} {taken[name]}") + ": the bundle's" for name in taken]
    return replace(options, **taken), reasons


def _other_release(manifest: Manifest, name: str, recipe: Recipe) -> Iterator[Error]:
    source = recipe.source
    if manifest.recipe != name:
        remedy = f"Build {manifest.recipe}, or make a bundle of {name}."
        yield Error(f"The bundle is for the recipe {manifest.recipe}, not {name}.", remedy)
        return
    bundled = manifest.ref.name if manifest.ref else manifest.version
    wanted = source.ref if isinstance(source, Git) else source.version
    if wanted not in (bundled, manifest.ref and manifest.ref.commit):
        remedy = "Make another bundle, from the same recipe and with the same --ref as the build."
        yield Error(f"The bundle is for {name} at {bundled}, not at {wanted}.", remedy)


def _other_target(manifest: Manifest, request: Request, machine: Machine) -> Iterator[Error]:
    arch = request.target.arch.name
    images = [each.name for each in manifest.images]
    if arch != manifest.arch:
        yield _differs("--arch", manifest.arch, arch)
    elif (builder := request.setup.builder.name) != manifest.builder:
        mode = "native" if builder == arch else f"cross, on {machine.arch}"
        message = f"The bundle's compilers run on {manifest.builder}, not {builder}."
        yield Error(message, f"Make a bundle with --mode {mode}.")
    if others := [python for python in request.pythons if python not in manifest.pythons]:
        yield _differs("--python", ", ".join(manifest.pythons), ", ".join(others))
    if request.sources != manifest.sources:
        yield _differs("--sources", manifest.sources, request.sources)
    if (request.image or images) and request.image not in images:
        yield _differs("--image", ", ".join(images) or "none", request.image or "none")


def _differs(flag: str, bundled: str, wanted: str) -> Error:
    remedy = "Leave that to the bundle, or make one with this build's flags."
    return Error(f"The bundle is for {flag} {bundled}, not {wanted}.", remedy)
