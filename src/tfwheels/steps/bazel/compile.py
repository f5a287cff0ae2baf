"""Builds with no network, and keeps the wheel or its makings, with a survey of its parts."""

from pathlib import Path

from tfwheels.bazel import output
from tfwheels.bazel.versions import known
from tfwheels.executor import Result
from tfwheels.steps.base import unkeyed
from tfwheels.steps.bazel.analyse import NO_DOWNLOADS, SEE_LOG, Analyse, Invocation
from tfwheels.steps.bazel.configure import Workspaces
from tfwheels.steps.bazel.outputs import Output
from tfwheels.steps.bazel.survey import survey
from tfwheels.steps.commands import Commands, succeeded
from tfwheels.steps.compiling import Compiling, Job
from tfwheels.steps.results import Record, Results
from tfwheels.wheelhouse.receipt import Actions


class Compile(Compiling):
    revision = 3

    build: Invocation
    analyse: Analyse | None = unkeyed()
    output: Output
    unit_tests: tuple[str, ...]

    @property
    def job(self) -> Job:
        build = self.build
        command = ("bazel", "build", *build.flags, build.target)
        return Job(build.configure.tree, build.repositories, build.flags, build.target, command)

    def run(
        self,
        out: Path,
        workspaces: Workspaces,
        results: Results,
        commands: Commands,
        record: Record,
    ) -> None:
        build, farm = self.build, workspaces.farm
        workspace = workspaces.open[build.configure.workspace]
        events = workspace.home / "events.json"
        options = [*known(workspace.tool.version, NO_DOWNLOADS), *build.options(results)]
        arguments = [f"--build_event_json_file={events}", *options, build.target]

        def attempt(jobs: int) -> Result:
            return farm.bazel(workspace, commands, "build", f"--jobs={jobs}", *arguments)

        result = workspaces.within_memory(attempt, workspace.reporter)
        succeeded(result, "Bazel could not compile", SEE_LOG)

        counts, processes = output.counts(events), output.processes(result.output)
        workspace.actions = max(workspace.actions, counts.checked)
        run = counts.executed - processes.cached
        record.actions = Actions(run=run, reused=workspace.actions - run)
        if farm.remote.services or farm.remote.folder:
            workspace.reporter.note(
                f"       {self.title}: {processes.cached} from the remote cache, "
                f"{processes.remote} on workers, {processes.local} here"
            )
        self.output.collect(workspace, out, commands)
        if self.unit_tests:
            arguments = [f"--jobs={workspaces.jobs}", "--test_output=errors"]
            arguments += [*build.options(results), "--", *self.unit_tests]
            result = farm.bazel(workspace, commands, "test", *arguments, downloads=True)
            succeeded(result, "The unit tests failed", "Their output is in the log.")
        farm.note_use(workspace, out)
        workspace.survey = workspace.survey or survey(build.target, options, workspace, commands)
        workspace.survey.keep(out)
