"""Why will this wheel not install, or not import, on that machine?"""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from tfwheels.target import cpus
from tfwheels.target.preset import Preset
from tfwheels.target.probe import Libc, Probe
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.findings import Finding, some
from tfwheels.wheel.linkage import Linkage
from tfwheels.wheel.platforms import Number, Platform, dotted, number
from tfwheels.wheel.pythons import pythons_of
from tfwheels.wheel.rules.binaries import ELF_ARCH, misaligned, stacks
from tfwheels.wheel.tensorflow import is_tensorflow

LIBC = {"manylinux": "glibc", "musllinux": "musl"}
_FIRST_PIP = {  # That installs a tag with this beginning.
    "manylinux1_": (8, 1),
    "manylinux2010_": (19, 0),
    "manylinux2014_": (19, 3),
    "manylinux_": (20, 3),
    "musllinux_": (21, 2),
}
_X86_LEVELS = {  # What each adds, as Linux names it.
    2: ("cx16", "lahf_lm", "pni", "popcnt", "sse4_1", "sse4_2", "ssse3"),
    3: ("abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave"),
    4: ("avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"),
}


def findings(wheel: Wheel, linkage: Linkage, machine: Probe | Preset) -> Iterator[Finding]:
    yield from _python(wheel, machine)
    if all(tag.platform != "any" for tag in wheel.tags):
        yield from _platform(wheel, machine)
    if linkage.arch == ELF_ARCH.get(machine.arch, machine.arch):
        yield from _other_libc(linkage, machine)
        yield from _system_libraries(linkage, machine)
        yield from _variant(wheel, machine)
        yield from _cpu(wheel, linkage, machine)
        libc = machine.libc
        if libc and libc.name == "glibc" and number(libc.version or "") >= (2, 41):
            for finding in stacks(linkage):
                message = f"It will not import on that machine: {finding.message}"
                yield replace(finding, kind="machine-stack", severity="error", message=message)
        for finding in misaligned(linkage, machine.page_size):
            message = f"It will not import on that machine: {finding.message}"
            yield replace(finding, kind="machine-page-size", message=message)


def _refusal(kind: str, reason: str, found: str, allowed: str, remedy: str) -> Finding:
    message = f"pip will refuse it on that machine: {reason}."
    return Finding(f"machine-{kind}", "error", message, found, allowed, remedy)


def _python(wheel: Wheel, machine: Probe | Preset) -> Iterator[Finding]:
    if not (python := machine.python):
        return
    patched = python.version + ".99" * (python.version.count(".") == 1)
    version = number(python.version)[:2]
    short = {"cpython": "cp", "pypy": "pp"}.get(python.implementation, python.implementation)
    has_stable_abi = short == "cp" and "t" not in python.abi
    abis = {python.abi, "none", *(["abi3"] if has_stable_abi else [])}
    remedy = (
        f"Get or build the wheel for Python {dotted(version)}, or install another Python there."
    )
    if not any(
        tag.interpreter.startswith(("py", short)) and version in pythons_of(tag) and tag.abi in abis
        for tag in wheel.tags
    ):
        tags = some({f"{tag.interpreter}-{tag.abi}" for tag in wheel.tags})
        own = f"{short}{version[0]}{version[1]}-{python.abi}"
        reason = f"the wheel is for {tags}, and its Python is {python.version}"
        yield _refusal("python", reason, tags, own, remedy)
    elif not SpecifierSet(wheel.requires_python or "").contains(patched):
        required = f"Python {wheel.requires_python}"
        reason = f"the wheel requires {required}, and it has {python.version}"
        yield _refusal("python", reason, required, f"Python {python.version}", remedy)


def _platform(wheel: Wheel, machine: Probe | Preset) -> Iterator[Finding]:
    tags = {tag.platform: Platform.parse(tag.platform) for tag in wheel.tags}
    same_arch = {tag: p for tag, p in tags.items() if p and p.arch == machine.arch}
    if not same_arch:
        wanted = some({platform.arch if platform else tag for tag, platform in tags.items()})
        reason = f"the wheel is for {wanted}, and the machine's programs are {machine.arch}"
        remedy = f"Get or build the wheel for {machine.arch}."
        if wanted == machine.kernel_arch:
            reason += f", though its kernel is {wanted}"
            remedy += " Or install a 64-bit system there."
        yield _refusal("architecture", reason, wanted, machine.arch, remedy)
    elif not machine.libc:
        return
    elif not (usable := [tag for tag, p in same_arch.items() if _admits(machine.libc, p)]):
        oldest = min(same_arch.values())
        wanted = f"{LIBC[oldest.family]} {dotted(oldest.libc)}"
        own = f"{machine.libc.name} {machine.libc.version or ''}".strip()
        reason = f"the tag asks for {wanted}, and it has {own}"
        yield _refusal("libc", reason, wanted, own, f"Build for {own}, or change the system there.")
    else:
        yield from _pip(usable, machine)


