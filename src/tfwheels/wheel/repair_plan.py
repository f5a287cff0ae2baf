"""What does a wheel need, to be self-contained and truly tagged? Deciding changes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from packaging.tags import Tag

from tfwheels.wheel import headers, record
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.audit import breaches, oldest_true
from tfwheels.wheel.contents import read_contents
from tfwheels.wheel.elf import Elf
from tfwheels.wheel.findings import some
from tfwheels.wheel.linkage import Linkage, is_leaked
from tfwheels.wheel.platforms import Platform, policy_of
from tfwheels.wheel.tensorflow import grafted_copies, is_tensorflow_library

_MANYLINUX_2014 = (2, 17)


@dataclass(frozen=True)
class RepairPlan:
    file_name: str  # Grafting may yet raise its tag.
    tags: frozenset[Tag]
    retag: bool
    grafts: tuple[str, ...]
    search_paths: Mapping[str, Elf]  # The binaries to edit, as they should become.
    leave_purelib: bool  # Binaries under .data/purelib move to the top, where they belong.
    rewrite_record: bool
    rows: Mapping[str, record.Row]

    @property
    def changes(self) -> list[str]:
        """In words. Empty if the wheel is sound."""
        wanted = {
            f"graft {some(self.grafts)}": self.grafts,
            f"set the RPATH of {some(self.search_paths)}": self.search_paths,
            "move the package out of .data/purelib": self.leave_purelib,
            "set the tag": self.retag,
            "write RECORD anew": self.rewrite_record,
        }
        return [change for change, needed in wanted.items() if needed]


def plan_repair(wheel: Wheel) -> RepairPlan:
    contents = read_contents(wheel)
    linkage = Linkage(wheel, contents.binaries)
    platforms = {tag.platform for tag in wheel.tags}
    if platforms == {"any"} and not any(elf.is_extension for elf in contents.binaries.values()):
        linkage = Linkage(wheel, {})  # It only carries them, perhaps for several machines.
    elif not (linkage.claims or linkage.binaries):
        raise wheel.error("it is not for Linux", "Use that system's tool, such as delocate.")

    grafts: list[str] = []
    if linkage.binaries:
        _refuse_hopeless(wheel, contents.binaries, linkage)
        grafts = [name for name in linkage.external if not linkage.is_system(name)]
        platforms = set(_true_platform(wheel, linkage, bool(grafts)).spellings)
    tags = frozenset(Tag(t.interpreter, t.abi, p) for t in wheel.tags for p in platforms)
    stated = headers.tags(wheel)
    stem = wheel.path.name.rpartition("-")[0]
    unlisted = record.unlisted(wheel.dist_info)
    rows = {name: row for name, row in contents.rows.items() if name not in unlisted}
    return RepairPlan(
        file_name=wheel.path.name
        if tags == wheel.tags
        else f"{stem}-{'.'.join(sorted(platforms))}.whl",
        tags=tags,
        retag=not tags == wheel.tags == stated,
        grafts=tuple(sorted(grafts)),
        search_paths=_search_paths(wheel, linkage, keep_leaks=bool(grafts)),
        leave_purelib=any(".data/purelib/" in name for name in linkage.binaries),
        rewrite_record=record.read(wheel) != rows,
        rows=rows,
    )


def _refuse_hopeless(wheel: Wheel, binaries: Mapping[str, Elf], linkage: Linkage) -> None:
    arches = {linkage.arch, *(elf.arch for elf in binaries.values() if elf.is_extension)}
    if len(arches) > 1:
        raise wheel.error(f"it mixes binaries for {some(arches)}", "Build it in a clean tree.")
    for_armv6 = any(claim.arch == "armv6l" for claim in linkage.claims)
    if for_armv6 or not linkage.policies:
        raise wheel.error(
            f"there is no {linkage.family} tag for {'armv6l' if for_armv6 else linkage.arch}",
            "Keep its plain linux tag, and serve it with `tfwheels index`.",
        )
    if copies := grafted_copies(wheel):
        raise wheel.error(
            f"it already holds a second copy of a TensorFlow library, {some(copies)}",
            "Start from the wheel as it was before auditwheel.",
        )
    if lost := [name for name in linkage.external if is_tensorflow_library(name)]:
        raise wheel.error(
            f"it is TensorFlow, but lacks its own {some(lost)}",
            "Package it again with that library. It cannot be grafted: a copy would load twice.",
        )


def _true_platform(wheel: Wheel, linkage: Linkage, before_grafting: bool) -> Platform:
    """The oldest true tag, but none older than the wheel's makers promised."""
    claims = [c for c in linkage.claims if (c.family, c.arch) == (linkage.family, linkage.arch)]
    claimed = [policy for claim in claims if (policy := policy_of(claim))]
    floor = claims[0].libc if claims else _MANYLINUX_2014 if linkage.family == "manylinux" else ()
    candidates = [policy for policy in linkage.policies if policy.platform.libc >= floor]
    if true := oldest_true(linkage, claimed) or oldest_true(linkage, candidates):
        return true.platform
    candidates = claimed + candidates
    for breach in breaches(linkage, max(candidates, key=lambda policy: policy.platform)):
        if not (before_grafting and breach.kind == "external-library"):
            raise wheel.error(
                f"no {linkage.family} tag allows {breach.found}, needed by {some(breach.members)}",
                breach.remedy.partition("; ")[0].removesuffix(".") + ".",
            )
    return candidates[0].platform


def _search_paths(wheel: Wheel, linkage: Linkage, keep_leaks: bool) -> dict[str, Elf]:
    """Lead each binary to its siblings. A leaked folder may be where a graft is to be found."""
    original = linkage.binaries
    added: dict[str, list[str]] = {name: [] for name in original}

    def mended(name: str) -> Elf:
        old = original[name].search_path
        leaks = [entry for entry in old if is_leaked(entry)]
        kept = [entry for entry in old if not is_leaked(entry)]
        return replace(
            original[name], search_path=(*kept, *added[name], *(leaks if keep_leaks else ()))
        )

    while linkage.astray:  # A library that is newly within reach may need others.
        for library, names in sorted(linkage.astray.items()):
            for name in names:
                entry = f"$ORIGIN/{linkage.provider(name, library)}".removesuffix("/.")
                if entry not in added[name]:
                    added[name].append(entry)
        linkage = Linkage(wheel, {name: mended(name) for name in original})
    return {name: elf for name in original if (elf := mended(name)) != original[name]}
