"""Writes a recipe's lock, and says what one lacks."""

import itertools
import os
from functools import partial
from pathlib import Path

from tfwheels.errors import Problems
from tfwheels.plan import sources
from tfwheels.plan.build import plan
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.options import Options
from tfwheels.plan.products import product_of
from tfwheels.plan.request import Request
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.lock import LOCK, Lock, Want, WantDebs
from tfwheels.recipe.model import Git
from tfwheels.run import locks
from tfwheels.run.runner import Runner
from tfwheels.steps.cross_compiler import BUILDER
from tfwheels.target import ARCHES, Arch, Target


def relock(entry: Entry, host: Arch, runner: Runner, *, upgrade: bool) -> tuple[Path, Lock]:
    """Cover the recipe's usual builds, and drop what none of them needs."""
    store = runner.results.store
    beside = not entry.installed and os.access(entry.path.parent, os.W_OK)
    path = entry.lock_path if beside else store.lock_path(entry.path.stem)
    known = locks.read(entry, store)
    start = Lock(files=known.files) if upgrade else known
    lock, problems = runner.resolver.complete(partial(_usual_builds, entry, host), start, path)
    whole = needed(entry, lock.over(known))
    LOCK.write(path, whole.without(locks.merged(*entry.locks[1:])))
    if problems:
        gaps = "lacks these. You can build all the same, and the first build records them:"
        raise Problems(f"{path} was written, but {gaps}", problems)
    return path, whole


def needed(entry: Entry, lock: Lock) -> Lock:
    """The part of it that the usual builds use: on any machine, and of any patch release."""
    inputs = Inputs(lock)
    for arch in ARCHES.values():
        _usual_builds(Entry(entry.path) if entry.release else entry, arch, inputs)
    line = sources.want(entry.recipe.source).name.rsplit(".", 3)[0] + "."  # Ends as in "/v2.6.".
    used = Lock(files=tuple(file for file in lock.files if file.name.startswith(line)))
    for want, files in inputs.wanted.items():
        used = used if files is None else used.including(want, files)
    return used


def gaps(entry: Entry, host: Arch) -> list[Want]:
    """The inputs of the recipe's usual builds that its lock has no hash for."""
    _usual_builds(entry, host, inputs := Inputs(locks.merged(*entry.locks, *entry.inherited_locks)))
    return inputs.missing


def _usual_builds(entry: Entry, host: Arch, inputs: Inputs) -> None:
    recipe, product = entry.recipe, product_of(entry)
    kinds = [kind for kind in product.sources if recipe.debian or kind != "debian"]
    for arch in (ARCHES[name] for name in recipe.arches):
        possible = partial(product.setups, recipe, arch, options=Options())
        setups = possible(host.name)[:1]
        if not setups[0].brings_compiler:  # Then people build on the target's own kind too.
            setups += [possible(it)[0] for it in (arch.name, BUILDER)]
        distinct = {(each.mode, each.builder): each for each in setups}.values()
        for setup, kind in itertools.product(distinct, kinds):
            request = Request(
                entry=entry,
                recipe=recipe,
                target=Target(arch, recipe.glibc),
                setup=setup,
                compiler=product.locked_compiler(recipe, arch, setup),
                image=None if setup.brings_compiler else recipe.image,
                pythons=recipe.pythons,
                sources=kind,
                distribution="",
            )
            plan(request, inputs)
    for want in [each for each in inputs.wanted if isinstance(each, WantDebs)]:
        if want.is_floating:
            del inputs.wanted[want]
    if isinstance(recipe.source, Git):  # A ref moves; only commits are ever recorded.
        inputs.wanted.pop(sources.want(recipe.source))
