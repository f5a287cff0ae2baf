"""Prints a plan, or what came of it, as text or JSON."""

import os
import platform
import shlex
from pathlib import Path

import msgspec

from tfwheels.cli import output
from tfwheels.errors import Problems
from tfwheels.files import human_size, sha256
from tfwheels.machine import Machine
from tfwheels.plan.bazel import version as bazel_version
from tfwheels.plan.products import product_of
from tfwheels.plan.request import Request
from tfwheels.recipe.lock import Lock
from tfwheels.recipe.model import Git
from tfwheels.run import system
from tfwheels.run.build import Outcome
from tfwheels.run.choose import Choices
from tfwheels.run.forecast import Forecast, forecast
from tfwheels.run.preflight import local
from tfwheels.steps.base import Step, only
from tfwheels.steps.compiling import Compiling
from tfwheels.steps.fetch import Fetch
from tfwheels.steps.results import Results
from tfwheels.store.cache import Store
from tfwheels.wheelhouse import install_commands


def _summary(request: Request) -> dict[str, object]:
    compiler, cxx_abi = product_of(request.entry).compiler(request)
    return {
        "recipe": request.entry.name,
        "version": request.recipe.source.version,
        "wheel_version": request.version,
        "arch": request.target.arch.name,
        "bazel": bazel_version(request),
        "compiler": compiler,
        "cxx_abi": cxx_abi,
        "pythons": list(request.pythons),
        "sources": request.sources,
        "mode": request.setup.mode,
        "engine": request.engine,
        "image": request.image,
    }


def show_plans(chosen: list[Choices], json: bool, bundled: Lock, wheelhouse: Path) -> None:
    """What this machine lacks is only a warning: the plan may be meant for another."""
    output.note("\n".join(reason for choices in chosen for reason in choices.reasons))
    if problems := [problem for choices in chosen for problem in choices.problems]:
        raise Problems("The build cannot start:", problems)
    documents = [_show_plan(choices, json, bundled, wheelhouse) for choices in chosen]
    if json:
        output.documents(documents)
    else:
        output.note("No mirror or registry was asked. `tfwheels doctor` asks them.")


def _show_plan(choices: Choices, json: bool, bundled: Lock, wheelhouse: Path) -> object:
    request, store = choices.request, Store.default()
    ahead = forecast(request, Results(store), bundled)
    planned, source = ahead.plan, request.recipe.source
    pending = {step.key for step in ahead.pending} - {file.key for file in bundled.files}
    checks = local.checks(request, ahead.pending, Machine.here(), store, wheelhouse)
    for problem in filter(None, (check.problem for check in checks)):
        output.error(problem, "warning: ")
    size = sum(file.size or 0 for file in ahead.downloads)
    unknown = list(map(str, ahead.unlocked))
    if own := request.changes.source:
        unknown.append(f"the version and Bazel, which are read from {own.path}")
    elif isinstance(source, Git):
        unknown.append(f"the version, Bazel and Pythons, which are read from {source.ref}")
    has_config = any(flag.startswith("--config") for flag in request.bazel_flags)
    if planned.bazel and ahead.pending and (request.changes or has_config):
        unknown.append(
            "whether the source's .bazelrc asks for a later CPU, which marks the version"
        )
    if request.image and system.is_unknown(request):
        unknown.append(f"the glibc and GCC of {request.image}, which are read from it")
    if json:
        steps = [_described(step, step.key in pending) for step in planned.steps]
        details = {"download_bytes": size, "provisional": unknown, "steps": steps}
        return _summary(request) | details

    bazel = "" if isinstance(source, Git) or not planned.bazel else f", with Bazel {planned.bazel}"
    output.result(f"{request.entry.name} for {request.platform or request.target.arch.name}{bazel}")
    if downloads := _downloads(ahead):
        output.result(f"  run   fetch {downloads}")
    for step in planned.steps:
        if not isinstance(step, Fetch):
            output.result(f"  {'run ' if step.key in pending else 'kept'}  {step.title}")
    for compiled in only(Compiling, planned.steps)[:1]:
        output.result(shlex.join(compiled.job.command))
    for each in unknown:
        output.result(f"not known yet: {each}")
    return None


