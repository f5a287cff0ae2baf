"""Makes a release's recipe from the facts in its tree, and from the nearest recipe's choices."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from tfwheels.bazel.versions import too_new
from tfwheels.errors import Error
from tfwheels.plan.upstream import CONVENTIONS, conventions
from tfwheels.recipe import catalog
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.lock import File, WantWheel
from tfwheels.recipe.model import Bazel, Flags, Recipe, Release
from tfwheels.recipe.requirements import applying, numpy_pin, project
from tfwheels.target import ARCHES, Target
from tfwheels.tree import Tree

# What a recipe says of any other architecture holds for its own release alone.
_ARCHES = ("aarch64", "x86_64")
_PRODUCT = "tensorflow"


def nearest(source: Release) -> Entry:
    """The closest release of the same era or, with none, of any. Of two, the earlier."""

    def distance(entry: Entry) -> tuple[object, ...]:
        recipe = entry.recipe
        ours, theirs = Version(source.version), Version(recipe.source.version)
        gaps = (abs(a - b) for a, b in zip(ours.release[:2], theirs.release, strict=False))
        return conventions(recipe) != conventions(replace(recipe, source=source)), *gaps, theirs

    return min(starting_points(_PRODUCT), key=distance)


def starting_points(product: str) -> list[Entry]:
    """The recipes of that product's releases. There is at least one."""
    found = []
    for entry in catalog.entries().values():
        with suppress(Error):  # `recipes` reports one that is broken.
            if entry.recipe.product == product and isinstance(entry.recipe.source, Release):
                found.append(entry)
    if not found:
        raise Error("There is no recipe to start from.", "Mend those that `recipes` lists.")
    return found


