"""Finds the mistakes in a recipe, each with its field and the nearest valid value."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import make_dataclass
from typing import get_type_hints

import msgspec
from packaging.version import InvalidVersion, Version

from tfwheels.errors import Error, choices
from tfwheels.recipe.model import Git, Recipe, Release
from tfwheels.recipe.products import PRODUCTS, product_of
from tfwheels.recipe.requirements import applying, numpy_pin
from tfwheels.target import ARCHES

PROOFS = ("compiled and run", "rehearsed", "planned only")


def mistakes(recipe: Recipe) -> Iterator[Error]:
    if not isinstance(recipe.source, Release | Git):
        yield Error("source: it is neither a Release nor Git.", 'Write it as Release("2.14.1").')
        return
    try:
        msgspec.convert(msgspec.to_builtins(recipe), _schema(type(recipe.source)))
    except (msgspec.ValidationError, TypeError) as error:
        yield Error(
            str(error).replace("`$.", "`"),
            'docs/recipes.md gives each field\'s type. A tuple of one needs its comma: ("a",).',
        )
        return
    found = list(_value_mistakes(recipe))
    yield from found or _requirement_mistakes(recipe)


def _value_mistakes(recipe: Recipe) -> Iterator[Error]:
    yield from _unknown("product", [recipe.product], PRODUCTS)
    yield from _unknown("bazel", recipe.bazel.substitutes, ARCHES)
    yield from _unknown("arches", recipe.arches, ARCHES)
    yield from _unknown("proven", recipe.proven, recipe.arches)
    yield from _unknown("proven", recipe.proven.values(), PROOFS)
    yield from _unknown("no_interpreter", recipe.no_interpreter, recipe.arches)
    for pythons in recipe.no_interpreter.values():
        yield from _unknown("no_interpreter", pythons, recipe.pythons)
    for flags in recipe.flags:
        yield from _unknown("flags", flags.arches, ARCHES)
    for name, values in (("pythons", recipe.pythons), ("arches", recipe.arches)):
        if not values:
            yield Error(f"{name}: it is empty.", "Name at least one.")
    for python in recipe.pythons:
        if not re.fullmatch(r"3\.([6-9]|[1-9]\d)", python):
            yield Error(f"pythons: {python} is no CPython from 3.6 on.", 'Write it as "3.10".')
    for name, version in (("source", recipe.source.version), ("bazel", recipe.bazel.version)):
        try:
            Version(version)
        except InvalidVersion:
            yield Error(f"{name}: {version} is not a version.", 'Write it as "2.14.1".')


def _schema(source: type) -> type:
    """Recipe with one kind of source, as msgspec cannot tell two dataclasses apart."""
    types = get_type_hints(Recipe) | {"source": source}
    return make_dataclass("Recipe", types.items())


def _requirement_mistakes(recipe: Recipe) -> Iterator[Error]:
    remedy = """Write it as pip would: 'numpy==1.19.5; python_version < "3.9"'."""
    try:
        for each in recipe.dependencies:
            applying((each.requirement, *each.build_requires), "3.6", "x86_64")
        for python in () if product_of(recipe).hermetic_python else recipe.pythons:
            if not all(numpy_pin(recipe.build_requires, python, arch) for arch in recipe.arches):
                yield Error(f"build_requires: Python {python} needs exactly one NumPy pin.", remedy)
    except ValueError as error:
        yield Error(f"build_requires or dependencies: {error}", remedy)


def _unknown(field: str, values: Iterable[str], valid: Collection[str]) -> Iterator[Error]:
    for value in values:
        if value not in valid:
            yield Error(f"{field}: {value} is not valid.", choices(value, valid))
