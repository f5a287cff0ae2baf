"""Runs Bazel with the remote services, for as long as they answer.

A cache only saves time, so the build goes on without it. An executor was chosen because this
machine is too small or too slow, so its loss is an error. Neither is part of any step's key.
"""

import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from pathlib import Path

from packaging.version import Version

from tfwheels.bazel import remote as bazel
from tfwheels.bazel.disk_cache import DiskCache
from tfwheels.bazel.flags import FIRST_VERSION
from tfwheels.bazel.remote import HEADERS, Service
from tfwheels.errors import Error
from tfwheels.executor import Command, Result
from tfwheels.files import human_size
from tfwheels.steps.bazel.workspace import Workspace
from tfwheels.steps.commands import Commands
from tfwheels.steps.reporter import Reporter

_GRPC, _HTTP = ("grpc", "grpcs"), ("http", "https")

_USED = "cached-actions.txt"
_PATIENCE_SECONDS = 10
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"

_MEND_EXECUTOR = (
    f"Check the service, its address and {HEADERS}, or leave out --remote-executor to compile "
    "here. The same command then goes on where it stopped."
)


@dataclass(frozen=True)
class Remote:
    cache: Service | None = None
    executor: Service | None = None
    folder: DiskCache | None = None  # In place of a cache that is a service.

    @classmethod
    def of(cls, cache: str | None, executor: str | None) -> "Remote":
        if cache and bazel.is_folder(cache):
            if executor is not None:
                raise Error("A folder cannot be the cache of an executor.", bazel.ONE_CACHE)
            return cls(folder=DiskCache(Path(cache).expanduser().absolute()))
        remote = cls(
            None if cache is None else bazel.service("--remote-cache", cache, _GRPC + _HTTP),
            None if executor is None else bazel.service("--remote-executor", executor, _GRPC),
        )
        if remote.cache and remote.executor:
            bazel.check_pair(remote.cache, remote.executor)
        return remote

    @property
    def services(self) -> list[Service]:
        return [each for each in (self.cache, self.executor) if each]


class _CacheLost(Exception):
    """Stops a Bazel that would otherwise wait for the cache at every action."""


