"""Has Bazel download what the build needs. `bazel fetch` would miss some of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tfwheels.bazel.versions import known
from tfwheels.errors import BRING_BUNDLE, Error, Problems
from tfwheels.steps.base import Part
from tfwheels.steps.bazel import pip
from tfwheels.steps.bazel.configure import Configure
from tfwheels.steps.commands import succeeded
from tfwheels.steps.compiling import Prefetching
from tfwheels.steps.context import Context
from tfwheels.steps.results import Results

NO_DOWNLOADS = "--experimental_repository_disable_download"
SEE_LOG = "Mend the first error in the log. The same command then goes on where it stopped."

_RETRIES = "--experimental_repository_downloader_retries=5"
_UNFETCHED = re.compile(r"during the fetch of repository '([^']+)'|no such package '@+([^/']+)//")


class Unfetched(Problems):
    """Offline, Bazel lacks some of its external repositories."""


@dataclass(frozen=True)
class Invocation:
    """The arguments of `bazel build`, which the analysis and the compile share."""

    configure: Configure
    repositories: Mapping[str, Part]
    flags: tuple[str, ...]
    target: str

    def options(self, results: Results) -> list[str]:
        overrides = self.repositories.items()
        return [
            f"--repository_cache={results.store.repositories.parent}",
            *(f"--override_repository={name}={results.path(at)}" for name, at in overrides),
            *self.flags,
        ]


class Analyse(Prefetching):
    tool = "Bazel"

    build: Invocation
    unit_tests: tuple[str, ...]

    def offline_obstacle(self) -> Error | None:
        configure = self.build.configure
        if configure.shell.environment.image or known(configure.bazel.version, NO_DOWNLOADS):
            return None
        return Error(
            f"Bazel {configure.bazel.version} cannot be told to download nothing.",
            "Use --engine podman or --engine docker, whose containers get no network.",
        )

    def run(self, context: Context) -> None:
        commands = context.commands
        build, offline = self.build, commands.host.offline
        workspace = build.configure.opened(context)
        arguments = [
            "--nobuild",
            *known(workspace.tool.version, NO_DOWNLOADS if offline else _RETRIES),
        ]
        arguments += ["--keep_going"] if offline else []  # To name all that the cache lacks.
        arguments += [*build.options(context.results), "--", build.target, *self.unit_tests]
        lacking: set[str] = set()

        def watch(line: str) -> None:
            lacking.update(f"@{a or b}" for a, b in _UNFETCHED.findall(line))

        with pip.settings(workspace.home / "pip", context) as env:
            result = workspace.bazel(
                commands, "build", *arguments, downloads=True, env=env, on_line=watch
            )
        if result.status != 0 and offline and lacking:
            lack = f"Bazel's cache lacks {', '.join(sorted(lacking))}."
            error = Error(f"{lack}\nlog: {commands.log_file.name}", BRING_BUNDLE)
            raise Unfetched(f"{self.title}:", [error])
        succeeded(result, "Bazel could not fetch or analyse the build", SEE_LOG)
