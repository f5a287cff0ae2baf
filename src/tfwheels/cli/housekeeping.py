"""The verbs that list what can be built, and look after locks and the cache."""

import json as jsonlib

from invoke.context import Context

from tfwheels.cli import output
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Error, Problems, choices
from tfwheels.files import human_size
from tfwheels.recipe import catalog
from tfwheels.runner import locking
from tfwheels.runner.linting import lint
from tfwheels.runner.start import running
from tfwheels.store.cache import AREAS, Store
from tfwheels.target import ARCHES, find_arch


@verb(help={"json": "Print the list as JSON."})
def recipes(_: Context, json: bool = False) -> None:
    """List the recipes, their Pythons and architectures, and how far each is proven."""
    listed, broken = [], []
    for name, entry in catalog.entries().items():
        try:
            listed.append((name, entry.recipe))
            lint(entry)
        except Error as error:
            broken.append(error)
    rows = [
        (name, recipe.source.version, arch, recipe.pythons, recipe.proven.get(arch, "planned only"))
        for name, recipe in listed
        for arch in recipe.arches
    ]
    header = ("recipe", "version", "arch", "pythons", "proven")
    if json:
        output.result(jsonlib.dumps([dict(zip(header, r, strict=True)) for r in rows], indent=2))
    else:
        output.table(header, [(*row[:3], " ".join(row[3]), row[4]) for row in rows])
    if broken:
        raise Problems("Some recipes have mistakes:", broken)


@verb(help={})
def targets(_: Context) -> None:
    """List the boards and CPUs that --board and --cpu take."""
    from tfwheels.target import boards, cpus

    presets = [(name, each.arch, each.cpu or "") for name, each in boards.boards().items()]
    output.table(("board", "arch", "cpu"), presets)
    every = [cpu for arch in ARCHES for cpu in cpus.cpus(arch)]
    rows = [(cpu.name, cpu.arch, f"+{cpu.variant}", "yes" if cpu.qemu else "no") for cpu in every]
    output.result("")
    output.table(("cpu", "arch", "local version", "in QEMU"), rows)


@verb(
    help={
        "recipe": "Which recipe's lock to write. Given first, with no flag.",
        "upgrade": "Resolve everything afresh, not only what the lock lacks.",
    }
)
def lock(_: Context, recipe: str, upgrade: bool = False) -> None:
    """Record the name and hash of every file that a recipe's builds download."""
    entry = catalog.find(recipe)
    with reporting() as reporter, running("lock", reporter) as runner:
        host = find_arch(runner.machine.arch)
        path, written = locking.relock(entry, host, runner, upgrade=upgrade)
    output.result(f"{path}: {len(written.files)} files")


@verb(
    help={
        "area": f"Free this part of the cache: {', '.join(AREAS)}. Repeatable.",
        "all": "Free all of it.",
        "dry_run": "Show what would be freed.",
    },
    repeatable=["area"],
)
def clean(
    _: Context, area: list[str] | None = None, all: bool = False, dry_run: bool = False
) -> None:
    """Show what the cache holds, and free the parts that are named."""
    chosen = list(AREAS) if all else area or []
    for name in chosen:
        if name not in AREAS:
            raise Error(f"The cache has no area called {name}.", choices(name, AREAS))
    store = Store.default()
    sizes = store.usage()
    if not dry_run:
        store.clean(chosen)
    fate = "would be freed" if dry_run else "freed"
    output.result(f"{store.root}: {human_size(sum(sizes.values()))}")
    output.table(
        ("area", "size", "holds", ""),
        [(n, human_size(sizes[n]), AREAS[n], fate if n in chosen else "") for n in AREAS],
    )
    if not chosen:
        output.note("Nothing was freed. Name a part with --area, or give --all.")


VERBS = (recipes, targets, lock, clean)
