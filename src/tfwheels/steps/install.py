"""Installs packages of conda-forge, Debian or PyPI into a folder of their own."""

from typing import ClassVar

from tfwheels.steps.base import Step
from tfwheels.steps.context import Context
from tfwheels.steps.fetch import Fetch
from tfwheels.store.uv import uv_pip
from tfwheels.target import Target


class Install(Step):
    """A conda environment or, with no `subdir`, the files of some Debian packages."""

    area = "tools"
    placeless: ClassVar[bool] = False

    subdir: str | None
    packages: tuple[Fetch, ...]

    def run(self, context: Context) -> None:
        from tfwheels.store import conda, debian

        packages = {each.file: context.results.path(each) for each in self.packages}
        context.log("\n".join(file.name for file in packages))
        if self.subdir:
            conda.install(packages, self.subdir, context.out.resolve(), placeless=self.placeless)
        else:
            debian.install(packages.values(), context.out)


class InstallCompiler(Install):
    """It is told the same folder on every machine, and finds its parts by relative paths.

    Some linkers would have the real one written into them, and so into the key of every action.
    """

    placeless = True


class InstallWheels(Step):
    area = "tools"

    target: Target
    python: str
    wheels: tuple[Step, ...]

    def run(self, context: Context) -> None:
        wheels = [context.results.wheel(each).as_uri() for each in self.wheels]
        install = ["install", "--no-deps", f"--target={context.out}", *wheels]
        command = uv_pip(install, self.target, self.python, None)
        context.commands.run(
            command, "uv could not install them", "Correct build_requires in the recipe."
        )
