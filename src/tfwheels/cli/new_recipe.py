"""`new-recipe`: the start of a new release."""

from pathlib import Path
from typing import Annotated

from tfwheels.authoring.draft import draft, draft_lite
from tfwheels.cli import output
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Problems
from tfwheels.plan.upstream import conventions
from tfwheels.run.runner import running


@verb(
    "Recipes and the cache",
    "2.15.1",
    "2.15.1 --source ~/tensorflow",
    "lite --source chromium_156.0.8078.159.orig.tar.xz",
)
def new_recipe(
    version: Annotated[
        str, "[--version] VERSION", "The release of TensorFlow, such as 2.15.1, or `lite`."
    ],
    source: Annotated[
        str | None,
        "--source PATH",
        "Read this tree or archive (default: download the release's). "
        "For `lite`, the name or path of Debian's archive of Chromium.",
    ] = None,
) -> None:
    """Write a release's recipe and lock, from its source and the nearest recipe."""
    with reporting() as reporter, running("new-recipe", reporter) as runner:
        if version.startswith("lite"):
            made = draft_lite(version, source, runner)
        else:
            made = draft(version, None if source is None else Path(source), runner)
    entry, recipe = made.entry, made.entry.recipe
    requirements = [*recipe.build_requires, *(d.requirement for d in recipe.dependency_wheels)]
    built_by = [("Bazel", recipe.bazel.version), ("wheel target", conventions(recipe).target)]
    output.table(
        ("wrote", str(entry.path)),
        [
            ("wrote", str(entry.lock_path)),
            ("nearest recipe", made.nearest.name),
            *(built_by if recipe.bazel.version else [("version", recipe.source.version)]),
            ("Pythons", " ".join(recipe.pythons)),
            ("flags", " ".join(flag for each in recipe.flags for flag in each.flags) or "none"),
            ("requirements", ", ".join(requirements) or "those in the tree's lock files"),
        ],
    )
    for each in made.verdicts:
        fate = "kept" if each.state == "applies" else "left out"
        output.result(f"{each.patch}: {each.state}, so it is {fate}. {each.detail}".rstrip())
    for note in made.notes:
        output.result(note)
    if made.unlocked:
        output.result(f"The lock has gaps, left for `tfwheels lock {entry.name}`:")
        for message in dict.fromkeys(error.message for error in made.unlocked):
            output.result("  " + message.replace("\n", "\n    "))
    if made.misfits:
        raise Problems("The recipe is written, but cannot build yet:", made.misfits)
    output.note(f"To see its plan: tfwheels build {entry.name} --dry-run")
