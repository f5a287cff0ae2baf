"""`index`: wheels to a folder that any web server can serve."""

from pathlib import Path
from typing import Annotated

from tfwheels.cli import output
from tfwheels.cli.options import Allowances, Wheels
from tfwheels.cli.verb import verb
from tfwheels.errors import Error
from tfwheels.wheelhouse import install_commands
from tfwheels.wheelhouse.gate import Policy
from tfwheels.wheelhouse.publish import libraries
from tfwheels.wheelhouse.publish.index import location, write_site


@verb("Publish", "--out ~/site", "dist/*.whl --out site --prune")
def index(
    wheels: Wheels,
    allowed: Allowances,
    out: Annotated[str, "--out DIR", "The folder to write the index to."] = "",
    prune: Annotated[
        bool, "--prune", "Remove the wheels of earlier runs that are not among these."
    ] = False,
) -> None:
    """Add the wheels to a static index, which any web server can serve."""
    if not out:
        raise Error("index needs a folder to write to.", "Give --out DIR.")
    folder, policy = Path(out), Policy(allowed.allow_untested, allowed.allow_partial)
    paths = wheels.paths()
    archives = [each for each in paths if each.name.endswith(libraries.SUFFIX)]
    paths = [each for each in paths if each not in archives]
    archives += [] if wheels.named else libraries.in_wheelhouse(wheels.house)
    site = write_site(
        wheels.house, paths, folder, policy, output.note, prune=prune, archives=archives
    )
    for path in site.removed:
        output.note(f"Removed {path}, which is no longer part of the index.")
    output.note(
        f"Wrote {out}. Once a web server has that folder, use its address in these commands."
    )
    for name in site.archives:
        output.note(f"The C library is {folder / name}")
    for variant in site.variants:
        output.note(f"Tuned wheels have an index of their own, in {folder / variant}.")
    for line in install_commands.script(
        site.added,
        lambda dist: f"{(folder.resolve() / location(dist)).as_uri()}#sha256={dist.sha256}",
        site.kept,
    ):
        output.result(line)