@dataclass
class Farm:
    remote: Remote = field(default_factory=Remote)  # What is left of it.
    _platform: tuple[str, ...] = ()
    _warned: bool = False

    def greet(self, reporter: Reporter) -> None:
        """Find out now, and not after the downloads."""
        cache, executor = self.remote.cache, self.remote.executor
        if executor and (why := silence(executor)):
            raise Error(f"The executor {executor.url} is unreachable: {why}.", _MEND_EXECUTOR)
        if cache and (why := silence(cache)):
            self._drop_cache(reporter, f"is unreachable: {why}")

    def admit(self, workspace: Workspace, commands: Commands, *, has_toolchain: bool) -> None:
        """Hold the services against the workspace's Bazel and compiler."""
        version = workspace.tool.version
        for service in self.remote.services:
            first = FIRST_VERSION[bazel.CREDENTIAL_HELPER] if service.headers else bazel.OLDEST
            if Version(version) >= Version(first):
                continue
            need = "to keep credentials out of its logs" if service.headers else "to be used"
            why = f"needs Bazel {first} {need}, and this build has {version}"
            if service is self.remote.executor:
                remedy = "Leave out --remote-executor"
                remedy += ", or go through a proxy that logs in." if service.headers else "."
                raise Error(f"The executor {service.url} {why}.", remedy)
            self._drop_cache(workspace.reporter, why)
        if has_toolchain or self.remote == Remote():
            return
        if Version(version) >= Version(bazel.OLDEST):
            # Kept even if the cache is lost: without it, Bazel would redo what it has compiled.
            self._platform = (_compiler_flag(workspace, commands),)
        elif not workspace.shell.environment.image:  # An image is named in each action's PATH.
            message = f"Bazel {version} cannot tell the system's compiler from another in a cache."
            raise Error(message, "Name `compilers` in the recipe, or leave out --remote-cache.")

    def note_use(self, workspace: Workspace, out: Path) -> None:
        """Keep, with a compile's result, the list of what it needs of the folder."""
        if folder := self.remote.folder:
            (out / _USED).write_text("\n".join(sorted(folder.used(workspace.tree))))

    def prune(self, compiled: Sequence[Path], reporter: Reporter) -> None:
        """Given the results of all of a build's compiles. One with no list may need anything."""
        lists, folder = [each / _USED for each in compiled], self.remote.folder
        if folder and lists and all(map(Path.exists, lists)):
            kept = {digest for each in lists for digest in each.read_text().split()}
            if freed := folder.prune(kept):
                reporter.note(f"Removed {human_size(freed)} of other builds from {folder.folder}.")

    def bazel(
        self,
        workspace: Workspace,
        commands: Commands,
        verb: str,
        *arguments: str,
        downloads: bool = False,
    ) -> Result:
        while True:
            try:
                with self._flags(workspace, commands) as flags:
                    result = workspace.bazel(
                        commands,
                        verb,
                        *flags,
                        *arguments,
                        downloads=downloads,
                        network=bool(self.remote.services),
                        on_line=partial(self._watch, workspace.reporter),
                    )
            except _CacheLost:
                continue
            why = bazel.failure(result.status, result.output)
            if not (why and self.remote.services):
                return result
            if executor := self.remote.executor:
                raise Error(f"The executor {executor.url} failed: {why}", _MEND_EXECUTOR)
            self._drop_cache(workspace.reporter, f"failed: {why.rstrip('.')}")

    @contextmanager
    def _flags(self, workspace: Workspace, commands: Commands) -> Iterator[list[str]]:
        version, remote = workspace.tool.version, self.remote
        flags = bazel.flags(
            version, remote.cache, remote.executor, hermetic=not workspace.runs_python
        )
        flags += self._platform
        if remote.folder:
            with remote.folder.in_use(), workspace.sharing(remote.folder.root) as seen:
                yield flags + bazel.folder_flags(version, seen)
            return
        guarded = {each.host: each for each in remote.services if each.headers}
        if not guarded:
            yield flags
            return
        # A container sees only the cache, so the helpers go there, for no longer than Bazel runs.
        folder = workspace.home / f"credentials-{secrets.token_hex(4)}"
        with commands.host.afterwards(Command(["rm", "-rf", folder])):
            folder.mkdir(0o700)
            yield flags + [bazel.write_helper(each, folder / at) for at, each in guarded.items()]

    def _watch(self, reporter: Reporter, line: str) -> None:
        if not (cache := self.remote.cache) or not (warning := bazel.cache_warning(line)):
            return
        if why := silence(cache):
            self._drop_cache(reporter, f"was lost: {why}")
            raise _CacheLost
        if not self._warned:
            self._warned = True
            reporter.note(f"warning: Bazel says of {cache.url}: {warning[:300]}")

    def _drop_cache(self, reporter: Reporter, why: str) -> None:
        assert self.remote.cache
        url, self.remote = self.remote.cache.url, replace(self.remote, cache=None)
        reporter.note(f"warning: The remote cache {url} {why}. Building without it.")


def _compiler_flag(workspace: Workspace, commands: Commands) -> str:
    """A compiler that is not among an action's inputs is not in its key either, without this."""
    if image := workspace.shell.environment.image:
        return bazel.platform_flag("container-image", f"docker://{image}")
    describe = workspace.command("sh", "-c", "gcc --version && gcc -dumpmachine && ldd --version")
    said = commands.run(describe, "gcc does not run", "Install it, or build in a container.").output
    return bazel.platform_flag("host-compiler", sha256(said.encode()).hexdigest()[:16])


def silence(service: Service) -> str | None:
    """Why the service gives no sign of life, if it gives none.

    A server that has hung still accepts connections. Any other answers the greeting or hangs up,
    whichever protocol it speaks.
    """
    try:
        with socket.create_connection((service.host, service.port), _PATIENCE_SECONDS) as link:
            link.sendall(_HTTP2_GREETING)
            link.recv(1)
    except ConnectionResetError:
        return None
    except (OSError, UnicodeError) as error:
        return getattr(error, "strerror", None) or str(error)
    return None
