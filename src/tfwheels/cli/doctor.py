"""`doctor`: can this machine do that build?"""

from pathlib import Path
from typing import Annotated

import msgspec

from tfwheels.cli import output
from tfwheels.cli.build import submissions
from tfwheels.cli.options import Json
from tfwheels.cli.progress import Lines
from tfwheels.cli.verb import verb
from tfwheels.plan.options import Options
from tfwheels.run.doctor import checks as run_checks
from tfwheels.run.preflight.check import Check
from tfwheels.run.submission import Submission

_MARKS = {"ok": "ok", "problem": "PROBLEM", "unknown": "unknown"}


@verb("Build", "lite-2.22 --board raspberry-pi-4", "2.14 --arch aarch64 --engine docker")
def doctor(
    each: list[Options],
    recipe: Annotated[str, "[--recipe] RECIPE", "As for `build` (default: lite-2.22)."] = (
        "lite-2.22"
    ),
    wheelhouse: Annotated[str, "--wheelhouse DIR", "As for `build`."] = "wheelhouse",
    json: Json = False,
) -> None:
    """Can this machine do that build? List all that it lacks, and how to mend each."""
    documents = [_examine(it, Path(wheelhouse), json) for it in submissions(recipe, each)]
    if json:
        output.documents(documents)
    if not all(document["ready"] for document in documents):
        raise SystemExit(1)


def _examine(asked: Submission, wheelhouse: Path, json: bool) -> dict[str, object]:
    choices, recipe = asked.preview(), asked.entry.name
    output.note("\n".join(choices.reasons))
    checks = list(run_checks(asked, choices, wheelhouse, Lines()))
    problems = sum(check.outcome == "problem" for check in checks)
    if not json:
        _show(checks)
        build = f"{recipe} for {choices.request.target.arch.name}"
        count = f"{problems} problem{'s' * (problems > 1)}"
        output.result(f"Cannot build {build}: {count}." if problems else f"Ready to build {build}.")
    return {"recipe": recipe, "ready": not problems, "checks": msgspec.to_builtins(checks)}


def _show(checks: list[Check]) -> None:
    width = max(len(check.subject) for check in checks)
    for check in checks:
        lead = f"{_MARKS[check.outcome]:7}  {check.subject:{width}}  "
        text = "\n".join([check.message, *[f"remedy: {check.remedy}"] * bool(check.remedy)])
        output.result(lead + text.replace("\n", "\n" + " " * len(lead)))