def _downloads(ahead: Forecast) -> str:
    sizes = [file.size for file in ahead.downloads if file.size is not None]
    unsized = len(ahead.downloads) - len(sizes)
    parts = {
        f"{_files(len(sizes))} ({human_size(sum(sizes))})": sizes,
        f"{_files(unsized)} of unknown size": unsized,
        "those that are not known yet": ahead.unlocked,
    }
    return ", and ".join(text for text, present in parts.items() if present)


def _files(count: int) -> str:
    return f"{count} file{'s' * (count != 1)}"


def _described(step: Step, pending: bool) -> dict[str, object]:
    described: dict[str, object] = {"name": step.title, "kind": step.kind, "key": step.key}
    described |= {"pending": pending, "needs": list(dict.fromkeys(n.key for n in step.needs))}
    if isinstance(step, Compiling):
        described |= {"target": step.job.target, "flags": step.job.flags}
    if isinstance(step, Fetch):
        described |= msgspec.to_builtins(step.file) | {"name": step.title, "file": step.file.name}
    return described


def show_wheels(outcomes: list[Outcome], json: bool) -> None:
    if json:
        return output.documents([*map(_document, outcomes)])
    rows = []
    for outcome in outcomes:
        for path, receipt in (outcome.delivered | outcome.stand_ins).items():
            rows.append((str(path), human_size(receipt.size), str(receipt.status), receipt.sha256))
        for path, status in outcome.archives.items():
            rows.append((str(path), human_size(path.stat().st_size), status, sha256(path)))
        rows += [(f"({label})", "", "failed", "") for label in outcome.failed]
    return output.table(("wheel", "size", "test", "SHA-256"), rows)


def _document(outcome: Outcome) -> object:
    made = outcome.delivered.items()
    wheels = [{"path": str(path), **msgspec.to_builtins(receipt)} for path, receipt in made]
    document = _summary(outcome.request) | {"wheels": wheels, "failed": list(outcome.failed)}
    document |= {"stopped": outcome.stopped, "stand_ins": list(map(str, outcome.stand_ins))}
    return document | ({"archives": list(map(str, outcome.archives))} if outcome.archives else {})


def show_install(outcome: Outcome, wheelhouse: Path) -> None:
    """Only for the Pythons whose wheels were all delivered."""
    request = outcome.request
    arch, sets = request.target.arch, outcome.complete()
    if not sets:
        return
    is_elsewhere = arch.name != platform.machine() or request.target.cpu
    folder = Path(wheelhouse.resolve().name) if is_elsewhere else wheelhouse
    lines = ["python3 -m venv venv"]
    if not arch.has_numpy and not any(it.name.startswith("numpy-") for it in outcome.delivered):
        lines[0] += " --system-site-packages    # With the distribution's python3-numpy."
    if is_elsewhere:
        lines = [f"scp -r {shlex.quote(str(wheelhouse.resolve()))} TARGET:", "ssh TARGET", *lines]
    for python, wheels in sets.items():
        files = [os.path.join(os.curdir, folder, wheel.name) for wheel in wheels]  # noqa: PTH118
        lines += [f"# For Python {python}:", *install_commands.commands(files, "venv/bin/pip")]
    output.note(f"To install on {arch.name}:")
    output.note("\n".join(f"  {line}" for line in lines))
    for path in outcome.stand_ins:
        name = path.name.partition("-")[0].replace("_", "-")
        file = os.path.join(os.curdir, folder, path.relative_to(wheelhouse))  # noqa: PTH118
        output.note(f"For packages that require {name} to use it, also install {file}")
