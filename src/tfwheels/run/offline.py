"""Prepares a build that uses nothing but the cache, and lists what the cache lacks for it."""

import shutil
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby
from pathlib import Path

from tfwheels.errors import BRING_BUNDLE, Error
from tfwheels.executor.container import Images
from tfwheels.files import sha256
from tfwheels.plan.build import plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.request import Request
from tfwheels.recipe.lock import File
from tfwheels.run import locks
from tfwheels.run.build import final_step
from tfwheels.run.runner import Runner
from tfwheels.run.smoke_requirements import SmokeRequirements
from tfwheels.run.supply import Supply
from tfwheels.steps.base import Step, only
from tfwheels.steps.commands import Environment
from tfwheels.steps.compiling import Prefetching
from tfwheels.steps.fetch import Fetch
from tfwheels.steps.results import Results
from tfwheels.steps.smoke_test import SmokeTest


def unstoppable(steps: Iterable[Step]) -> list[Error]:
    return [*filter(None, (step.offline_obstacle() for step in only(Prefetching, steps)[:1]))]


def prepare(request: Request, runner: Runner, supply: Supply) -> Iterator[Error]:
    """Fill the runner's package index, and yield all that the cache lacks.

    What the supply holds is left out: if that did not arrive, the user is told so already.
    """
    results, store = runner.results, runner.results.store
    inputs = Inputs(locks.read(request.entry, store).over(supply.lock))
    planned = plan(request, inputs)
    pending = runner.pending([final_step(goal, runner) for goal in planned.goals])
    files = [step.file for step in only(Fetch, pending) if step.file.sha256]
    unknown = [str(want) for want in inputs.missing]

    testing = {SmokeRequirements.group(step) for step in only(SmokeTest, pending) if step.index}
    wheels: list[File] = []
    for needs in (it for it in SmokeRequirements.of(planned) if (it.python, it.target) in testing):
        if (found := inputs.lock.get(needs.key)) is None:
            unknown.append(f"the wheels that tests install on Python {needs.python}")
        wheels += found or []
    assert runner.mirrors.offline
    _write_index(runner.mirrors.offline, wheels, results)

    lacking = {
        f for f in (*files, *wheels) if f.sha256 not in supply.hashes and not _has(f, results)
    }
    for origin, group in groupby(sorted(lacking, key=lambda f: f.name), lambda f: f.origin):
        yield Error(f"Missing, from {origin}: {', '.join(f.filename for f in group)}", BRING_BUNDLE)
    if unknown:
        yield Error("\n".join(["Missing, and in no lock:", *unknown]), BRING_BUNDLE)
    for step in only(Prefetching, pending)[:1]:
        if not (store.repositories.exists() or supply.hashes):
            message = f"Missing: the external repositories that {step.tool} downloads."
            yield Error(message, BRING_BUNDLE)
    yield from unstoppable(pending)
    for image, environment in containers(pending).items():
        engine = Images(runner.host, environment.engine)
        if not (image in supply.images or (shutil.which(environment.engine) and engine.id(image))):
            yield Error(f"Missing, from {environment.engine}: the image {image}", BRING_BUNDLE)


def containers(steps: list[Step]) -> dict[str, Environment]:
    """The containers that these steps run in, by their images."""
    environments = [each for step in steps for each in step.holds(Environment)]
    return {environment.image: environment for environment in environments if environment.image}


def _path(file: File, results: Results) -> Path:
    return results.path(Fetch(title=file.filename, file=file))


def _has(file: File, results: Results) -> bool:
    """A file that was fetched only to learn its hash is whole, though it has no record."""
    path, done = _path(file, results), results.store.slot("downloads", file.key).done
    return path.is_file() and (done or sha256(path) == file.sha256)


def _write_index(root: Path, wheels: Iterable[File], results: Results) -> None:
    for file in dict.fromkeys(wheels):
        page = root / file.path.partition("/")[0] / "index.html"
        page.parent.mkdir(exist_ok=True)
        link = f"{_path(file, results).as_uri()}#sha256={file.sha256}"
        with page.open("a", encoding="utf-8") as output:
            output.write(f'<a href="{escape(link)}">{escape(file.filename)}</a>\n')
