"""tflite-runtime and the C library, compiled by Clang through upstream's CMake files."""

from collections.abc import Iterator
from pathlib import Path

from packaging.version import Version

from tfwheels import cmake, payload
from tfwheels.compilers import zig
from tfwheels.compilers.compiler import PREFIX
from tfwheels.errors import Error
from tfwheels.plan import sources, stand_ins, toolchains
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.products import lite
from tfwheels.plan.products.base import Goal
from tfwheels.plan.request import Request
from tfwheels.recipe.model import Recipe
from tfwheels.steps.assemble import Assemble
from tfwheels.steps.base import Part
from tfwheels.steps.c_library import PackLibrary, TryLibrary
from tfwheels.steps.cmake import ConfigureCMake, Ninja
from tfwheels.steps.shell import Shell
from tfwheels.steps.toolchain import Toolchain

_LIBRARY = "libtensorflowlite_c"
_TOOLS = ("cmake", "ninja")
_NO_BAZEL = "It is built by CMake. Leave that out, or build lite-2.14."


class CMakeLite(lite.Lite):
    memory_per_job = 10**9
    ignores = ("bazel", "compilers", "dependencies", "gcc", "stubs")
    refused_flags = dict.fromkeys(
        ("bazel", "bazel_flags", "remote_cache", "remote_executor", "unit_tests"), _NO_BAZEL
    ) | {"ref": "Check that ref out, and give its folder to --source."}
    sources = ("debian",)

    def mistakes(self, recipe: Recipe) -> Iterator[Error]:
        yield from super().mistakes(recipe)
        if recipe.glibc != "2.17":
            yield Error(f"glibc: {recipe.product} always builds for the oldest.", "Take it out.")

    def compiler(self, request: Request) -> tuple[str, str | None]:
        return toolchains.clang_name(request), None

    def tree_flags(self, request: Request, tree: Path) -> list[str]:
        return []

    def goals(self, request: Request, inputs: Inputs, python: str) -> list[Goal]:
        compiled = Ninja(
            title=f"compile {python}",
            configure=_configure(request, inputs),
            headers=lite.python_headers(request, inputs, python),
            target=lite.MODULE,
            output=f"{lite.MODULE}.so",
        )
        module = Part(compiled, compiled.output)
        wheel = lite.wheel(request, inputs, python, module, toolchains.llvm_runtimes(request))
        return [Goal(request.distribution, python, wheel)]

    def stand_ins(self, request: Request, inputs: Inputs, wheels: list[Goal]) -> list[Goal]:
        configure = _configure(request, inputs)
        schema = Ninja(
            title="generate the schema for Python",
            configure=configure,
            headers={},
            target="python-schema",
            output="schema_generated.py",
        )
        parts = Part(schema, schema.output), Part(configure.tree, "LICENSE")
        return stand_ins.litert(request, inputs, wheels, *parts)

    def archives(self, request: Request, inputs: Inputs) -> list[Goal]:
        if not request.c_library:
            return []
        target, configure = request.target, _configure(request, inputs)
        compiled = Ninja(
            title=f"compile {_LIBRARY}",
            configure=configure,
            headers={},
            target="tensorflowlite_c",
            output=f"{_LIBRARY}.so",
        )
        packed = PackLibrary(
            title=f"package {_LIBRARY}",
            name=f"{_LIBRARY}-{request.version}-{target.platform}",
            library=Part(compiled, compiled.output),
            tree=configure.tree,
            texts=cmake.package_files(Version(request.version).base_version),
            has_xnnpack=lite.has_xnnpack(target.arch),
        )
        python = next(filter(request.has_interpreter, request.recipe.pythons), None)
        if not (python and request.testable):  # The test borrows that Python's system.
            return [Goal(_LIBRARY, "", packed)]
        tried = TryLibrary(
            title=f"test {_LIBRARY}",
            archive=packed,
            program=(payload.FOLDER / "smoke_c_library.c").read_text(),
            zig=configure.toolchain.folders[PREFIX],
            zig_target=str(zig.TARGETS[target.arch.name]),
            environment=request.environment,
            runtime=inputs.runtime(python, target, emulated=bool(target.emulated_cpu)),
        )
        return [Goal(_LIBRARY, "", tried)]


def _configure(request: Request, inputs: Inputs) -> ConfigureCMake:
    recipe, target, tree = request.recipe, request.target, sources.tree(request, inputs)
    compiler, folders = toolchains.clang(request, inputs)
    names = (*_TOOLS, *(recipe.tools or ()))
    tools = inputs.install(", ".join(names), request.setup.builder, *names)
    variant = [target.cpu.variant] if target.cpu else []
    return ConfigureCMake(
        title="configure",
        workspace="-".join([request.entry.name, target.arch.name, *variant]),
        shell=Shell(request.environment, (tools,)),
        image_python=recipe.pythons[0],
        project=Assemble(title="prepare the CMake project", texts=cmake.project()),
        tree=tree,
        repositories=sources.repositories(request, inputs, tree),
        toolchain=Toolchain(
            title=f"prepare Clang for {target.arch.name}",
            folders=folders,
            texts=cmake.toolchain(compiler, target),
        ),
        flags=(*cmake.version_flags(recipe.source.version), *request.recipe_flags),
    )
