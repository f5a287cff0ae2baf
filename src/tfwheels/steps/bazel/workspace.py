"""A working copy of the tree with Bazel's output beside it. Every Python of a run shares it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfwheels.bazel import output
from tfwheels.executor import Command, Host, Result, Volume
from tfwheels.steps.bazel import pip
from tfwheels.steps.bazel.tool import BazelTool
from tfwheels.steps.commands import Commands, Log
from tfwheels.steps.reporter import Reporter
from tfwheels.steps.results import Results
from tfwheels.steps.sbom import Survey
from tfwheels.steps.shell import Shell
from tfwheels.steps.workspaces import Workspace
from tfwheels.store.slot import Slot

# `bazel shutdown` overlooks a server that is still starting.
_STOP = """
"$@"
pid=$(cat "$0/server/server.pid.txt") && grep -qF -- "$0" "/proc/$pid/cmdline" && kill -9 "$pid"
"""
_CACHE_INSIDE = "/tfwheels"


@dataclass
class BazelWorkspace(Workspace):
    results: Results
    reporter: Reporter
    tool: BazelTool
    shell: Shell
    runs_python: bool  # Do the build's actions use the configured Python?
    env: dict[str, str] = field(default_factory=dict)
    path: list[Path] = field(default_factory=list)
    volumes: list[Volume] = field(default_factory=list)
    actions: int = 0  # The most that one build here has considered.
    platform_flags: tuple[str, ...] = ()  # They name the compiler to a remote cache.
    survey: Survey | None = None  # Every Python has the same.

    @property
    def tree(self) -> Path:
        return Slot(self.home / "tree").path

    @property
    def output_base(self) -> Path:
        return self.home / "bazel"

    @property
    def has_server(self) -> bool:
        """A server saves each Python its analysis, but would remember the last one's paths."""
        return not (self.runs_python or self.shell.environment.image)

    def command(self, *argv: str | Path, **settings: str) -> Command:
        env = self.tool.env(self.home, self.results) | self.env | settings
        if libraries := self.shell.libraries:
            env["LD_LIBRARY_PATH"] = str(self.stable(self.results.path(libraries)))
        return Command(argv, env, self.tree, [*map(self.stable, self.path)])

    def enter(self, commands: Commands, *, network: bool = False) -> Commands:
        volumes = [Volume(self.results.store.root, _CACHE_INSIDE, writable=True), *self.volumes]
        return self.shell.enter(commands, self.results, self.lock, network=network, volumes=volumes)

    @contextmanager
    def sharing(self, folder: Path) -> Iterator[Path]:
        """Let Bazel write to a folder outside the cache, by a path that it can bear."""
        if not self.shell.environment.image:
            (link := self.home / "shared").unlink(missing_ok=True)
            link.symlink_to(folder)
            yield link
            return
        self.volumes.append(volume := Volume(folder, "/tfwheels-shared", writable=True))
        try:
            yield Path(volume.inside)
        finally:
            self.volumes.remove(volume)

    def stable(self, path: Path) -> Path:
        """A path in the cache, as an action may be told it. An action's key has its environment.

        A container also sees the cache at a place that is the same on every machine.
        """
        if not self.shell.environment.image:
            return path
        return _CACHE_INSIDE / path.relative_to(self.results.store.root)

    def bazel(
        self,
        commands: Commands,
        verb: str,
        *arguments: str,
        downloads: bool = False,
        network: bool = False,
        env: Mapping[str, str] = {},
        on_line: Log = lambda _: None,
    ) -> Result:
        """`network` lets a container out. `downloads` also gives Bazel the user's proxies."""
        from tfwheels.web import environment_proxies

        def watch(line: str) -> None:
            on_line(line)
            if now := output.progress(line):
                self.reporter.progress(
                    now.done, now.total, f"{now.done:,} of {now.total:,} actions"
                )

        verbose = [] if verb in ("query", "help") else ["--verbose_failures"]
        argv = self._bazel(verb, "--color=no", "--curses=no", *verbose, *arguments)
        proxies = environment_proxies() if downloads else {}
        inside = self.enter(commands, network=network or downloads)
        return inside.attempt(self.command(*argv, **pip.READS_SETTINGS, **env, **proxies), watch)

    def stopping(self, host: Host) -> AbstractContextManager[None]:
        """Stops Bazel's server at the end of the block, however this process ends."""
        if not self.has_server:
            return nullcontext()
        (self.home / "WORKSPACE").touch()  # The tree itself may be replaced meanwhile.
        stop = self.command("/bin/sh", "-c", _STOP, self.output_base, *self._bazel("shutdown"))
        return host.afterwards(replace(stop, cwd=self.home), self.lock)

    def remove_logs(self) -> None:
        """Bazel copies its flags into these, and one may hold a secret. We have its output."""
        for pattern in ("events.json", "bazel/java.log*", "bazel/command*"):
            for path in self.home.glob(pattern):
                path.unlink()

    def cpu_seconds(self) -> float:
        """Bazel's server is a daemon, so neither it nor its compilers count as our children."""
        if not self.has_server:
            return 0
        try:
            pid = int((self.output_base / "server/server.pid.txt").read_text())
            ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        except (OSError, ValueError):
            return 0
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def _bazel(self, *arguments: str) -> list[str]:
        lifetime = "--max_idle_secs=900" if self.has_server else "--batch"
        return [*self.tool.startup(self.shell, self.home, self.results), lifetime, *arguments]
