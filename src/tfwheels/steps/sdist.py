"""Builds a dependency's wheel from its sdist."""

import shutil
from collections.abc import Mapping

from tfwheels.executor import Command
from tfwheels.steps.base import Step
from tfwheels.steps.context import Context
from tfwheels.steps.install import Install
from tfwheels.steps.shell import Shell

_FIXED_DATE = {"SOURCE_DATE_EPOCH": "315532800"}  # The first day that zip can record.


class BuildSdist(Step):
    area = "results"

    source: Step
    shell: Shell
    libraries: Install | None
    env: Mapping[str, str]

    def run(self, context: Context) -> None:
        results = context.results
        prefix = str(results.path(self.libraries)) if self.libraries else ""
        env = {name: value.replace("{prefix}", prefix) for name, value in self.env.items()}
        options = [
            "--wheel",
            "--no-isolation",
            "--skip-dependency-check",
            f"--outdir={context.out}",
        ]
        with results.scratch() as folder:
            source = shutil.copytree(results.path(self.source), folder / "source", symlinks=True)
            path = self.shell.prepare(folder / "python", results)
            argv = [str(path[0] / "python"), "-I", "-m", "build", *options]
            self.shell.enter(context.commands, results).run(
                Command(argv, {"HOME": str(folder), **_FIXED_DATE, **env}, source, path),
                "It could not be built from its sdist",
                "Correct its Dependency in the recipe: needs, build_requires or env.",
            )
