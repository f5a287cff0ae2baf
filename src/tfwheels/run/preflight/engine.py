"""Does the container engine work, and can it run the image?"""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from tfwheels.executor import Command, Host, Result
from tfwheels.executor.container import Images, complaint
from tfwheels.machine import Machine
from tfwheels.plan.products import product_of
from tfwheels.plan.request import Request
from tfwheels.run.preflight import binfmt
from tfwheels.run.preflight.check import Check
from tfwheels.run.preflight.distribution import as_root, install
from tfwheels.steps.shell import image_python
from tfwheels.store.cache import Store

_PATIENCE = 15  # Seconds.
_TIMED_OUT = 124
_LISTING = """
uname -m; ls -d /opt/python/*/bin/python
for name; do command -v "$name" >/dev/null || echo "lacks $name"; done
"""

Absent = Callable[[Request, Host], Iterator[Check]]  # What to do of an image that the engine lacks.


def checks(request: Request, host: Host, machine: Machine, absent: Absent) -> Iterator[Check]:
    """An engine that is not installed is among the local checks."""
    if not request.image:
        return
    doubt_emulator = request.setup.system.name != machine.arch
    if shutil.which(request.engine):
        info = _ask(host, request.engine, "info")
        if info.status != 0:
            message = f"{request.engine} does not work: {complaint(info)}"
            yield Check("engine", "problem", message, _mending(request.engine, info.output))
        else:
            yield Check("engine", "ok", f"{request.engine} answers.")
            examine = start if Images(host, request.engine).id(request.image) else absent
            yield from (found := list(examine(request, host)))
            has_run = examine is start and found[0].outcome == "ok"
            doubt_emulator &= not has_run and "Docker Desktop" not in info.output  # Another kernel.
    if doubt_emulator:
        yield binfmt.check(request.setup.system)


def start(request: Request, host: Host) -> Iterator[Check]:
    """Runs the image once, which pulls it if need be."""
    image, arch = request.image, request.setup.system.name
    programs = product_of(request.entry).image_programs(request)
    listing = Command(["sh", "-c", _LISTING, "sh", *programs])
    with tempfile.TemporaryDirectory() as spare:  # `doctor` makes no cache.
        shared = root if (root := Store.default().root).is_dir() else Path(spare)
        result = request.environment.executor(host, shared).run(listing)
    lines = result.output.splitlines()
    if result.status != 0 or arch not in lines:
        message = f"{request.engine} cannot run {image} as {arch}: {complaint(result)}"
        yield Check("image", "problem", message, _mending(request.engine, result.output))
        return
    yield Check("image", "ok", f"{image} runs.")
    if lacking := [name for name in programs if f"lacks {name}" in lines]:
        message = f"{image} has no {', '.join(lacking)} on its PATH."
        yield Check("image", "problem", message, "Install them in it, or name another image.")
    for python in request.pythons:
        if str(image_python(python)) not in lines:
            remedy = "Name an image that has it with --image, or leave it out with --python."
            message = f"{image} has no Python {python} under /opt/python."
            yield Check("image", "problem", message, remedy)


def look_up(request: Request, host: Host) -> Iterator[Check]:
    """Asks the registry, and pulls nothing."""
    result = _ask(host, request.engine, "manifest", "inspect", str(request.image))
    if result.status == 0 or "single image" in result.output:  # Podman reads only lists.
        yield Check("image", "ok", f"{request.image} can be pulled.")
        return
    message = f"{request.engine} cannot find {request.image}: {complaint(result)}"
    remedy = "Check the name and the network, or give --image a copy on a registry that you reach."
    yield Check("image", "problem", message, remedy)


def leave(request: Request, host: Host) -> Iterator[Check]:
    yield from ()


def _ask(host: Host, *argv: str) -> Result:
    limit = ["timeout", str(_PATIENCE)] if shutil.which("timeout") else []
    result = host.run(Command([*limit, *argv]))
    silence = Result(_TIMED_OUT, f"no answer in {_PATIENCE} s")
    return silence if result.status == _TIMED_OUT else result


def _mending(engine: str, said: str) -> str:
    ranges = "--add-subuids 100000-165535 --add-subgids 100000-165535"
    remedies = {
        r"permission denied while trying to connect": (
            f"Run `{as_root('usermod -aG docker $USER')}`, and log in again."
        ),
        r"(Cannot|failed to) connect to the [Dd]ocker": (
            f"Run `{as_root('systemctl enable --now docker')}`."
        ),
        r"newuidmap.*not found": install("newuidmap"),
        r"/etc/subuid|insufficient UIDs": (
            f"Run `{as_root(f'usermod {ranges} $USER')}`, then `podman system migrate`."
        ),
        r"[Ee]xec format error": "It needs an emulator that works inside a container.",
    }
    known = (remedy for sign, remedy in remedies.items() if re.search(sign, said))
    return next(known, f"See what `{engine} info` says, and that it can pull or has the image.")
