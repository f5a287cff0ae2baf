"""Does a platform tag tell the truth about the binaries?"""

from collections import defaultdict
from collections.abc import Iterator

from tfwheels.wheel.elf import is_cxx11_abi
from tfwheels.wheel.findings import Finding, some
from tfwheels.wheel.linkage import Linkage
from tfwheels.wheel.platforms import TagPolicy, number

# Only some builds of Python have these, so no portable wheel may import them.
_UNPORTABLE = ("PyFPE_", "PyUnicodeUCS2_")


def earned_tag(linkage: Linkage) -> str:
    """The most widely installable tag that the binaries bear out."""
    if not linkage.binaries:
        return "any"
    if any(claim.arch == "armv6l" for claim in linkage.claims):  # It has no other.
        return "linux_armv6l"
    needs_more = linkage.astray or linkage.borrowed or linkage.optional
    true = None if needs_more else oldest_true(linkage, linkage.policies)
    return str(true.platform) if true else f"linux_{linkage.arch}"


def oldest_true(linkage: Linkage, candidates: list[TagPolicy]) -> TagPolicy | None:
    if linkage.family == "musllinux":
        # musl versions no symbols, so its binaries cannot show that an older one would do.
        claimed = [policy for policy in candidates if policy.platform in linkage.claims]
        candidates = claimed or candidates[-1:]
    return next((policy for policy in candidates if not any(breaches(linkage, policy))), None)


def breaches(linkage: Linkage, policy: TagPolicy) -> Iterator[Finding]:
    for rule in (_versions, _libraries, _symbols, _instructions):
        yield from rule(linkage, policy)


def _versions(linkage: Linkage, policy: TagPolicy) -> Iterator[Finding]:
    too_new: dict[str, set[str]] = defaultdict(set)
    members = set()
    for name, _, family, version in linkage.versions():
        if not policy.allows_version(family, version):
            too_new[family].add(version)
            members.add(name)
    if too_new:
        families = sorted(too_new)
        cxx11 = any(any(map(is_cxx11_abi, linkage.binaries[name].imports)) for name in members)
        why = ", as std::__cxx11 symbols came with GLIBCXX 3.4.21"
        yield Finding(
            "symbol-version",
            "error",
            f"The tag {policy.platform} is false: newer system libraries are needed by "
            f"{some(members)}{why if cxx11 and '3.4.21' in too_new.get('GLIBCXX', ()) else ''}.",
            ", ".join(f"{f} {max(sorted(too_new[f]), key=number)}" for f in families),
            ", ".join(f"{f} {policy.newest(f) or 'without versions'}" for f in families),
            "Build against an older sysroot, with libstdc++ linked statically; or give the wheel "
            "its true tag with `tfwheels repair`.",
            tuple(sorted(members)),
        )


def _libraries(linkage: Linkage, policy: TagPolicy) -> Iterator[Finding]:
    if missing := [library for library in linkage.external if not policy.allows_library(library)]:
        members = {name for library in missing for name in linkage.external[library]}
        yield Finding(
            "external-library",
            "error",
            f"The tag {policy.platform} is false: a library that is not in the wheel is needed by "
            f"{some(members)}.",
            some(missing, 10),
            f"libraries in the wheel, and {', '.join(sorted(policy.libraries))}",
            "Graft it with `tfwheels repair --library-path DIR`, or link it statically.",
            tuple(sorted(members)),
        )


def _symbols(linkage: Linkage, policy: TagPolicy) -> Iterator[Finding]:
    symbols, members = set(), set()
    for name, elf in linkage.binaries.items():
        forbidden = {s for library in elf.needed for s in policy.forbidden.get(library, ())}
        if used := {s for s in elf.imports if s in forbidden or s.startswith(_UNPORTABLE)}:
            symbols |= used
            members.add(name)
    if symbols:
        yield Finding(
            "forbidden-symbol",
            "error",
            f"The tag {policy.platform} is false: a symbol that some of its systems lack is "
            f"needed by {some(members)}.",
            some(symbols, 10),
            f"symbols that every {policy.platform} system has",
            "Build against the sysroot and the Python of a manylinux image.",
            tuple(sorted(members)),
        )


def _instructions(linkage: Linkage, policy: TagPolicy) -> Iterator[Finding]:
    levels = {name: elf.x86_level for name, elf in linkage.binaries.items() if elf.x86_level > 1}
    if levels:
        yield Finding(
            "cpu-level",
            "error",
            f"The tag {policy.platform} is false: a newer CPU is demanded by {some(levels)}.",
            f"x86-64-v{max(levels.values())}",
            "x86-64",
            "Build with -march=x86-64, and link against a C library that was built so.",
            tuple(sorted(levels)),
        )
