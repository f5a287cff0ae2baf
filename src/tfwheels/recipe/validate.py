"""Finds the mistakes that make a recipe unusable, each with its field and the nearest valid value.

Every command pays for these checks. Those that only `tfwheels recipes` makes are in
authoring/lint.py.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from packaging.version import InvalidVersion, Version

from tfwheels.errors import Error, choices
from tfwheels.recipe.model import NO_BAZEL, Dependency, Recipe
from tfwheels.recipe.requirements import AS_PIP, applying, project
from tfwheels.recipe.shapes import misshapen
from tfwheels.target import ARCHES

# From the weakest claim up: as recipes and JSON have each, and as it is shown.
PROOFS = {
    "planned only": "planned only",
    "rehearsed": "packaging tested",
    "compiled and run": "compiled and run",
}


def mistakes(recipe: Recipe) -> list[Error]:
    """Each pass relies on those before it having found nothing."""
    return list(misshapen(recipe, Recipe)) or [
        *_names(recipe),
        *_versions(recipe),
        *_requirements("build_requires", recipe.build_requires),
        *_dependencies("dependencies", recipe.dependency_wheels),
    ]


def build_mistakes(builds: Any, name: str) -> list[Error]:
    return (
        list(misshapen(builds, tuple[Dependency, ...], "builds"))
        or list(_dependencies("builds", builds))
        or [
            Error(f"builds: {each.requirement} is not {name}.", "Give each project its own file.")
            for each in builds
            if project(each.requirement) != name
        ]
    )


def not_a_version(field: str, version: str) -> Iterator[Error]:
    try:
        Version(version)
    except InvalidVersion:
        numbers = ".".join(re.findall(r"\d+", version)[:3])
        remedy = f'Did you mean "{numbers}"?' if numbers else "Write it in numbers, as X.Y.Z."
        yield Error(f"{field}: {version} is not a version.", remedy)


def _names(recipe: Recipe) -> Iterator[Error]:
    built = [name for name in ARCHES if name in map(_arch, recipe.arches)]
    yield from _unknown("arches", recipe.arches, ARCHES)
    yield from _unknown("bazel.substitutes", recipe.bazel.substitutes, ARCHES)
    yield from _unknown("refused", recipe.refused, ARCHES)
    yield from _unknown("proven", recipe.proven, built or ARCHES)
    yield from _unknown("proven", recipe.proven.values(), PROOFS)
    yield from _unknown("no_interpreter", recipe.no_interpreter, built or ARCHES)
    for pythons in recipe.no_interpreter.values():
        yield from _unknown("no_interpreter", pythons, recipe.pythons)
    for index, flags in enumerate(recipe.flags):
        yield from _unknown(f"flags[{index}].arches", flags.arches, ARCHES)
    for index, compiler in enumerate(recipe.compilers):
        yield from _unknown(f"compilers[{index}].arches", compiler.arches, ARCHES)
        yield from _unknown(f"compilers[{index}].cxx_abi", [compiler.cxx_abi], ("old", "new"))
        if not re.fullmatch(r"(gcc|clang) [1-9]\d?", compiler.name, re.ASCII):
            remedy = 'Write its family and major version, as in "clang 18" or "gcc 10".'
            yield Error(f"compilers[{index}]: {compiler.name} is not a compiler.", remedy)
    for name, values in (("pythons", recipe.pythons), ("arches", recipe.arches)):
        if not values:
            yield Error(f"{name}: it is empty.", "Name at least one.")
    for arch in recipe.refused:
        if arch in recipe.arches:
            yield Error(f"refused: {arch} is in arches too.", "Take it out of one of them.")


def _versions(recipe: Recipe) -> Iterator[Error]:
    for python in recipe.pythons:
        if not re.fullmatch(r"3\.([6-9]|[1-9]\d)", python):
            minor = re.search(r"(?<![\d.])3[._]?([6-9]|[1-9]\d)", python)
            remedy = f'Did you mean "3.{minor[1]}"?' if minor else 'Write it as "3.10".'
            yield Error(f"pythons: {python} is no CPython from 3.6 on.", remedy)
    yield from not_a_version("source", recipe.source.version)
    if recipe.bazel != NO_BAZEL:
        yield from not_a_version("bazel", recipe.bazel.version)
    if not re.fullmatch(r"2\.\d+", recipe.glibc):
        minor = re.search(r"2[._](\d+)", recipe.glibc)
        remedy = f'Did you mean "2.{minor[1]}"?' if minor else 'Write it as "2.17".'
        yield Error(f"glibc: {recipe.glibc} is not a version of glibc.", remedy)


def _dependencies(field: str, dependencies: Iterable[Dependency]) -> Iterator[Error]:
    for index, each in enumerate(dependencies):
        yield from _requirements(f"{field}[{index}]", [each.requirement])
        yield from _requirements(f"{field}[{index}].build_requires", each.build_requires)


def _requirements(field: str, texts: Iterable[str]) -> Iterator[Error]:
    for text in texts:
        if fault := _fault(text):
            mended = re.sub(r"(?<=\w)(?:\s*=\s*|\s+)(?=\d)", "==", text, count=1)
            remedy = AS_PIP if _fault(mended) else f"Did you mean {mended}?"
            yield Error(f"{field}: {text} is not a requirement: {fault}.", remedy)


def _fault(requirement: str) -> str | None:
    try:
        applying([requirement], "3.6", "x86_64")
    except (ValueError, KeyError) as error:
        return str(error).partition("\n")[0].rstrip(".")
    return None


def _unknown(field: str, values: Iterable[str], valid: Collection[str]) -> Iterator[Error]:
    for value in values:
        if value not in valid:
            yield Error(f"{field}: {value} is not valid.", choices(_arch(value), valid))


def _arch(name: str) -> str:
    """Our name for an architecture that is given by another. Any other word stays as it is."""
    return next((arch.name for arch in ARCHES.values() if name.lower() in arch.aliases), name)
