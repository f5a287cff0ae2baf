"""Plans a compile with Bazel: which Bazel, its flags, its workspace and the checks before it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256

from packaging.version import Version

from tfwheels.bazel import toolchain, versions
from tfwheels.bazel.configure import ANSWERS
from tfwheels.errors import Error
from tfwheels.plan import sources, system
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.request import Request
from tfwheels.recipe.lock import WantFile
from tfwheels.recipe.model import Recipe
from tfwheels.steps.base import Part, Step
from tfwheels.steps.bazel.analyse import Analyse, Invocation
from tfwheels.steps.bazel.compile import Compile
from tfwheels.steps.bazel.configure import Configure
from tfwheels.steps.bazel.outputs import Output
from tfwheels.steps.bazel.tool import BazelTool, Bootstrap, InstallBazel, StartBazel
from tfwheels.steps.bazel.tree import Verify
from tfwheels.steps.shell import Shell


def compile_step(
    request: Request,
    inputs: Inputs,
    python: str,
    *,
    isolated: str,
    shell: Shell,
    runs_python: bool,
    flags: Sequence[str],
    target: str,
    output: Output,
    env: Mapping[str, str] | None = None,
    repositories: Mapping[str, Part] | None = None,
) -> Compile:
    tree, bazel = sources.tree(request, inputs), _tool(request, inputs)
    asked = _flags(request)
    checks: list[Step] = [
        Verify(
            title="verify the Bazel version and flags",
            tree=tree,
            pin=request.recipe.bazel.version,
            bazel=bazel.version,
            flags=asked,
        )
    ]
    if request.image:
        bare = replace(shell, python=None)
        checks.append(StartBazel(title=f"start Bazel {bazel.version}", bazel=bazel, shell=bare))
    configure = Configure(
        title=f"configure {python}" if shell.python else "configure",
        workspace="-".join(filter(None, [*_workspace(request), isolated])),
        isolated=isolated,
        tree=tree,
        checks=tuple(checks),
        bazel=bazel,
        shell=shell,
        env={**ANSWERS, **(env or {})},
        runs_python=runs_python,
        has_toolchain=toolchain.TARGET in (repositories or {}),
    )
    supplied = {**sources.repositories(request, inputs, tree), **(repositories or {})}
    build = Invocation(configure, supplied, ("--compilation_mode=opt", *flags, *asked), target)
    tests = request.unit_tests
    analyse = Analyse(title=f"fetch and analyse {python}", build=build, unit_tests=tests)
    return Compile(
        title=f"compile {python}",
        build=build,
        analyse=analyse if request.sources == "upstream" else None,
        output=output,
        unit_tests=tests,
    )


def with_version(recipe: Recipe, version: str | None) -> Recipe:
    """It comes from where the recipe's own would. The tree's pin stays on record."""
    if version is None:
        return recipe
    if not re.fullmatch(r"\d+\.\d+\.\d+(rc\d+)?", version, re.ASCII):
        remedy = f"Write all three numbers, as in --bazel {recipe.bazel.version}."
        raise Error(f"--bazel {version} is not a release of Bazel.", remedy)
    everywhere = dict.fromkeys((*recipe.arches, "x86_64"), version)
    bazel = replace(recipe.bazel, conda=recipe.bazel.conda and version, substitutes=everywhere)
    return replace(recipe, bazel=bazel)


def version(request: Request) -> str:
    wanted = request.recipe.bazel
    return wanted.conda or wanted.substitutes.get(request.setup.builder.name, wanted.version)


def _tool(request: Request, inputs: Inputs) -> BazelTool:
    """conda-forge's if the recipe says so, else an official binary, else a bootstrap."""
    number, arch = version(request), request.setup.builder
    if request.recipe.bazel.conda:
        installed = inputs.install(f"Bazel {number}", arch, f"bazel={number}")
        return BazelTool(number, installed, jdk=installed)
    if name := versions.binary(number, arch.name):
        binary = InstallBazel(title=f"install Bazel {number}", binary=inputs.fetch(WantFile(name)))
        return BazelTool(number, binary, jdk=None)
    java = versions.bootstrap_jdk(number)
    bootstrap = Bootstrap(
        title=f"bootstrap Bazel {number}",
        dist=inputs.fetch(WantFile(versions.dist_archive(number))),
        jdk=inputs.install(f"JDK {java}", arch, f"openjdk={java}"),
        shell=system.shell(request, inputs, request.recipe.pythons[-1], tools=("zip", "unzip")),
        flag=versions.bootstrap_flag(number),
    )
    return BazelTool(number, bootstrap, bootstrap.jdk)


def _flags(request: Request) -> tuple[str, ...]:
    arch, cpu = request.target.arch, request.target.cpu
    flags = []
    if cpu and Version(version(request)).major < 6:
        flags += ["--distinct_host_configuration"]  # Some trees give their tools our flags.
    flags += [f"--copt={flag}" for flag in request.cpu_flags]
    flags += [f"--linkopt={flag}" for flag in arch.link_flags]
    if request.unit_tests:  # They then link the wheel's own objects.
        flags += ["--force_pic"]
    return (*flags, *request.recipe_flags, *request.bazel_flags)


def _workspace(request: Request) -> list[str]:
    """The parts of its name. Bazel cannot tell one image's compiler from another's."""
    cpu, image = request.target.cpu, request.image
    parts = [request.entry.name, request.target.arch.name, cpu.variant if cpu else ""]
    compiler = [request.setup.mode, sha256(image.encode()).hexdigest()[:8]] if image else []
    return [*parts, request.sources, *compiler]
