"""The verb that builds wheels."""

from pathlib import Path

from invoke.context import Context

from tfwheels.cli import output, summaries
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Problems
from tfwheels.machine import Machine
from tfwheels.recipe import catalog
from tfwheels.recipe.model import Git
from tfwheels.runner import refs
from tfwheels.runner.build import build as run_build
from tfwheels.runner.choose import Options, choose
from tfwheels.runner.start import running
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
        arch=arch,
        pythons=python or (),
        engine=engine,
        mode=mode,
        image=image,
        unit_tests=unit_tests or (),
        sources=sources,
        name=name,
        jobs=jobs,
        bazel_flags=bazel_flag or (),
    )
    entry, machine = catalog.find(recipe), Machine.here()
    wanted = refs.at_ref(entry.recipe, ref)
    choices = choose(entry, wanted, options, machine)  # Refuses what it can before any download.
    if dry_run:
        output.note("\n".join(choices.reasons))
        return summaries.show_plan(choices, json)
    with reporting() as reporter, running(recipe, reporter, choices.jobs) as runner:
        if isinstance(wanted.source, Git):
            choices = choose(entry, refs.pinned(wanted, runner), options, machine)
        reporter.note("\n".join(choices.reasons))
        planned, outcome = run_build(choices, Wheelhouse(Path(wheelhouse)), runner)
    summaries.show_wheels(planned, outcome, json)
    if failed := outcome.failed:
        raise Problems(f"No wheel of {', '.join(failed)}:", dict.fromkeys(failed.values()))
    return None


VERBS = (build,)
