"""The verb that builds wheels."""

from pathlib import Path

from invoke.context import Context

from tfwheels.cli import output, summaries
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Error, Problems
from tfwheels.machine import Machine
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import Lock
from tfwheels.runner.build import build as run_build
from tfwheels.runner.bundling.supply import Supply
from tfwheels.runner.choose import Options
from tfwheels.runner.remote import Remote
from tfwheels.runner.start import running
from tfwheels.store.bundle import Bundle
from tfwheels.wheelhouse.folder import Wheelhouse

# Those that choose a build's inputs, which `bundle` takes too.
INPUT_FLAGS = {
    "arch": "The architecture to build for (default: this machine's).",
    "board": "The board to build for, such as raspberry-pi-4; `targets` lists them.",
    "cpu": "Tune for this CPU: a name such as x86-64-v3, native, or a file from `probe`.",
    "python": "Build for this Python only, such as 3.11. Repeatable.",
    "engine": "docker, podman or host (default: host for lite, and otherwise a container).",
    "mode": "native, cross or emulated (default: the fastest that is possible).",
    "image": "The container image (default: the recipe's manylinux image).",
    "ref": "Build this tag, branch or commit in place of the recipe's release.",
    "sources": "debian or upstream (default: debian, given a Debian set and a mirror).",
}


@verb(
    help={
        "recipe": "Which release to build; `recipes` lists them. Given first, with no flag.",
        **INPUT_FLAGS,
        "unit_tests": "Also run `bazel test` on this target. Repeatable.",
        "name": "The distribution's name.",
        "jobs": "How many compilers to run at once (default: from cores and memory).",
        "bazel_flag": "An option for `bazel build`, as --bazel-flag=--copt=-g. Repeatable.",
        "remote_cache": "Share compiled actions through this Bazel cache, as grpc://HOST:PORT.",
        "remote_executor": "Compile on the workers of this Remote Execution service.",
        "bundle": "Take the inputs, and any choice left open, from this file that `bundle` wrote.",
        "offline": "Use only the cache and the bundle, and list all that they lack.",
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
    board: str | None = None,
    cpu: str | None = None,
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
    remote_cache: str | None = None,
    remote_executor: str | None = None,
    bundle: str | None = None,
    offline: bool = False,
    wheelhouse: str = "wheelhouse",
    json: bool = False,
    dry_run: bool = False,
) -> None:
    """Build a recipe from source into tested wheels."""
    options = Options(
        arch=arch,
        board=board,
        cpu=cpu,
        pythons=python or (),
        engine=engine,
        mode=mode,
        image=image,
        unit_tests=unit_tests or (),
        sources=sources,
        name=name,
        jobs=jobs,
        remote_executor=remote_executor is not None,
        bazel_flags=bazel_flag or (),
    )
    remote = Remote.of(remote_cache, remote_executor)
    if offline and (unit_tests or remote_cache or remote_executor):
        message = "--unit-tests, --remote-cache and --remote-executor need a network."
        raise Error(message, "Leave them out, or leave out --offline: --bundle works without it.")
    entry, brought = catalog.find(recipe), Bundle.open(Path(bundle)) if bundle else None
    supply = Supply(entry, ref, options, Machine.here(), brought, offline)
    choices = supply.choose()
    if dry_run:
        output.note("\n".join(choices.reasons))
        return summaries.show_plan(choices, json, brought.manifest.lock if brought else Lock())
    with (
        reporting() as reporter,
        running(recipe, reporter, choices.jobs, remote) as connected,
        supply.ready(choices, connected) as (choices, runner),
    ):
        reporter.note("\n".join(choices.reasons))
        planned, outcome = run_build(choices, Wheelhouse(Path(wheelhouse)), runner)
    summaries.show_wheels(planned, outcome, json)
    if failed := outcome.failed:
        raise Problems(f"No wheel of {', '.join(failed)}:", dict.fromkeys(failed.values()))
    return None


VERBS = (build,)
