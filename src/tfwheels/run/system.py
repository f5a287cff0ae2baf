"""Reads the glibc and the compiler of the system that a build runs in, before it is planned.

The images of our own recipes are known. Any other is asked, so that the plan is true of it.
"""

import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.executor import Command, Host
from tfwheels.executor.container import Images
from tfwheels.plan.request import Request
from tfwheels.recipe.model import Compiler
from tfwheels.run.choose import Choices

_MACROS = Command(["sh", "-c", "echo '#include <cstddef>' | g++ -xc++ -E -dM -"])


def is_unknown(request: Request) -> bool:
    if request.setup.brings_compiler or request.system_compiler:
        return False
    if not request.image:
        return not request.compiler
    ours = request.recipe.image.replace("{arch}", request.setup.system.name)
    return not request.entry.shipped or request.image != ours


def read(choices: Choices, host: Host, *, pull: bool) -> Choices:
    """A system that gives no answer is left to the checks before the build, which say why."""
    request = choices.request
    if not is_unknown(request) or not (macros := _macros(request, host, pull)):
        return choices
    family, major = ("clang", "__clang_major__") if "__clang__" in macros else ("gcc", "__GNUC__")
    abi = "new" if macros.get("_GLIBCXX_USE_CXX11_ABI") == "1" else "old"
    compiler = Compiler(f"{family} {macros[major]}", cxx_abi=abi)
    request = replace(request, system_compiler=compiler)
    if not request.image:
        return replace(choices, request=request)

    glibc = f"2.{macros.get('__GLIBC_MINOR__', 0)}"
    if Version(glibc) < Version(oldest := request.target.arch.oldest_glibc):
        message = f"{request.image} does not have glibc {oldest} or later."
        problem = Error(message, "Name a manylinux image, or one like it, with --image.")
        return replace(choices, problems=[*choices.problems, problem])
    request = replace(request, target=replace(request.target, glibc=glibc))
    reason = f"{request.image} has glibc {glibc}, and {compiler.title} with the {abi} C++ ABI."
    if locked := request.compiler:
        reason += " Dependency wheels are built with those, and TensorFlow itself with "
        reason += f"{locked.title} for glibc {request.compiled_for.glibc}."
    return replace(choices, request=request, reasons=[*choices.reasons, reason])


def _macros(request: Request, host: Host, pull: bool) -> dict[str, str]:
    if image := request.image:
        engine = Images(host, request.engine)
        if not (shutil.which(request.engine) and (pull or engine.id(image))):
            return {}
    with tempfile.TemporaryDirectory() as shared:
        said = request.environment.executor(host, Path(shared)).run(_MACROS)
    macros = dict(re.findall(r"(?m)^#define (\w+) (\d+)$", said.output))
    return macros if said.status == 0 and "__GNUC__" in macros else {}
