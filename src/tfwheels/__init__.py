"""TensorFlow wheels for the machines that upstream does not serve.

The names here are what a recipe is written with. Everything else is private to the commands.
"""

from tfwheels.recipe.model import (
    Bazel,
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
    "Debian",
    "DebianSources",
    "Dependency",
    "Flags",
    "Git",
    "Recipe",
    "Release",
    "Repository",
]
