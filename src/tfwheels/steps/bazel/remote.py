"""Runs Bazel with the run's remote services, and again without a cache that is lost."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256

from packaging.version import Version

from tfwheels.bazel import remote as bazel
from tfwheels.bazel.flags import FIRST_VERSION
from tfwheels.errors import Error
from tfwheels.executor import Command, Result
from tfwheels.remote.services import Remote, silence
from tfwheels.steps.bazel.workspace import BazelWorkspace
from tfwheels.steps.commands import Commands
from tfwheels.steps.farm import MEND_EXECUTOR, Farm
from tfwheels.steps.reporter import Reporter


class _CacheLost(Exception):
    """Stops a Bazel that would otherwise wait for the cache at every action."""


def admit(
    farm: Farm, workspace: BazelWorkspace, commands: Commands, *, has_toolchain: bool
) -> None:
    """Hold the services against the workspace's Bazel and compiler."""
    version = workspace.tool.version
    for service in farm.remote.services:
        first = FIRST_VERSION[bazel.CREDENTIAL_HELPER] if service.headers else bazel.OLDEST
        if Version(version) >= Version(first):
            continue
        need = "to keep credentials out of its logs" if service.headers else "to be used"
        why = f"needs Bazel {first} {need}, and this build has {version}"
        if service is farm.remote.executor:
            remedy = "Leave out --remote-executor"
            remedy += ", or go through a proxy that logs in." if service.headers else "."
            raise Error(f"The executor {service.url} {why}.", remedy)
        farm.drop_cache(workspace.reporter, why)
    if has_toolchain or farm.remote == Remote():
        return
    if Version(version) >= Version(bazel.OLDEST):
        # Kept even if the cache is lost: without it, Bazel would redo what it has compiled.
        workspace.platform_flags = (_compiler_flag(workspace, commands),)
    elif not workspace.shell.environment.image:  # An image is named in each action's PATH.
        message = f"Bazel {version} cannot tell the system's compiler from another in a cache."
        raise Error(message, "Name `compilers` in the recipe, or leave out --remote-cache.")


def run(
    farm: Farm,
    workspace: BazelWorkspace,
    commands: Commands,
    verb: str,
    *arguments: str,
    downloads: bool = False,
) -> Result:
    while True:
        try:
            with _flags(farm, workspace, commands) as flags:
                result = workspace.bazel(
                    commands,
                    verb,
                    *flags,
                    *arguments,
                    downloads=downloads,
                    network=bool(farm.remote.services),
                    on_line=partial(_watch, farm, workspace.reporter),
                )
        except _CacheLost:
            continue
        why = bazel.failure(result.status, result.output)
        if not (why and farm.remote.services):
            return result
        if executor := farm.remote.executor:
            raise Error(f"The executor {executor.url} failed: {why}", MEND_EXECUTOR)
        farm.drop_cache(workspace.reporter, f"failed: {why.rstrip('.')}")


@contextmanager
def _flags(farm: Farm, workspace: BazelWorkspace, commands: Commands) -> Iterator[list[str]]:
    version, remote = workspace.tool.version, farm.remote
    flags = bazel.flags(version, remote.cache, remote.executor, hermetic=not workspace.runs_python)
    flags += workspace.platform_flags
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


def _watch(farm: Farm, reporter: Reporter, line: str) -> None:
    if not (cache := farm.remote.cache) or not (warning := bazel.cache_warning(line)):
        return
    if why := silence(cache):
        farm.drop_cache(reporter, f"was lost: {why}")
        raise _CacheLost
    if not farm.has_warned:
        farm.has_warned = True
        reporter.note(f"warning: Bazel says of {cache.url}: {warning[:300]}")


def _compiler_flag(workspace: BazelWorkspace, commands: Commands) -> str:
    """A compiler that is not among an action's inputs is not in its key either, without this."""
    if image := workspace.shell.environment.image:
        return bazel.platform_flag("container-image", f"docker://{image}")
    describe = workspace.command("sh", "-c", "gcc --version && gcc -dumpmachine && ldd --version")
    said = commands.run(describe, "gcc does not run", "Install it, or build in a container.").output
    return bazel.platform_flag("host-compiler", sha256(said.encode()).hexdigest()[:16])
