"""Writes the docs' tables of recipes, boards and CPUs. With --check, names the stale pages."""

import os
import re
import sys
from collections import defaultdict
from pathlib import Path

from tfwheels.recipe import catalog
from tfwheels.recipe.model import Release
from tfwheels.recipe.requirements import numpy_pin, project
from tfwheels.recipe.validate import PROOFS
from tfwheels.target import boards, cpus

CHECKOUT = Path(__file__).parents[1]
ARCHES = ("aarch64", "x86_64", "ppc64le", "armv7l", "armv6l", "riscv64")


def support(entries):
    yield "Recipe", "Version", "Pythons", *ARCHES
    for name, entry in entries.items():
        source, pythons = entry.recipe.source, entry.recipe.pythons
        span = f"{pythons[0]} to {pythons[-1]}"
        release = (source.version, span) if isinstance(source, Release) else (source.ref, "its own")
        yield f"`{name}`", *release, *(PROOFS.get(entry.proven.get(arch), "") for arch in ARCHES)


def trials():
    sys.path.append(str(CHECKOUT / "tests"))
    from trials.cell import CPUS, every_cell
    from trials.results import recorded, verdict

    columns = [(arch, cpu) for arch in ARCHES if arch in CPUS for cpu in CPUS[arch]]
    yield "Release", *(f"`{cpu}`" if cpu else arch for arch, cpu in columns)
    results, rows = recorded(), defaultdict(dict)
    for cell in every_cell():
        rows[cell.name][cell.arch, cell.cpu] = verdict(cell, results)
    for name, verdicts in rows.items():
        yield name, *(verdicts.get(column, "refused") for column in columns)


def board_list():
    yield "`--board`", "Architecture", "CPU"
    for name, board in boards.boards().items():
        yield f"`{name}`", board.arch, board.cpu or ""


def cpu_list():
    yield "Architecture", "Values of `--cpu`"
    for arch in ARCHES:
        if names := [f"`{cpu.name}`" for cpu in cpus.cpus(arch)]:
            yield arch, ", ".join(names)


def toolchain(recipe):
    def compiler(arch):
        named = (it for it in recipe.compilers if arch in (it.arches or recipe.arches))
        found = next(named, None) if arch in recipe.arches else None
        return f"{found.title}, {found.cxx_abi} ABI" if found else ""

    return recipe.glibc, *map(compiler, ("x86_64", "aarch64", "ppc64le"))


def bazel(recipe):
    others = [f"{version} on {arch}" for arch, version in recipe.bazel.substitutes.items()]
    return ("; ".join([recipe.bazel.version, *others]),)


def wheels(recipe):
    pins = [numpy_pin(recipe.build_requires, each, "x86_64") for each in recipe.pythons]
    return (
        ", ".join(str(pin or "the tree's lock") for pin in dict.fromkeys(pins)),
        ", ".join(project(each.requirement) for each in recipe.dependency_wheels),
    )


def grouped(entries, cells, *headings):
    """Recipes with the same cells share a row."""
    yield "Recipes", *headings
    users = defaultdict(list)
    for name, entry in entries.items():
        users[cells(entry.recipe)].append(name)
    yield from ((runs(names, entries), *row) for row, names in users.items())


def patches(entries):
    yield "Patch", "Recipes", "What it does"
    users = defaultdict(list)
    for name, entry in entries.items():
        for patch in entry.recipe.patches:
            kind = re.sub(r"[\d.]+-requirements", "*-requirements", patch)
            users[kind, entry.patch(patch).partition("\n")[0]].append(name)
    for (patch, summary), names in users.items():
        yield f"`{patch}`", runs(names, entries), summary


def runs(names, entries):
    """Neighbours are joined: 2.4, 2.5 and 2.6 are "2.4 to 2.6"."""
    if len(names) == len(entries):
        return "all"
    text = " ".join(name if name in names else "|" for name in entries)
    found = [run for run in map(str.split, text.split("|")) if run]
    return ", ".join(", ".join(run) if len(run) < 3 else f"{run[0]} to {run[-1]}" for run in found)


def replaced(text, rows):
    """A table is known by its first two headings."""
    header, *body = (f"| {' | '.join(row)} |".replace("|  |", "| |") + "\n" for row in rows)
    start = re.escape("|".join(header.split("|")[:3]))
    table = "".join([header, "|---" * (header.count("|") - 1) + "|\n", *body])
    text, found = re.subn(rf"(?m)^{start}.*\n(\|.*\n)*", lambda _: table, text)
    if not found:
        raise SystemExit(f"No table starts as {header}")
    return text


def stale():
    """The new text of each page whose tables differ from the recipes."""
    every = catalog.entries()
    full = {name: entry for name, entry in every.items() if entry.recipe.product == "tensorflow"}
    tables = {
        CHECKOUT / "docs/tested.md": [support(every), trials()],
        CHECKOUT / "docs/targets.md": [board_list(), cpu_list()],
        CHECKOUT / "docs/releases.md": [
            grouped(full, toolchain, "glibc", "x86_64", "aarch64", "ppc64le"),
            grouped(full, bazel, "Bazel"),
            grouped(full, wheels, "NumPy", "Built where PyPI lacks them"),
            patches(full),
        ],
    }
    for path, made in tables.items():
        text = before = path.read_text(encoding="utf-8")
        for rows in made:
            text = replaced(text, rows)
        if text != before:
            yield path, text


if __name__ == "__main__":
    os.environ.pop("TFWHEELS_RECIPES", None)
    pages = dict(stale())
    if pages and "--check" in sys.argv:
        names = ", ".join(path.name for path in pages)
        raise SystemExit(f"The tables of {names} are out of date. Run `nox -s tables`.")
    for path, text in pages.items():
        path.write_text(text, encoding="utf-8")
