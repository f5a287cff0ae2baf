"""A step is frozen data that refers to the steps it needs. Its key is a digest of that data."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from enum import IntEnum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, dataclass_transform

from tfwheels.target import Arch

if TYPE_CHECKING:
    from tfwheels.steps.context import Context

T = TypeVar("T")


class Stage(IntEnum):
    """When a step that needs no compile is run. The quickest ways to fail come first."""

    CHECK = auto()  # With the checks before a build, whose problems are listed together.
    DOWNLOAD = auto()
    TRY_TOOL = auto()
    PREPARE = auto()
    PREFETCH = auto()
    ON_DEMAND = auto()  # Only just before a step that needs it.


def unkeyed(*, default: Any = MISSING) -> Any:
    """Declares a field that cannot change a step's result."""
    return field(compare=False, default=default)


@dataclass_transform(
    frozen_default=True, kw_only_default=True, eq_default=False, field_specifiers=(field, unkeyed)
)
@dataclass(frozen=True, kw_only=True, eq=False)
class Step:
    """One piece of work. The steps in its fields are run before it."""

    area: ClassVar[str | None]  # Where the store keeps its result. None: it is done in each run.
    stage: ClassVar[Stage] = Stage.PREPARE
    kind: ClassVar[str]  # As in a dry run's JSON.
    revision: ClassVar[int] = 1  # Raise it when the same fields come to give another result.
    resumes: ClassVar[bool] = False  # Does it go on from what an interrupted run left in `out`?

    title: str = unkeyed()

    def __init_subclass__(cls) -> None:
        cls.kind = vars(cls).get("kind", cls.__name__.lower())
        dataclass(frozen=True, kw_only=True, eq=False)(cls)

    def run(self, context: "Context") -> None:
        raise NotImplementedError

    @property
    def filename(self) -> str:
        """The name of its result, if that is one file and not the whole folder."""
        return ""

    @cached_property
    def key(self) -> str:
        text = json.dumps([self.revision, _keyed(self)], default=_encode, sort_keys=True)
        return f"{self.kind}-{hashlib.sha256(text.encode()).hexdigest()[:20]}"

    @cached_property
    def needs(self) -> tuple["Step", ...]:
        return tuple(self.holds(Step))

    def holds(self, kind: type[T]) -> list[T]:
        """The values of that kind in its own fields, at any depth, but not in other steps."""
        return list(_found_in([getattr(self, each.name) for each in fields(self)], kind))


@dataclass(frozen=True)
class Part:
    """A file or folder in a step's result."""

    step: Step
    path: str = ""


def walk(steps: Iterable[Step], skip: Callable[[Step], bool] = lambda _: False) -> list[Step]:
    """These steps and all that they need, once each, needs first. `skip` prunes the search."""
    ordered: dict[str, Step] = {}

    def visit(step: Step) -> None:
        if step.key not in ordered and not skip(step):
            for need in step.needs:
                visit(need)
            ordered[step.key] = step

    for step in steps:
        visit(step)
    return list(ordered.values())


def only(kind: type[T], steps: Iterable[Step]) -> list[T]:
    return [step for step in steps if isinstance(step, kind)]


def _found_in(value: object, kind: type[T]) -> Iterator[T]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, Mapping):
        yield from _found_in(list(value.values()), kind)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _found_in(each, kind)
    elif is_dataclass(value) and not isinstance(value, Step):
        yield from _found_in(vars(value), kind)


def _keyed(data: Any) -> dict[str, object]:
    return {each.name: getattr(data, each.name) for each in fields(data) if each.compare}


def _encode(value: object) -> object:
    if isinstance(value, Step):
        return value.key
    return value.name if isinstance(value, Arch) else _keyed(value)
