"""Full TensorFlow, compiled as upstream compiles it and packaged by its own tree."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from packaging.version import Version

from tfwheels import payload
from tfwheels.bazel import toolchain
from tfwheels.bazel.configure import LINKING
from tfwheels.compilers.manylinux import BUILDERS
from tfwheels.errors import Error
from tfwheels.plan import bazel, compiler, stand_ins, system
from tfwheels.plan.dependencies import Dependencies
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.mends import MENDS
from tfwheels.plan.options import Options
from tfwheels.plan.products.base import NO_C_LIBRARY, Goal, Product, needs_bazel
from tfwheels.plan.request import SOURCES, Request, Setup
from tfwheels.plan.upstream import conventions
from tfwheels.recipe.model import Compiler, Recipe
from tfwheels.recipe.requirements import unpinned_numpy
from tfwheels.steps.base import Part, Step
from tfwheels.steps.cross_compiler import BUILDER
from tfwheels.steps.package import Rename
from tfwheels.steps.repair import Repair
from tfwheels.steps.requirements import ResolveRequirements
from tfwheels.steps.sbom import LIBSTDCXX, AddSbom
from tfwheels.steps.smoke_test import SmokeTest
from tfwheels.target import ARCHES, Arch

# A call on aarch64 reaches 128 MB. GNU's linkers keep 1 MB of that for the stubs of longer ones and
# of the Cortex-A53's erratum, which TensorFlow's largest libraries outgrow. This keeps half.
_FAR_CALLS = {"aarch64": (f"-Wl,--stub-group-size={64 * 2**20}",)}

# From 16, Clang warns of these in upb and BoringSSL, which are compiled with -Werror.
_CLANG_WARNINGS = ("-Wno-gnu-offsetof-extensions", "-Wno-error=array-parameter")


class Full(Product):
    distribution = "tensorflow-{arch}"
    memory_per_job = 3 * 10**9
    disk = 25 * 10**9
    ignores: tuple[str, ...] = ("debian", "no_interpreter", "stubs")
    refused_flags = NO_C_LIBRARY
    sources = SOURCES
    refused: Mapping[str, str] = {
        "armv6l": "no such board has the memory for it. Build lite-2.22",
        "armv7l": "it has no manylinux2014 image to build NumPy and h5py in, and no release after "
        "2.5 is known to compile for it. Build lite-2.22, or give the board a 64-bit system",
        "riscv64": "neither Bazel nor NumPy is served for it. Build lite-2.22",
    }

    def mistakes(self, recipe: Recipe) -> Iterator[Error]:
        yield from needs_bazel(recipe)
        if not conventions(recipe).hermetic_python:  # With one, Bazel installs the tree's NumPy.
            yield from unpinned_numpy(recipe)
        for arch in recipe.arches:
            if not (named := _named(recipe, arch)):
                continue
            yield from filter(None, [compiler.refusal(named, arch)])
            if (needed := conventions(recipe).compiler) and named.family != needed.family:
                message = f"compilers: {named.name} cannot build a working wheel of this release."
                yield Error(message, f'Write Compiler("{needed.name}").')

    def setups(self, recipe: Recipe, arch: Arch, here: str, options: Options) -> list[Setup]:
        why = f"this machine is {here}"
        if arch.name == here:
            return [Setup("native", arch, arch, why)]
        in_image = partial(Setup, system=arch, needs_image=True)
        emulated = partial(in_image, "emulated", builder=arch)
        if here != BUILDER:
            return [emulated(why=f"only {BUILDER} cross-compiles this")]
        if options.remote_executor and not _named(recipe, arch.name):
            return [emulated(why="the recipe names no compiler, so the workers run the image's")]
        return [in_image("cross", builder=ARCHES[here], why=why), emulated(why=why)]

    def locked_compiler(self, recipe: Recipe, arch: Arch, setup: Setup) -> Compiler | None:
        """None is served to run on POWER, where manylinux2014's own is what the recipes name."""
        return _named(recipe, arch.name) if setup.builder.name in BUILDERS else None

    def compiler(self, request: Request) -> tuple[str, str | None]:
        used = request.compiler or system.compiler(request)
        return used.name, used.cxx_abi

    def image_programs(self, request: Request) -> list[str]:
        """From 2.13, the tree's own packaging runs patchelf."""
        is_late = Version(request.recipe.source.version).release >= (2, 13)
        return ["bash", "gcc", "g++", "patch", "unzip", "which", *["patchelf"] * is_late]

    def vet(self, request: Request) -> list[str]:
        if not (request.image or request.compiler):
            return ["This machine's compiler is used, so its glibc sets the tag."]
        return []

    def goals(self, request: Request, inputs: Inputs, python: str) -> list[Goal]:
        """Dependencies come first: they are quick to fail, and the build may need one."""
        dependencies = Dependencies.of(request, inputs, python)
        wheel = partial(_wheel, request, inputs, dependencies)
        return [
            *(Goal(name, python, step) for name, step in dependencies.built.items()),
            Goal(request.distribution, python, wheel(isolated=""), wheel(isolated=python)),
        ]

    def stand_ins(self, request: Request, inputs: Inputs, wheels: list[Goal]) -> list[Goal]:
        return stand_ins.tensorflow(request)


