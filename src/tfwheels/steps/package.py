"""Makes a wheel of compiled files, or gives our name to the one that upstream's packaging made."""

import shutil
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from packaging.tags import Tag

from tfwheels.executor import Command
from tfwheels.steps.base import Part, Step
from tfwheels.steps.commands import Commands
from tfwheels.steps.context import Context
from tfwheels.steps.results import Results


class Package(Step):
    area = "results"

    name: str
    version: str
    tag: str
    metadata: Mapping[str, str | tuple[str, ...]]
    files: Mapping[str, Part | str]
    dist_info: Mapping[str, Part | str]

    def run(self, context: Context) -> None:
        from tfwheels.wheel.create import write_wheel

        def contents(files: Mapping[str, Part | str]) -> dict[str, Path | bytes]:
            return {
                name: _content(each, context.results, context.commands)
                for name, each in files.items()
            }

        wheel = write_wheel(
            context.out,
            name=self.name,
            version=self.version,
            tag=Tag(*self.tag.split("-")),
            metadata=self.metadata,
            files=contents(self.files),
            dist_info=contents(self.dist_info),
        )
        context.commands.log(wheel.name)


class Rename(Step):
    area = "results"

    wheel: Step
    name: str
    version: str

    def run(self, context: Context) -> None:
        from tfwheels.wheel.rename import rename

        context.log(
            rename(context.results.wheel(self.wheel), context.out, self.name, self.version).name
        )


class AddBuildTag(Step):
    area = "results"

    wheel: Step
    tag: str

    def run(self, context: Context) -> None:
        from tfwheels.wheel.rename import with_build_tag

        context.log(with_build_tag(context.results.wheel(self.wheel), context.out, self.tag).name)


def _content(source: Part | str, results: Results, commands: Commands) -> Path | bytes:
    if isinstance(source, str):
        return source.encode()
    if not source.path.endswith(".so"):
        return results.path(source)
    # Bazel gives a module one RPATH entry for each level of the tree. Ours loads no sibling.
    with results.scratch() as folder:
        copy = shutil.copyfile(results.path(source), folder / "module.so")
        scripts = [Path(sysconfig.get_path("scripts"))]
        command = Command(["patchelf", "--remove-rpath", copy], path=scripts)
        commands.run(command, "patchelf failed", "Install tfwheels again, with its dependencies.")
        return copy.read_bytes()
