"""`recipes`: what can be built, and any mistake in a recipe."""

import json as jsonlib
from collections import defaultdict

from tfwheels.authoring.lint import lint
from tfwheels.authoring.lock import gaps
from tfwheels.cli import output
from tfwheels.cli.options import Json
from tfwheels.cli.verb import verb
from tfwheels.errors import Error, Problems
from tfwheels.machine import Machine
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import Want, WantFile
from tfwheels.recipe.validate import PROOFS
from tfwheels.target import find_arch
from tfwheels.target.boards import boards
from tfwheels.target.selection import select


@verb("Build", "", "--json")
def recipes(json: Json = False) -> None:
    """List the recipes, their Pythons and architectures, and how far each is proven."""
    rows, broken, unlocked = [], [], defaultdict(list)
    here = find_arch(Machine.here().arch)
    for name, entry in catalog.entries().items():
        try:
            version, pythons = entry.recipe.source.version, entry.recipe.pythons
            rows += [(name, version, arch, pythons, claim) for arch, claim in entry.proven.items()]
            lint(entry)
            for want in gaps(entry, here):
                unlocked[_short(want)].append(name)
        except Error as error:
            broken.append(error)
    for name in boards():
        try:
            select(None, name, None, here.name)
        except Error as error:
            broken.append(Error(f"The board {name}: {error.message}", error.remedy))
    header = ("recipe", "version", "arch", "pythons", "proven")
    if json:
        output.result(jsonlib.dumps([dict(zip(header, r, strict=True)) for r in rows], indent=2))
    else:
        output.table(header, [(*row[:3], " ".join(row[3]), PROOFS[row[4]]) for row in rows])
    if unlocked:
        output.note("\nNo lock has a hash of these. The first build that needs one records it:")
        for what, names in sorted(unlocked.items()):
            output.note(f"  {what} ({', '.join(names)})")
    if broken:
        raise Problems("Some recipes have mistakes:", broken)


def _short(want: Want) -> str:
    return want.name.rpartition("/")[2] if isinstance(want, WantFile) else str(want)
