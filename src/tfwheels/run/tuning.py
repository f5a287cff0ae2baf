"""Makes a wheel's version say which CPU it needs, however the compiler's flags arrive."""

import re
from collections.abc import Iterable
from dataclasses import replace

from tfwheels.plan.request import Request
from tfwheels.recipe import patch
from tfwheels.target import instructions, selection

_BUILD_FILE = re.compile(r"(BUILD(\.bazel)?|CMakeLists\.txt|configure\.py|\.bzl|\.cmake)$")


def users_flags(request: Request) -> list[str]:
    """Those of the command line and the recipe, and the lines that the user adds to build files."""
    entry = request.entry
    patches = [each.text for each in request.changes.patches]
    patches += [entry.patch(name) for name in request.recipe.patches if not entry.is_ours(name)]
    added = (each for text in patches for each in patch.added_lines(text))
    lines = [line.partition("#")[0] for file, line in added if _BUILD_FILE.search(file)]
    return [*request.recipe_flags, *request.bazel_flags, *lines]


def marked(request: Request, flags: Iterable[str], here: str) -> tuple[Request, list[str]]:
    """The request with a CPU that has all that these flags ask for, and the reason to show."""
    if not (extra := instructions.beyond(request.target, flags)):
        return request, []
    cpu = instructions.custom_cpu(request.target, extra, here, selection.own_features(here))
    reason = (
        f"With {' '.join(extra)} the wheels need a later CPU, so their version has +{cpu.variant}."
    )
    return replace(request, target=replace(request.target, cpu=cpu)), [reason]