@dataclass
class Adapter:
    """`notes` gathers what the tree did not settle, and what of `old` was changed or left out."""

    old: Recipe
    tree: Tree
    resolve: Callable[[WantWheel], tuple[File, ...]]  # Asks the index.
    notes: list[str] = field(default_factory=list)

    def recipe(self, source: Release, patches: tuple[str, ...]) -> Recipe:
        old, bazel = self.old, self._bazel()
        arches = tuple(arch for arch in _ARCHES if arch in old.arches) or _ARCHES
        for arch in (each for each in old.arches if each not in arches):
            self.notes.append(f"arches: left out {arch}, as each release needs its own work there.")
        new = Recipe(
            source=source,
            pythons=self._pythons(),
            arches=arches,
            bazel=bazel,
            image=old.image,
            glibc=old.glibc,
            gcc=old.gcc,
            compilers=tuple(it for it in old.compilers if {*(it.arches or arches)} & {*arches}),
            tools=old.tools,
            flags=tuple(self._flags(bazel, arches)),
            patches=patches,
            disk_gb=old.disk_gb,
        )
        pairs = zip(old.dependencies, old.dependency_wheels, strict=True)
        kept = (written for written, each in pairs if self._suits(each.requirement, new))
        return replace(new, build_requires=self._build_requires(new), dependencies=tuple(kept))

    def _pythons(self) -> tuple[str, ...]:
        if pythons := self.tree.pythons() or self.tree.advertised_pythons():
            return pythons
        self.notes.append("pythons: the tree names none from 3.6 on, so these are a guess.")
        return tuple(self.old.pythons)

    def _bazel(self) -> Bazel:
        old, pin = self.old.bazel, self.tree.bazel_pin()
        if not pin and (bounds := self.tree.bazel_range()):
            fits = Version(bounds[0]) <= Version(old.version) <= Version(bounds[1])
            pin = old.version if fits else bounds[0]
        if not pin:
            self.notes.append(f"bazel: the tree pins none, so {old.version} is a guess.")
        elif pin != old.version:
            return Bazel(pin)
        substitutes = {arch: each for arch, each in old.substitutes.items() if arch in _ARCHES}
        return replace(old, substitutes=substitutes)

    def _flags(self, bazel: Bazel, arches: tuple[str, ...]) -> Iterator[Flags]:
        configs = self.tree.configs()
        for group in self.old.flags:
            only = tuple(arch for arch in group.arches if arch in arches)
            if group.arches and not only:
                continue
            kept = []
            for flag in group.flags:
                if flag.startswith("--config=") and flag.partition("=")[2] not in configs:
                    self.notes.append(f"flags: left out {flag}, which the tree does not define.")
                elif any(too_new(bazel.conda or bazel.version, [flag])):
                    self.notes.append(f"flags: left out {flag}, which needs a later Bazel.")
                else:
                    kept.append(flag)
            if kept:
                yield Flags(*kept, why=group.why, arches=only)

    def _build_requires(self, new: Recipe) -> tuple[str, ...]:
        if conventions(new).hermetic_python:  # Bazel installs what the tree's lock files name.
            return ()
        others = [each for each in self.old.build_requires if project(each) != "numpy"]
        pins = {python: self._numpy(new, python) for python in new.pythons}
        return (*_numpy_lines(pins), *(each for each in others if self._suits(each, new)))

    def _numpy(self, new: Recipe, python: str) -> Version:
        """The old pin where it still serves. Else the oldest, as a module loads in later ones."""
        allowed = self._allowed("numpy")
        pin = numpy_pin(self.old.build_requires, python, new.arches[0])
        if pin and pin in allowed and python in self.old.pythons:
            return pin
        targets = [Target(ARCHES[arch], new.glibc) for arch in new.arches]
        wants = (WantWheel(f"numpy{allowed}", target, python, "oldest") for target in targets)
        try:
            return max(parse_wheel_filename(self.resolve(want)[0].filename)[1] for want in wants)
        except Error as error:
            floors = [each.version for each in allowed if each.operator in (">=", "~=", "==")]
            if not (guess := Version(floors[0].removesuffix(".*")) if floors else pin):
                raise
            note = f"build_requires: NumPy {guess} for Python {python} is a guess."
            self.notes.append(f"{note} {error.message}")
            return guess

    def _suits(self, text: str, new: Recipe) -> bool:
        """Is this requirement of the old recipe both in use, and allowed by the tree?"""
        if not any(applying([text], python, arch) for python in new.pythons for arch in new.arches):
            return False
        allowed = self._allowed(project(text))
        pins = [each.version for each in Requirement(text).specifier if each.operator == "=="]
        if all(pin.removesuffix(".*") in allowed for pin in pins):
            return True
        self.notes.append(f"Left out {text}, as the tree requires {project(text)}{allowed}.")
        return False

    def _allowed(self, name: str) -> SpecifierSet:
        named = (each for each in self.tree.requirements() if project(each.name) == name)
        return SpecifierSet(",".join(str(each.specifier) for each in named if not each.marker))


def misfits(recipe: Recipe, tree: Tree) -> Iterator[Error]:
    """Where the tree is not built in the way that upstream.py has for its release."""
    product, eras = conventions(recipe), CONVENTIONS
    line = ".".join(map(str, Version(recipe.source.version).release[:2]))
    remedy = f'In tfwheels/plan/upstream.py, add an entry for "{line}"'
    if not tree.has_target(product.target):
        message = f"The tree has no {product.target}, which made the wheel in earlier releases."
        if first := next((each for each in eras if tree.has_target(eras[each].target)), None):
            message += f" It has {eras[first].target}."
            yield Error(message, f'{remedy} with the target and output of "{first}".')
        else:
            yield Error(message, f"{remedy} with the target that its pip_package/BUILD has.")
    if tree.pythons() and not product.hermetic_python:
        message = "The tree has lock files for a hermetic Python, which earlier releases had not."
        yield Error(message, f"{remedy} with the variable that picks it as hermetic_python.")


def _numpy_lines(pins: dict[str, Version]) -> Iterable[str]:
    """One line for each run of Pythons that share a pin."""
    starts = [(pin, next(pythons)) for pin, pythons in groupby(pins, pins.__getitem__)]
    for (pin, first), (_, end) in zip(starts, [*starts[1:], (None, None)], strict=True):
        bounds = [f'python_version >= "{first}"'] * (first != starts[0][1])
        bounds += [f'python_version < "{end}"'] * bool(end)
        yield f"numpy=={pin}; {' and '.join(bounds)}".removesuffix("; ")
