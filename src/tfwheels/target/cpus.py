"""The CPUs that a wheel can be tuned for: their flags, features and QEMU models."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.target import names
from tfwheels.target.arches import ARCHES


@dataclass(frozen=True)
class Cpu:
    name: str
    arch: str
    flags: tuple[str, ...]
    features: tuple[str, ...]  # What the flags let a compiler assume, as Linux names them.
    qemu: str | None  # The value of -cpu, if QEMU can run all of them.
    since_qemu: str = "0"
    base: str | None = None  # For one that is named after flags: the listed CPU, or "" for none.

    @property
    def listed(self) -> str:
        """Its name as --cpu takes it."""
        return self.name if self.base is None else self.base

    @property
    def variant(self) -> str:
        """The local version of its wheels."""
        return re.sub(r"[^a-z0-9]+", ".", self.name)

    def runs_on(self, features: Collection[str]) -> bool:
        return all(feature in features for feature in self.features)


# Flags are spelt for manylinux2014's compiler, and suit every later GCC and Clang.
_GCC = "10.2"

# Those that have no AVX-512, which QEMU lacks.
_X86_MODELS = {
    "x86-64": "Opteron_G1",
    "x86-64-v2": "Nehalem",
    "x86-64-v3": "Nehalem,+abm,+avx,+avx2,+bmi1,+bmi2,+f16c,+fma,+movbe,+xsave",
    "core2": "Conroe",
    "nehalem": "Nehalem",
    "westmere": "Westmere",
    "sandybridge": "SandyBridge",
    "ivybridge": "IvyBridge",
    "haswell": "Haswell-noTSX",
    "broadwell": "Broadwell-noTSX",
    "skylake": "Skylake-Client-noTSX-IBRS",
    "zen": "EPYC",
    "zen2": "EPYC-Rome",
    "zen3": "EPYC-Milan",
}
_AVX512 = ("x86-64-v4", "skylake-avx512", "cascadelake", "icelake")

_ARMV6, _NO_NEON = ARCHES["armv6l"].baseline_flags, ARCHES["armv6l"].baseline_cpu
_ARMV7 = ARCHES["armv7l"].baseline_flags
_ARMV8 = "armv8-a+crc", ("asimd", "crc32")
# Linux 4.9, which JetPack 4 has, does not list the asimdrdm that is part of all ARMv8.2.
_FP16 = "armv8.2-a+fp16", (*_ARMV8[1], "asimdhp", "atomics", "fphp")
_ARMV8_2 = f"{_FP16[0]}+dotprod", (*_FP16[1], "asimddp", "asimdrdm")
_ARMV8_4 = (
    "armv8.4-a+fp16+bf16+i8mm+sve",
    (*_ARMV8_2[1], "asimdfhm", "bf16", "fcma", "i8mm", "ilrcpc", "jscvt", "lrcpc", "sve"),
)
_SVE2 = f"{_ARMV8_4[0]}2", (*_ARMV8_4[1], "sve2")

# Cores that GCC 10.2 does not know, and the nearest that it does.
_TUNED_AS = {
    "carmel": "generic",
    "cortex-a78": "cortex-a77",
    "neoverse-v1": "cortex-a77",
    "neoverse-v2": "cortex-a77",
}


def _arm(name: str, level: tuple[str, tuple[str, ...]], qemu: str, since: str = "0") -> Cpu:
    """No -mcpu: it assumes the crypto extension in places, and clashes with XNNPACK's -march."""
    tune = () if name.startswith("armv") else (f"-mtune={_TUNED_AS.get(name, name)}",)
    return Cpu(name, "aarch64", (f"-march={level[0]}", *tune), level[1], qemu, since)


def _arm32(name: str, qemu: str) -> Cpu:
    """A 64-bit core that runs 32-bit programs is held to what a Cortex-A7 has."""
    flags = ("-march=armv7ve", "-mfpu=neon-vfpv4", f"-mtune={name}")
    return Cpu(name, "armv7l", flags, ("idiva", "neon", "vfpv4"), qemu)


def _power(name: str, *features: str, since: str = "0") -> Cpu:
    flags = (f"-mcpu={name}", f"-mtune={name}")
    return Cpu(name, "ppc64le", flags, ("altivec", "arch_2_07", "vsx", *features), name, since)


def flags_for_gcc(cpu: Cpu, major: str) -> tuple[str, ...]:
    """Some releases are built for x86_64 by a GCC that is older than the CPU's own flags."""
    is_older = cpu.arch == "x86_64" and Version(major).major < Version(_GCC).major
    return _x86_flags(cpu.listed, f"{major}.3") if is_older and cpu.listed else cpu.flags


