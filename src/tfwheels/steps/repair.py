"""Gives a wheel its manylinux tag, then checks it."""

import shutil
from pathlib import Path

from packaging.utils import parse_wheel_filename

from tfwheels.errors import Error
from tfwheels.steps.base import Part, Step
from tfwheels.steps.context import Context


class Repair(Step):
    area = "results"

    wheel: Step
    platform: str | None  # None takes whichever tag is true.
    libraries: Part | None = None  # A folder of those that may be grafted.

    def run(self, context: Context) -> None:
        from tfwheels.wheel.check import check
        from tfwheels.wheel.repair import repair

        commands = context.commands
        libraries = [context.results.path(self.libraries)] if self.libraries else []
        original = context.results.wheel(self.wheel)
        is_final = original.name.endswith(f"-{self.platform}.whl") and "-linux_" in original.name
        if is_final:  # The architecture has no manylinux tag.
            wheel = Path(shutil.copy(original, context.out))
        else:
            wheel = repair(
                original, context.out, commands.host, libraries=libraries, on_line=commands.log
            )
        commands.log(wheel.name)
        if self.platform and not _within(wheel, self.platform):
            raise Error(
                f"The wheel was to be {self.platform}, but it came out as {wheel.name}.",
                f"`tfwheels check {wheel}` shows what it needs of the system.",
            )
        report = check(wheel)
        for warning in report.warnings:
            context.reporter.note(f"warning: {warning.as_error().message}")
        if errors := [finding.as_error() for finding in report.errors]:
            raise Error("\n".join(e.message for e in errors), "\n".join(e.remedy for e in errors))


def _within(wheel: Path, platform: str) -> bool:
    from tfwheels.wheel.platforms import Platform

    promised = Platform.parse(platform)
    earned = Platform.all_of(parse_wheel_filename(wheel.name)[3])
    return wheel.name.endswith("-any.whl") or any(
        promised and each.family == promised.family and each <= promised for each in earned
    )
