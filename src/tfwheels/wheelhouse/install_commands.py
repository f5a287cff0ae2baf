"""The pip commands that install our very files, dependency wheels included.

They name each file by its path or address. Given only a name and a version, pip may take another
index's file, or a tuned one. It also keeps whatever is installed if that has the same version, so
the first command forces our files in, and the second adds what they require.
"""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from itertools import product

from packaging.utils import BuildTag, parse_wheel_filename
from packaging.version import Version

from tfwheels.wheel.platforms import Platform
from tfwheels.wheelhouse.distribution import Distribution

_ANY = ""


def commands(files: Sequence[str], pip: str = "pip") -> list[str]:
    listed = shlex.join(files)
    return [f"{pip} install --force-reinstall --no-deps {listed}", f"{pip} install {listed}"]


def script(
    dists: Sequence[Distribution],
    locate: Callable[[Distribution], str],
    earlier: Sequence[Distribution] = (),
) -> Iterator[str]:
    """For each wheel that no other here brings in, a comment and then its commands.

    `locate` gives a wheel's URL. uv takes one that ends in a hash only after the project's name.
    The `earlier` wheels of the same index are named only where one of `dists` requires them.
    """
    projects: dict[str, list[Distribution]] = {}
    for dist in [*sorted(earlier, key=_rank), *sorted(dists, key=_rank)]:
        projects.setdefault(dist.name, []).append(dist)
    required = {name for dist in dists if not dist.stands_in for name in dist.requires}
    wanted = [dist for dist in sorted(dists, key=_rank) if dist.name not in required] or dists
    # Of several builds of one release, the latest edit or highest build tag comes last, and stays.
    for root in {(it.name, _unedited(it.version), it.tags): it for it in wanted}.values():
        others = [each for name in root.requires for each in projects.get(name, ())]
        pythons = {_python(root)} - {_ANY} or {*map(_python, others)} - {_ANY} or {_ANY}
        arches = {_arch(root)} - {_ANY} or {*map(_arch, others)} - {_ANY} or {_ANY}
        for python, arch in product(sorted(pythons), sorted(arches)):
            where = f", for Python {python}" * bool(python) + f", on {arch}" * bool(arch)
            yield f"# To install {root.name} {root.version}{where}:"
            files = _closure(root, projects, python, arch)
            yield from commands([f"{each.name} @ {locate(each)}" for each in files])


def _closure(
    root: Distribution, projects: dict[str, list[Distribution]], python: str, arch: str
) -> list[Distribution]:
    """The wheel, and our newest fitting wheel of each project that it requires at any remove."""
    chosen = [root]
    for dist in chosen:
        for name, allowed in dist.requires.items():
            fitting = [
                each
                for each in projects.get(name, ())
                if _python(each) in (python, _ANY)
                and _arch(each) in (arch, _ANY)
                and each.variant in (root.variant, "")
                and any(it.contains(each.version, prereleases=True) for it in allowed)
            ]
            if name not in (each.name for each in chosen):
                chosen += fitting[-1:]
    return chosen


def _unedited(version: Version) -> str:
    return "".join(str(version).partition("patched")[:2])


def _rank(dist: Distribution) -> tuple[str, Version, BuildTag]:
    return dist.name, dist.version, parse_wheel_filename(dist.filename)[2]


def _python(dist: Distribution) -> str:
    exact = (re.fullmatch(r"cp3(\d+)", tag.interpreter) for tag in dist.tags if tag.abi != "abi3")
    return next((f"3.{match[1]}" for match in exact if match), _ANY)


def _arch(dist: Distribution) -> str:
    return next((platform.arch for platform in Platform.all_of(dist.tags)), _ANY)
