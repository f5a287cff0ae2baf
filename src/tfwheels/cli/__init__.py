"""The front ends. Only this package prints, or imports invoke or nox."""

from importlib import import_module

from invoke.collection import Collection
from invoke.program import Program

from tfwheels._version import __version__

_MODULES = (
    "building",
    "bundling",
    "contributing",
    "explaining",
    "housekeeping",
    "measuring",
    "publishing",
    "testing",
    "wheels",
)


def namespace() -> Collection:
    """Every verb, for `tfwheels` and for the checkout's tasks.py alike."""
    modules = [import_module(f"{__name__}.{name}") for name in _MODULES]
    return Collection(*(verb for module in modules for verb in module.VERBS))


def main(arguments: list[str] | None = None) -> None:
    program = Program(namespace=namespace(), name="tfwheels", version=__version__)
    program.run(None if arguments is None else ["tfwheels", *arguments])