def _named(recipe: Recipe, arch: str) -> Compiler | None:
    serving = (each for each in recipe.compilers if not each.arches or arch in each.arches)
    return next(serving, conventions(recipe).compiler)


def _compiler_flags(request: Request) -> list[str]:
    """The build's own tools are compiled from the same sources, and link as much."""
    arch, is_clang = request.target.arch, request.compiler and request.compiler.family == "clang"
    options = {"copt": _CLANG_WARNINGS} if is_clang else {"linkopt": _FAR_CALLS.get(arch.name, ())}
    flags = [
        f"--{configuration}{option}={flag}"
        for option, values in options.items()
        for flag in values
        for configuration in ("", "host_")
    ]
    for flag in request.applying(MENDS):
        flags += [flag, flag.replace("--", "--host_", 1)]
    if request.compiler:
        return [*toolchain.sole_flags(), *flags]
    return [*(f"--copt={flag}" for flag in arch.baseline_flags if not request.target.cpu), *flags]


def _wheel(request: Request, inputs: Inputs, dependencies: Dependencies, isolated: str) -> Step:
    python, upstream = dependencies.python, conventions(request.recipe)
    packages = dependencies.installed("TensorFlow", request.recipe.build_requires)
    flags, shell = _compiler_flags(request), system.shell(request, inputs, python, packages)
    locked = request.compiler and compiler.plan(request, inputs, request.compiler)
    openmp = locked.openmp if locked else None
    if upstream.hermetic_python:
        flags.append(f"--repo_env={upstream.hermetic_python}={python}")
    compiled = bazel.compile_step(
        request,
        inputs,
        python,
        isolated=isolated,
        shell=replace(shell, libraries=openmp),
        repositories={toolchain.TARGET: Part(locked.toolchain)} if locked else {},
        runs_python=True,
        env={**upstream.answers, **LINKING},
        flags=flags,
        target=upstream.target,
        output=upstream.output,
    )
    name, version = request.distribution, request.version
    named = Rename(title=f"name {python}", wheel=compiled, name=name, version=version)
    # For a manylinux tag, the newer parts of the C++ library are linked statically.
    libstdcxx = replace(LIBSTDCXX, version=locked.gcc if locked else None)
    runtimes = [libstdcxx] if request.platform else []
    listed = AddSbom.of(request.recipe, python, named, compiled, *runtimes)
    repaired = Repair(
        title=f"repair and check {python}",
        wheel=listed,
        platform=request.platform,
        libraries=openmp,
    )
    if not request.can_run(python):
        return repaired
    runtime, ours = system.runtime(request, inputs, python), tuple(dependencies.built.values())
    resolve = ResolveRequirements(
        title=f"resolve the requirements of {python}",
        tree=compiled.build.configure.tree,
        shell=system.shell(request, inputs, python),
        runtime=runtime,
        alongside=ours,
    )
    return SmokeTest(
        title=f"test {python}",
        wheel=repaired,
        runtime=runtime,
        checks=(resolve,),
        alongside=(ours,),
        script=request.smoke_test or payload.smoke("tensorflow"),
    )
