"""tflite-runtime, compiled by Bazel."""

from collections.abc import Iterator
from functools import partial

from tfwheels.bazel import toolchain
from tfwheels.errors import Error
from tfwheels.plan import bazel, toolchains
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.products import lite
from tfwheels.plan.products.base import NO_C_LIBRARY, Goal, needs_bazel
from tfwheels.plan.request import SOURCES, Request
from tfwheels.recipe.model import Recipe
from tfwheels.steps.base import Part, Step
from tfwheels.steps.bazel.outputs import CompiledFiles
from tfwheels.steps.shell import Python, Shell

_PACKAGE = "tensorflow/lite/python/interpreter_wrapper"


class BazelLite(lite.Lite):
    ignores = ("compilers", "dependencies", "tools")
    refused_flags = NO_C_LIBRARY
    sources = SOURCES

    def mistakes(self, recipe: Recipe) -> Iterator[Error]:
        yield from needs_bazel(recipe)
        yield from super().mistakes(recipe)

    def compiler(self, request: Request) -> tuple[str, str | None]:
        return toolchains.name(request)

    def goals(self, request: Request, inputs: Inputs, python: str) -> list[Goal]:
        wheel = partial(_wheel, request, inputs, python)
        return [Goal(request.distribution, python, wheel(isolated=""), wheel(isolated=python))]


def _wheel(request: Request, inputs: Inputs, python: str, isolated: str) -> Step:
    environment, module = request.environment, f"{_PACKAGE}/{lite.MODULE}.so"
    compiled = bazel.compile_step(
        request,
        inputs,
        python,
        isolated=isolated,
        shell=Shell(environment, python=Python(python, None) if environment.image else None),
        runs_python=False,
        repositories=toolchains.repositories(request, inputs)
        | lite.python_headers(request, inputs, python),
        flags=["--incompatible_strict_action_env", *toolchain.flags(request.target.arch)],
        target=f"//{_PACKAGE}:{lite.MODULE}.so",
        output=CompiledFiles((module,)),
    )
    return lite.wheel(request, inputs, python, Part(compiled, module), toolchains.runtime(request))
