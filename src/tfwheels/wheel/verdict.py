"""Sums up a wheel's findings for one machine. A false tag, for one, harms only older systems."""

from collections.abc import Iterator, Sequence

from tfwheels.target import cpus
from tfwheels.target.preset import Preset
from tfwheels.target.probe import Probe
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.findings import Finding, Verdict, some
from tfwheels.wheel.linkage import Linkage
from tfwheels.wheel.platforms import dotted
from tfwheels.wheel.pythons import admitted_pythons
from tfwheels.wheel.rules.binaries import executable_stacks
from tfwheels.wheel.rules.target import LIBC

_STOPS_PIP = {"machine-python", "machine-architecture", "machine-libc", "machine-pip"}
_STOPS_PIP |= {"name", "wheel-version"}
# Errors that concern other machines, or an index. Where one holds here, a machine-* one says so.
_ELSEWHERE = {"symbol-version", "external-library", "forbidden-symbol", "cpu-level", "libc"}
_ELSEWHERE |= {"page-alignment", "tag", "record", "size"}
_CONDITIONS = {
    "record": "that the files which differ from RECORD are sound",
    "forbidden-symbol": "that it has {found}",
    "needs-tensorflow": "the TensorFlow that the wheel was built against",
    "stub": "the wheel that holds the code",
}


def verdict(
    wheel: Wheel, linkage: Linkage, findings: Sequence[Finding], machine: Probe | Preset
) -> Verdict:
    errors = dict.fromkeys(each.kind for each in findings if each.severity == "error")
    if reasons := tuple(kind for kind in errors if kind in _STOPS_PIP):
        return Verdict(machine.name, "will not install", reasons)
    if reasons := tuple(kind for kind in errors if kind not in _ELSEWHERE):
        return Verdict(machine.name, "will not import", reasons)
    noted = [_CONDITIONS[f.kind].format(found=f.found) for f in findings if f.kind in _CONDITIONS]
    conditions = (*_unseen(wheel, linkage, machine), *noted)
    return Verdict(machine.name, "works", conditions=conditions)


def _unseen(wheel: Wheel, linkage: Linkage, machine: Probe | Preset) -> Iterator[str]:
    """What the wheel needs, of which the machine's description says nothing."""
    if not machine.python and (pythons := admitted_pythons(wheel)):
        yield f"Python {dotted(pythons[0])}{' or later' if pythons[1:] else ''}"
    if not machine.libc and (linkage.links_libc or any(c.libc for c in linkage.claims)):
        promised = min((claim.libc for claim in linkage.claims), default=())
        oldest = max([promised, *(version for version, _ in linkage.needs("GLIBC"))])
        yield LIBC[linkage.family] + (f" {dotted(oldest)} or later" if oldest else "")
    if not machine.libstdcxx and (needs := linkage.needs("GLIBCXX")):
        yield f"a libstdc++ with GLIBCXX {dotted(max(needs)[0])}"
    if outside := [library for library in linkage.external if not linkage.is_system(library)]:
        yield some(outside, 10)
    variant, features = cpus.variant(wheel.version), machine.cpu.features
    is_named = bool(cpus.named(variant, [machine.arch]))
    if variant and not (features and is_named):
        yield f"a CPU that suits +{variant}"
    elif linkage.arch == "x86_64" and features and "avx2" not in features and not is_named:
        yield "that it was compiled for a CPU as old as this one, which only a test can show"
    if not machine.libc and executable_stacks(linkage):
        yield "a glibc before 2.41"
