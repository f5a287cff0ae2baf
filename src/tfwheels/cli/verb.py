"""A verb is a function with `@verb`, in the file of its name. Its parameters are its options.

json: Annotated[bool, "--json", "Print JSON."] = False
out: Annotated[str, "--out DIR", "Where to write."] = "site"
pythons: Annotated[Sequence[str], "--python X.Y", "Can be repeated."] = ()
recipe: Annotated[str, "[--recipe] RECIPE", "In brackets, the flag can be left out."]
wheels: Wheels  # A dataclass, whose fields are options that several verbs share.
each: list[Options]  # One for each value of those flags that the dataclass lists as `several`.
"""

import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from importlib import import_module
from itertools import product
from typing import Any, Literal, get_args, get_origin

from tfwheels import cli

Group = Literal["Build", "Check and mend wheels", "Publish", "Measure", "Recipes and the cache"]


@dataclass(frozen=True)
class Option:
    name: str
    flag: str
    value: str  # What help calls it. A switch has none.
    help: str
    positional: bool
    repeatable: bool
    required: bool


@dataclass(frozen=True)
class Verb:
    body: Callable[..., None]
    group: Group
    examples: Sequence[str]

    @property
    def name(self) -> str:
        return self.body.__name__.replace("_", "-")

    @property
    def description(self) -> str:
        return inspect.getdoc(self.body) or ""

    @property
    def options(self) -> dict[str, Option]:
        return {option.flag: option for option in _options(self.body)}

    def run(self, values: Mapping[str, Any]) -> None:
        _call(self.body, values)


def verb(group: Group, *examples: str) -> Callable[[Callable[..., None]], Verb]:
    """`examples` are what might follow the verb's name."""
    return lambda body: Verb(body, group, examples)


def find(word: str) -> Verb | None:
    """Imports that verb alone, so that none pays for the others' libraries."""
    name = word.replace("-", "_")
    if name not in _modules():
        return None
    found = getattr(import_module(f"{cli.__name__}.{name}"), name, None)
    return found if isinstance(found, Verb) else None


def verbs() -> list[Verb]:
    return [found for name in _modules() if (found := find(name))]


def _modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(cli.__path__)]


def _options(function: Callable[..., Any]) -> Iterator[Option]:
    for name, parameter in inspect.signature(function).parameters.items():
        if get_origin(parameter.annotation) is list:
            (group,) = get_args(parameter.annotation)
            for option in _options(group):
                yield replace(option, repeatable=True) if option.name in group.several else option
            continue
        if _is_group(parameter):
            yield from _options(parameter.annotation)
            continue
        kind, usage, help = get_args(parameter.annotation)
        flag, _, value = usage.partition(" ")
        yield Option(
            name=name,
            flag=flag.strip("[]"),
            value=value,
            help=help,
            positional=flag.startswith("["),
            repeatable=get_origin(kind) is Sequence,
            required=parameter.default is parameter.empty,
        )


def _call(function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if get_origin(parameter.annotation) is list:
            (group,) = get_args(parameter.annotation)
            given = [
                [(it, v) for v in dict.fromkeys(values[it])] for it in group.several if it in values
            ]
            arguments[name] = [_call(group, {**values, **dict(one)}) for one in product(*given)]
        elif _is_group(parameter):
            arguments[name] = _call(parameter.annotation, values)
        elif name in values:
            arguments[name] = values[name]
    return function(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return is_dataclass(parameter.annotation)
