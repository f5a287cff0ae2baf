"""Builds with no network, and keeps the wheel or its makings, with a survey of its parts."""

from tfwheels.bazel import output
from tfwheels.bazel.versions import known
from tfwheels.executor import Result
from tfwheels.steps.base import unkeyed
from tfwheels.steps.bazel import remote
from tfwheels.steps.bazel.analyse import NO_DOWNLOADS, SEE_LOG, Analyse, Invocation
from tfwheels.steps.bazel.outputs import Output
from tfwheels.steps.bazel.survey import survey
from tfwheels.steps.commands import succeeded
from tfwheels.steps.compiling import Compiling, Job
from tfwheels.steps.context import Context
from tfwheels.wheelhouse.receipt import Actions


class Compile(Compiling):
    revision = 3
    system_programs = ("bash",)

    build: Invocation
    analyse: Analyse | None = unkeyed()
    output: Output
    unit_tests: tuple[str, ...]

    @property
    def job(self) -> Job:
        build, tree, shell = self.build, self.build.configure.tree, self.build.configure.shell
        command = ("bazel", "build", *build.flags, build.target)
        return Job(tree, shell, build.repositories, build.flags, build.target, command)

    def run(self, context: Context) -> None:
        out, workspaces, commands = context.out, context.workspaces, context.commands
        build, farm = self.build, workspaces.farm
        workspace = build.configure.opened(context)
        events = workspace.home / "events.json"
        options = [*known(workspace.tool.version, NO_DOWNLOADS), *build.options(context.results)]
        arguments = [f"--build_event_json_file={events}", *options, build.target]

        def attempt(jobs: int) -> Result:
            return remote.run(farm, workspace, commands, "build", f"--jobs={jobs}", *arguments)

        result = workspaces.within_memory(attempt, workspace.reporter)
        succeeded(result, "Bazel could not compile", SEE_LOG)

        counts, processes = output.counts(events), output.processes(result.output)
        workspace.actions = max(workspace.actions, counts.checked)
        run = counts.executed - processes.cached
        context.record.actions = Actions(run=run, reused=workspace.actions - run)
        if farm.remote.services or farm.remote.folder:
            workspace.reporter.note(
                f"       {self.title}: {processes.cached} from the remote cache, "
                f"{processes.remote} on workers, {processes.local} here"
            )
        self.output.collect(workspace, out, commands)
        if self.unit_tests:
            arguments = [f"--jobs={workspaces.jobs}", "--test_output=errors"]
            arguments += [*build.options(context.results), "--", *self.unit_tests]
            result = remote.run(farm, workspace, commands, "test", *arguments, downloads=True)
            succeeded(result, "The unit tests failed", "Their output is in the log.")
        farm.note_use(workspace.tree, out)
        workspace.survey = workspace.survey or survey(build.target, options, workspace, commands)
        workspace.survey.keep(out)
