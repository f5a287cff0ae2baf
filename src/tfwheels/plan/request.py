"""What the user asked for, with nothing left open."""

from dataclasses import dataclass

from tfwheels.recipe.catalog import Entry
from tfwheels.target import Arch, Target

SOURCES = ("debian", "upstream")


@dataclass(frozen=True)
class Request:
    entry: Entry
    host: Arch
    target: Target
    pythons: tuple[str, ...]
    sources: str
    name: str | None = None
    bazel_flags: tuple[str, ...] = ()