def _x86_flags(name: str, gcc: str) -> tuple[str, ...]:
    """A CPU that this GCC does not know is compiled for as its nearest ancestor that it does."""
    from archspec.cpu import TARGETS, UnsupportedMicroarchitecture

    known = TARGETS[name.replace("-", "_")]
    for each in sorted([known, *known.ancestors], key=lambda each: -len(each.features)):
        with suppress(UnsupportedMicroarchitecture):
            return tuple(each.optimization_flags("gcc", gcc).split())
    return ()


def _x86() -> Iterator[Cpu]:
    from archspec.cpu import TARGETS

    for name in (*_X86_MODELS, *_AVX512):
        known, flags = TARGETS[name.replace("-", "_")], _x86_flags(name, _GCC)
        since = "7.2" if "avx" in known.features else "0"
        features = tuple(sorted(known.features))
        yield Cpu(name, "x86_64", flags, features, _X86_MODELS.get(name), since)


@cache
def cpus(arch: str) -> tuple[Cpu, ...]:
    if arch == "x86_64":
        return tuple(_x86())
    others = (
        _arm("armv8-a", ("armv8-a", ("asimd",)), "cortex-a53"),
        _arm("armv8.2-a", _ARMV8_2, "cortex-a76", "7.1"),
        _arm("cortex-a53", _ARMV8, "cortex-a53"),
        _arm("cortex-a55", _ARMV8_2, "cortex-a76", "7.1"),
        _arm("cortex-a57", _ARMV8, "cortex-a57"),
        _arm("cortex-a72", _ARMV8, "cortex-a72"),
        _arm("cortex-a76", _ARMV8_2, "cortex-a76", "7.1"),
        _arm("cortex-a78", _ARMV8_2, "cortex-a76", "7.1"),
        _arm("carmel", _FP16, "a64fx", "6.2"),  # QEMU's only ARMv8.2 core with no dot products.
        _arm("neoverse-n1", _ARMV8_2, "neoverse-n1", "7.1"),
        _arm("neoverse-v1", _ARMV8_4, "neoverse-v1", "8.1"),
        _arm("neoverse-v2", _SVE2, "neoverse-n2", "8.2"),
        Cpu("arm1176", "armv6l", (*_ARMV6, "-mtune=arm1176jzf-s"), ("vfp",), _NO_NEON),
        Cpu("armv7-a", "armv7l", _ARMV7, ("neon",), "cortex-a8"),
        Cpu("cortex-a8", "armv7l", (*_ARMV7, "-mtune=cortex-a8"), ("neon",), "cortex-a8"),
        *(_arm32(f"cortex-a{core}", "cortex-a7") for core in (7, 53, 72, 76)),
        _power("power8"),
        _power("power9", "arch_3_00"),
        _power("power10", "arch_3_00", "arch_3_1", "mma", since="7.1"),
        Cpu("rv64gc", "riscv64", ("-march=rv64gc",), (), "sifive-u54"),
    )
    return tuple(cpu for cpu in others if cpu.arch == arch)


def named(name: str, arches: Collection[str]) -> list[Cpu]:
    """Those that answer to the name, however it is punctuated. Some cores have two modes."""
    every = [cpu for arch in arches for cpu in cpus(arch)]
    plain = re.sub(r"znver1?", "zen", names.plain(name)).replace("a78ae", "a78")
    return [cpu for cpu in every if names.plain(cpu.name) == plain]


def variant(version: Version) -> str:
    """The part of a wheel's version that names a CPU: not the mark of the user's changes."""
    return re.sub(r"(^|\.)(local|patched)(\.\d+)?\.\w+$", "", version.local or "")


def unknown(name: str, arches: Collection[str]) -> Error:
    known = dict.fromkeys(cpu.name for arch in arches for cpu in cpus(arch))
    remedy = names.choices(name, [*known, "native"]) + " A file from `tfwheels probe` does too."
    return Error(f"tfwheels knows no CPU called {name}.", remedy)


def spelt(features: Collection[str]) -> list[str]:
    """A machine's features as ours are named: Linux calls SSE3 pni."""
    return [*features, *["sse3"] * ("pni" in features)]


def best(arch: str, features: Collection[str]) -> Cpu | None:
    """The CPU that assumes the most of a machine with these features; the first, among equals."""
    fitting = [cpu for cpu in cpus(arch) if cpu.runs_on(features)]
    return max(fitting, key=lambda cpu: len(cpu.features), default=None)
