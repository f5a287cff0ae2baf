"""The verb that builds wheels."""

import json as jsonlib
from pathlib import Path

import msgspec
from invoke.context import Context

from tfwheels.cli import output
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Problems
from tfwheels.files import human_size
from tfwheels.machine import Machine
from tfwheels.plan.build import Plan, plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.step import Step, only, walk
from tfwheels.plan.steps import Compile, Fetch
from tfwheels.recipe import catalog
from tfwheels.recipe.model import Git
from tfwheels.runner import locking, refs
from tfwheels.runner.build import Outcome
from tfwheels.runner.build import build as run_build
from tfwheels.runner.choose import Choices, Options, choose
from tfwheels.runner.job import Results
from tfwheels.runner.start import running
from tfwheels.store.cache import Store
from tfwheels.wheelhouse.folder import Wheelhouse


@verb(
    help={
        "recipe": "Which release to build; `recipes` lists them. Given first, with no flag.",
        "arch": "The architecture to build for (default: this machine's).",
        "python": "Build for this Python only, such as 3.11. Repeatable.",
        "engine": "docker, podman or host (default: host for lite, and otherwise a container).",
        "mode": "native, cross or emulated (default: the fastest that is possible).",
        "image": "The container image (default: the recipe's manylinux image).",
        "ref": "Build this tag, branch or commit in place of the recipe's release.",
        "unit_tests": "Also run `bazel test` on this target. Repeatable.",
        "sources": "debian or upstream (default: debian, given a Debian set and a mirror).",
        "name": "The distribution's name.",
        "jobs": "How many compilers to run at once (default: from cores and memory).",
        "bazel_flag": "An option for `bazel build`, as --bazel-flag=--copt=-g. Repeatable.",
        "wheelhouse": "Where the wheels go (default: ./wheelhouse).",
        "json": "Print the result as JSON.",
        "dry_run": "Show the plan, and change nothing.",
    },
    repeatable=["python", "unit_tests", "bazel_flag"],
)
def build(
    _: Context,
    recipe: str,
    arch: str | None = None,
    python: list[str] | None = None,
    engine: str | None = None,
    mode: str | None = None,
    image: str | None = None,
    ref: str | None = None,
    unit_tests: list[str] | None = None,
    sources: str | None = None,
    name: str | None = None,
    jobs: str | None = None,
    bazel_flag: list[str] | None = None,
    wheelhouse: str = "wheelhouse",
    json: bool = False,
    dry_run: bool = False,
) -> None:
    """Build a recipe from source into tested wheels."""
    options = Options(
        arch,
        python or (),
        sources,
        name,
        jobs,
        bazel_flag or (),
        engine,
        mode,
        image,
        unit_tests or (),
    )
    entry, machine = catalog.find(recipe), Machine.here()
    wanted = refs.at_ref(entry.recipe, ref)
    choices = choose(entry, wanted, options, machine)  # Refuses what it can before any download.
    if dry_run:
        output.note("\n".join(choices.reasons))
        return _show_plan(choices, json)
    with reporting() as reporter, running(recipe, reporter, choices.jobs) as runner:
        if isinstance(wanted.source, Git):
            choices = choose(entry, refs.pinned(wanted, runner), options, machine)
        reporter.note("\n".join(choices.reasons))
        planned, outcome = run_build(choices, Wheelhouse(Path(wheelhouse)), runner)
    _show_wheels(planned, outcome, json)
    if failed := outcome.failed:
        raise Problems(f"No wheel of {', '.join(failed)}:", dict.fromkeys(failed.values()))
    return None


def _summary(planned: Plan) -> dict[str, object]:
    request = planned.request
    return {
        "recipe": request.entry.name,
        "version": request.recipe.source.version,
        "arch": request.target.arch.name,
        "bazel": planned.bazel,
        "pythons": list(request.pythons),
        "sources": request.sources,
        "engine": request.place.engine,
        "image": request.place.image,
    }


def _show_plan(choices: Choices, json: bool) -> None:
    if choices.problems:
        raise Problems("The build cannot start:", choices.problems)
    results = Results(Store.default())
    inputs = Inputs(locking.read(choices.request.entry, results.store))
    planned = plan(choices.request, inputs)
    pending = {step.key for step in walk((goal.last for goal in planned.goals), results.done)}
    downloads = [step for step in only(Fetch, planned.steps) if step.key in pending]
    size = sum(step.file.size or 0 for step in downloads)
    provisional = [str(want) for want in inputs.missing]
    if isinstance(source := planned.request.recipe.source, Git):
        provisional.append(f"the version, Bazel and Pythons, which are read from {source.ref}")
    if json:
        steps = [_described(step, step.key in pending) for step in planned.steps]
        details = {"download_bytes": size, "provisional": provisional, "steps": steps}
        return output.result(jsonlib.dumps(_summary(planned) | details, indent=2))
    request = planned.request
    output.result(f"{request.entry.name} for {request.target.platform}, with Bazel {planned.bazel}")
    output.result(f"  run   fetch {len(downloads)} files ({human_size(size)})")
    for step in planned.steps:
        if not isinstance(step, Fetch):
            output.result(f"  {'run ' if step.key in pending else 'kept'}  {step.title}")
    for compiled in only(Compile, planned.steps)[:1]:
        output.result(" ".join(["bazel build", *compiled.build.flags, compiled.build.target]))
    for want in provisional:
        output.result(f"provisional: {want}")
    return None


def _described(step: Step, pending: bool) -> dict[str, object]:
    described: dict[str, object] = {"name": step.title, "kind": step.kind, "key": step.key}
    described |= {"pending": pending, "needs": list(dict.fromkeys(n.key for n in step.needs))}
    if isinstance(step, Compile):
        described |= {"target": step.build.target, "flags": step.build.flags}
    if isinstance(step, Fetch):
        described |= msgspec.to_builtins(step.file) | {"name": step.title, "file": step.file.name}
    return described


def _show_wheels(planned: Plan, outcome: Outcome, json: bool) -> None:
    made = outcome.delivered.items()
    if json:
        wheels = [{"path": str(path), **msgspec.to_builtins(receipt)} for path, receipt in made]
        document = _summary(planned) | {"wheels": wheels, "failed": list(outcome.failed)}
        return output.result(jsonlib.dumps(document, indent=2))
    rows = [(str(path), human_size(r.size), str(r.status), r.sha256) for path, r in made]
    rows += [(f"({label})", "", "failed", "") for label in outcome.failed]
    return output.table(("wheel", "size", "test", "SHA-256"), rows)


VERBS = (build,)
