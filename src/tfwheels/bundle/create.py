"""Makes a bundle: fetches every input of a plan, and writes them into one file."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from tfwheels.bundle import archive, repositories
from tfwheels.bundle.manifest import Image, Manifest, Ref
from tfwheels.errors import Error, Problems
from tfwheels.executor.container import Images
from tfwheels.files import claim, sha256
from tfwheels.machine import Machine
from tfwheels.plan.build import Plan, plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.options import Options
from tfwheels.plan.request import Request
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.lock import Lock
from tfwheels.recipe.model import Git, Recipe
from tfwheels.run import locks
from tfwheels.run.choose import Choices, choose
from tfwheels.run.offline import containers
from tfwheels.run.runner import Runner
from tfwheels.run.smoke_requirements import SmokeRequirements
from tfwheels.steps.base import only
from tfwheels.steps.bazel.analyse import Analyse
from tfwheels.steps.commands import Environment
from tfwheels.steps.fetch import Fetch
from tfwheels.target.selection import select


def choose_for_site(entry: Entry, recipe: Recipe, options: Options, machine: Machine) -> Choices:
    """`--mode native` speaks of the machine that will build, which need not be like this one."""
    if options.mode == "native":
        target = select(options.arch, options.board, options.cpu, machine.arch)
        machine = replace(machine, arch=target.arch.name)
    choices = choose(entry, recipe, options, machine)
    request = replace(choices.request, testable=True)  # That machine may well have the CPU.
    reasons = [each for each in choices.reasons if not each.startswith(("--jobs", "warning:"))]
    return replace(choices, request=request, reasons=reasons)


def gather(
    choices: Choices, asked: Recipe, image: str | None, out: Path, runner: Runner
) -> Manifest:
    """`asked` is the recipe before its ref was pinned, and `image` is the flag as it was typed."""
    request, store = choices.request, runner.results.store
    if problems := [*choices.problems, *_obstacles(request, out, runner.machine)]:
        raise Problems("The bundle cannot be made:", problems)
    runner.resolver.settle(partial(plan, request), request.entry)
    inputs = Inputs(locks.read(request.entry, store))
    planned = plan(request, inputs)
    _download(only(Fetch, planned.steps), runner)

    lock = Lock()
    for want, files in inputs.wanted.items():
        lock = lock.including(want, files or ())
    ids = {
        name: _pull(name, environment, runner)
        for name, environment in containers(planned.steps).items()
    }
    external = repositories.gather(only(Analyse, planned.steps), runner)
    lock = lock.over(_for_tests(planned, runner))
    named, commit = asked.source, request.recipe.source
    ref = Ref(named.ref, commit.ref) if isinstance(named, Git) and isinstance(commit, Git) else None

    with store.scratch() as folder:
        saved = {}
        for number, (name, id) in enumerate(ids.items()):
            runner.reporter.note(f"saving {name}")
            Images(runner.host, request.engine).save(name, path := folder / f"{number}.tar")
            saved[Image(name, id, sha256(path), path.stat().st_size)] = path
        manifest = Manifest(
            recipe=request.entry.name,
            version=request.recipe.source.version,
            arch=request.target.arch.name,
            cpu=(request.target.cpu.listed if request.target.cpu else "") or None,
            builder=request.setup.builder.name,
            pythons=request.pythons,
            sources=request.sources,
            ref=ref,
            image=(image or request.recipe.image) if saved else None,
            images=tuple(saved),
            repositories=external,
            lock=lock,
        )
        runner.reporter.note(f"writing {out}")
        archive.write(out, manifest, store, saved)
    return manifest


def _obstacles(request: Request, out: Path, machine: Machine) -> Iterator[Error]:
    try:
        claim(out, archive.SIGNATURE)
    except Error as error:
        yield error
    except OSError:
        yield Error(f"{out} is not a file that you can write.", "Change --out.")
    system = request.setup.system.name
    if request.image and "@" in request.image:
        yield Error(
            f"{request.image} is named by its digest, which a saved image does not keep.",
            f"Give it a name with `{request.engine} tag`, and that to --image.",
        )
    foreign = not request.image and system != machine.arch
    planned = plan(request, Inputs(Lock()))
    if foreign and (only(Analyse, planned.steps) or SmokeRequirements.of(planned)):
        yield Error(
            f"Finding this build's inputs runs {system} programs, which cannot run here.",
            f"Use --engine podman or --engine docker, or make the bundle on {system}.",
        )


def _download(steps: list[Fetch], runner: Runner) -> None:
    runner.announce_downloads([*steps])
    for step in steps:
        runner.ensure(step)


def _pull(name: str, environment: Environment, runner: Runner) -> str:
    """The id of the image, once the engine has it."""
    images = Images(runner.host, environment.engine)
    if not images.id(name):
        runner.reporter.note(f"pulling {name}")
        images.pull(name, environment.arch.container_platform)
    if not (found := images.id(name)):
        raise Error(f"{environment.engine} has no image {name}.", "Name another with --image.")
    return found


def _for_tests(planned: Plan, runner: Runner) -> Lock:
    lock, entry, store = Lock(), planned.request.entry, runner.results.store
    for needs in SmokeRequirements.of(planned):
        steps = runner.resolver.settle(partial(Inputs.fetch_all, want=needs.want(runner)), entry)
        _download([*steps], runner)
        files = tuple(step.file for step in steps)
        lock = lock.over(Lock.of(needs.key, files))
    locks.record(lock, store.lock_path(entry.path.stem), store)  # For --offline on this machine.
    return lock
