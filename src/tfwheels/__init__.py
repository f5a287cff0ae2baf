"""TensorFlow wheels for the machines that upstream does not serve.

The names here are what a recipe is written with. Everything else is private to the commands.
"""

TYPE_CHECKING = False  # Importing nothing yet lets the command catch Ctrl-C from its start.
if TYPE_CHECKING:
    from tfwheels.recipe.model import (
        Bazel,
        Compiler,
        Debian,
        DebianSources,
        Dependency,
        Flags,
        Git,
        Recipe,
        Release,
        Repository,
    )

__all__ = [
    "Bazel",
    "Compiler",
    "Debian",
    "DebianSources",
    "Dependency",
    "Flags",
    "Git",
    "Recipe",
    "Release",
    "Repository",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'tfwheels' has no attribute {name!r}")
    from tfwheels.recipe import model

    return getattr(model, name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