def _admits(libc: Libc, platform: Platform) -> bool:
    if platform.family == "linux":
        return True
    version = number(libc.version or "")
    return libc.name == LIBC[platform.family] and (not version or version >= platform.libc)


def _pip(tags: list[str], machine: Probe | Preset) -> Iterator[Finding]:
    def first_pip(tag: str) -> Number:
        return next((pip for start, pip in _FIRST_PIP.items() if tag.startswith(start)), ())

    needed = min(map(first_pip, tags))
    installed = re.match(r"\d+\.\d+", machine.pip or "")
    if installed and number(installed[0]) < needed:
        yield _refusal(
            "pip",
            f"its pip is too old to know the tag {min(tags, key=first_pip)}",
            f"a need for pip {dotted(needed)}",
            f"pip {machine.pip}",
            "Run `python3 -m pip install --upgrade pip` there, in a virtual environment.",
        )


def _other_libc(linkage: Linkage, machine: Probe | Preset) -> Iterator[Finding]:
    """A plain linux tag names no C library, so pip does not notice."""
    libc, needed = machine.libc, LIBC[linkage.family]
    if not libc or libc.name in (needed, "unknown") or not linkage.links_libc:
        return
    if not linkage.claims or any(_admits(libc, claim) for claim in linkage.claims):
        yield Finding(
            "machine-c-library",
            "error",
            f"It will not import on that machine: it needs {needed}, and there is {libc.name}.",
            needed,
            libc.name,
            f"Get or build a wheel for {libc.name}, or use a system or container with {needed}.",
        )


def _system_libraries(linkage: Linkage, machine: Probe | Preset) -> Iterator[Finding]:
    offered = dict(machine.libstdcxx or {})
    if machine.libc and machine.libc.name == "glibc" and machine.libc.version:
        offered["GLIBC"] = machine.libc.version
    for family, newest in sorted(offered.items()):
        too_new = {need for need in linkage.needs(family) if need[0] > number(newest)}
        if too_new:
            library = "glibc" if family == "GLIBC" else "libstdc++"
            members = sorted({name for _, name in too_new})
            yield Finding(
                "machine-symbol-version",
                "error",
                f"It will not import on that machine, whose {library} is too old for "
                f"{some(members)}.",
                f"{family} {dotted(max(too_new)[0])}",
                f"{family} {newest}",
                "Build against an older sysroot, or upgrade the system there."
                if family == "GLIBC"
                else "Link libstdc++ statically, or put a newer one on LD_LIBRARY_PATH there.",
                tuple(members),
            )
    if machine.libstdcxx is None and (users := linkage.external.get("libstdc++.so.6")):
        yield Finding(
            "machine-library",
            "error",
            "It will not import on that machine, which has no libstdc++.",
            "a need for libstdc++.so.6",
            "no such need",
            "Install it there: the package is libstdc++6 on Debian, and libstdc++ elsewhere.",
            tuple(sorted(users)),
        )


def _variant(wheel: Wheel, machine: Probe | Preset) -> Iterator[Finding]:
    """The local version of a tuned wheel names its CPU."""
    has = cpus.spelt(machine.cpu.features)
    for cpu in cpus.named(cpus.variant(wheel.version), [machine.arch]) if has else ():
        if lacking := set(cpu.features) - set(has):
            yield Finding(
                "machine-cpu",
                "error",
                f"It will not run on that machine, whose CPU lacks {some(lacking, 10)}.",
                f"a build for {cpu.name}",
                f"what the {machine.cpu.model} has",
                "Use the portable wheel, or build with that machine's --board or --cpu.",
            )


def _cpu(wheel: Wheel, linkage: Linkage, machine: Probe | Preset) -> Iterator[Finding]:
    if machine.arch != "x86_64" or not machine.cpu.features:
        return
    level = max(max(elf.x86_level, elf.stated_level) for elf in linkage.binaries.values())
    needed = {name for each, names in _X86_LEVELS.items() if each <= level for name in names}
    if lacking := needed - {*machine.cpu.features, *["pni"] * ("sse3" in machine.cpu.features)}:
        yield Finding(
            "machine-cpu",
            "error",
            f"It will not import on that machine, whose CPU lacks {some(lacking, 10)}.",
            f"x86-64-v{level}",
            f"what the {machine.cpu.model} has",
            "Build for an older CPU.",
        )
    elif (
        is_tensorflow(wheel)
        and not cpus.named(cpus.variant(wheel.version), [machine.arch])
        and wheel.version.release >= (1, 6)
        and "avx" not in machine.cpu.features
    ):
        yield Finding(
            "machine-cpu",
            "warning",
            "That machine has no AVX, without which Google's builds of TensorFlow 1.6 and later "
            'die of "Illegal instruction". Whether this one does, only running it shows.',
            "no record of the instructions that it uses",
            f"what the {machine.cpu.model} has",
            "Run `tfwheels test` on it, or build without AVX.",
        )
