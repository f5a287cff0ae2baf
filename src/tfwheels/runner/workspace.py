"""A working copy of the tree with Bazel's output beside it. Every Python of a run shares it."""

import os
import shutil
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfwheels.bazel import configure, output
from tfwheels.errors import Error
from tfwheels.executor import Command, Result
from tfwheels.plan.steps import Compile, Configure
from tfwheels.runner.job import Job, failed
from tfwheels.store.cache import Slot
from tfwheels.wheelhouse.receipt import Actions

# What Bazel's own downloads need of the user's environment. Nothing else of it gets in.
_PASSED_ON = ("http_proxy", "https_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir")

# `bazel shutdown` overlooks a server that is still starting.
_STOP = """
"$@"
pid=$(cat "$0/server/server.pid.txt") && grep -qF -- "$0" "/proc/$pid/cmdline" && kill -9 "$pid"
"""


@dataclass
class _Workspace:
    home: Path
    bazel: Path  # The conda environment.
    actions: int = 0  # The most that one build has considered.

    @property
    def tree(self) -> Slot:
        return Slot(self.home / "tree")

    @property
    def output_base(self) -> Path:
        return self.home / "bazel"

    def command(self, *argv: str | Path, **settings: str) -> Command:
        env = {name: value for name, value in os.environ.items() if name.lower() in _PASSED_ON}
        env |= {
            "HOME": str(self.home),
            "USER": "tfwheels",
            "PATH": f"{self.bazel / 'bin'}:/usr/bin:/bin",
            "JAVA_HOME": str(self.bazel / "lib/jvm"),
        }
        return Command(argv, env | settings, self.tree.path)

    def bazel_argv(self, *arguments: str) -> list[str | Path]:
        return [
            self.bazel / "bin/bazel-real",
            # conda's process-wrapper finds its libraries only from this root.
            f"--output_user_root={self.bazel / 'share/bazel'}",
            f"--output_base={self.output_base}",
            "--nosystem_rc",
            "--nohome_rc",
            "--max_idle_secs=900",
            *arguments,
        ]

    def cpu_seconds(self) -> float:
        """Bazel's server is a daemon, so neither it nor its compilers count as our children."""
        try:
            pid = int((self.output_base / "server/server.pid.txt").read_text())
            ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        except (OSError, ValueError):
            return 0
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


@dataclass
class Workspaces:
    """The workspaces that this run holds. Closing `held` stops Bazel and lets go of them."""

    held: ExitStack
    jobs: int
    _open: dict[str, _Workspace] = field(default_factory=dict)

    def cpu_seconds(self) -> float:
        return sum(workspace.cpu_seconds() for workspace in self._open.values())

    def configure(self, step: Configure, job: Job) -> None:
        workspace = self._take(step, job)
        tree = workspace.tree
        if not tree.done or tree.record() != f'"{step.tree.key}"'.encode():
            tree.reset()
            shutil.copytree(job.path(step.tree), tree.path, symlinks=True)
            tree.finish(step.tree.key)
        python = sys.executable
        command = workspace.command(python, "configure.py", PYTHON_BIN_PATH=python, **step.answers)
        job.run(command, "configure.py failed", "Its own words are above, and in the log.")
        rc = tree.path / configure.RC
        rc.write_text(configure.without_python(rc.read_text()))

    def compile(self, step: Compile, job: Job) -> None:
        workspace = self._open[step.configure.workspace]
        events = workspace.home / "events.json"
        options = [
            "--color=no",
            "--curses=no",
            f"--repository_cache={job.results.store.root / 'downloads/bazel'}",
            *(f"--override_repository={n}={job.path(p)}" for n, p in step.repositories.items()),
            *step.flags,
        ]
        if step.downloads:
            retry = "--experimental_repository_downloader_retries=5"
            result = self._build(workspace, job, "--nobuild", retry, *options, step.target)
            if result.status != 0:
                raise failed(result, "Bazel could not fetch or analyse the build", _SEE_LOG)
        options += ["--experimental_repository_disable_download"]
        result = self._build(
            workspace, job, f"--build_event_json_file={events}", *options, step.target
        )
        if result.status != 0:
            raise failed(result, "Bazel could not compile", _SEE_LOG)

        counts = output.counts(events)
        workspace.actions = max(workspace.actions, counts.checked)
        job.record.actions = Actions(run=counts.run, reused=workspace.actions - counts.run)
        for name in step.outputs:
            built, kept = workspace.tree.path / "bazel-bin" / name, job.path(step) / name
            if not built.is_file():
                raise Error(f"Bazel left no bazel-bin/{name}.", "Leave out any --bazel-flag.")
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(built, kept)

    def _build(self, workspace: _Workspace, job: Job, *arguments: str) -> Result:
        def watch(line: str) -> None:
            if now := output.progress(line):
                job.reporter.progress(now.done, now.total, f"[{now.done}/{now.total}] {now.doing}")

        argv = workspace.bazel_argv("build", f"--jobs={self.jobs}", *arguments)
        return job.attempt(workspace.command(*argv), watch)

    def _take(self, step: Configure, job: Job) -> _Workspace:
        if step.workspace not in self._open:
            store = job.results.store
            waiting = f"Waiting for another run to finish with the workspace {step.workspace}."
            lock = store.locked(f"work-{step.workspace}", lambda: job.reporter.note(waiting))
            descriptor = self.held.enter_context(lock)
            workspace = _Workspace(store.root / "work" / step.workspace, job.path(step.bazel))
            workspace.home.mkdir(parents=True, exist_ok=True)
            shutdown = workspace.bazel_argv("shutdown")
            stop = workspace.command("/bin/sh", "-c", _STOP, workspace.output_base, *shutdown)
            (workspace.home / "WORKSPACE").touch()  # The tree itself may be replaced meanwhile.
            stop = replace(stop, cwd=workspace.home)
            self.held.enter_context(job.executor.afterwards(stop, descriptor))
            self._open[step.workspace] = workspace
        return self._open[step.workspace]


_SEE_LOG = "Mend the first error in the log. The same command then goes on where it stopped."
