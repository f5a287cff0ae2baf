"""Finds the compiler flags that let a wheel use more instructions than its version says."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

from tfwheels.target import Arch, Cpu, Target, cpus

CUSTOM = "custom"  # How the local version of such a wheel begins.

_FLAG = re.compile(r"(?<![\w./-])-(?:m[a-z0-9][\w.+=-]*|target-feature|target-cpu)")
_FOR_TOOLS = re.compile(r"--host_\w+[= ]\S+")  # Those never reach the wheel.
# Those that choose no instructions. Any other is taken to add some.
_NEUTRAL = re.compile(
    r"-m(?:no-.*|tune=.*|32|64|abi=.*|float-abi=.*|fpmath=.*|cmodel=.*|llvm|arm|thumb|fix-.*|t"
    r"|omit-.*|outline-atomics|branch-protection=.*|prefer-vector-width=.*|long.*|tls-.*|relax"
    r"|little-endian|hard-float|stackrealign|strict-align|fp16-format=.*|indirect-.*|retpoline)"
)
_LONGEST_NAME = 40


def beyond(target: Target, texts: Iterable[str]) -> tuple[str, ...]:
    """The machine flags in these texts that ask for more than the target's CPU has."""
    known = target.cpu or _baseline(target.arch)
    found = dict.fromkeys(_FLAG.findall(_FOR_TOOLS.sub("", " ".join(texts))))
    return tuple(flag for flag in found if not _is_within(flag, known, target.arch))


def custom_cpu(target: Target, flags: tuple[str, ...], here: str, features: list[str]) -> Cpu:
    """One that is named after the flags. It is tested on this machine, or on QEMU's fullest model.

    `features` are this machine's, which tell one meaning of "native" from another.
    """
    arch, base = target.arch, target.cpu
    before = [base.name.removeprefix(f"{CUSTOM}-")] if base else []
    words = "-".join([*before, *(flag[1:] for flag in flags)]).lower()
    is_native = any(flag.endswith("=native") for flag in flags)
    if is_native or len(words) > _LONGEST_NAME:
        digest = sha256(" ".join([words, *sorted(features) * is_native]).encode()).hexdigest()
        words = f"{words[:_LONGEST_NAME]}-h{digest[:6]}"
    qemu = None if arch.name == here else _fullest(arch)
    name = f"{CUSTOM}-{re.sub(r'[^a-z0-9]+', '-', words)}"
    known = base or replace(_baseline(arch), flags=arch.baseline_flags, base="")
    return Cpu(name, arch.name, known.flags, known.features, qemu, base=known.listed)


def for_variant(variant: str, arch: Arch) -> Cpu | None:
    """The CPU that a wheel's local version names."""
    if variant.startswith(f"{CUSTOM}."):
        return Cpu(variant.replace(".", "-"), arch.name, (), (), _fullest(arch))
    return next(iter(cpus.named(variant, [arch.name])), None)


def is_known(name: str) -> bool:
    """Could a compiler take this for -march, -mcpu or -mtune? It serves to notice a slip."""
    from archspec.cpu import TARGETS

    names = {
        it.get("name", each.name)
        for each in TARGETS.values()
        for it in each.compilers.get("gcc", ())
    }
    others = (
        r"native|generic|intel|atom|\w+(lake|mont|bridge|rapids|well|forest)(-\w+)?|core\w*(-\w+)?"
        r"|(b[dt]|zn)ver\d|k8|amdfam10|x86-64(-v[234])?|power(pc64le|[89]|1[01])|rv64\w+|sifive-\w+"
        r"|arm11\w+(-s)?|armv(6\w*|7(ve|-a)?|[89](\.\d)?-a)|cortex-(a([5789]|1[257]|3[245]|5[357]|65|7[235678]|[357][12][05])(ae|c)?|x\d+)"
        r"|neoverse-([env][123]|512tvb)|carmel|grace|ampere1[ab]?|thunderx\w*|tsv110|apple-\w+"
    )
    return (core := name.partition("+")[0]) in names or bool(re.fullmatch(others, core))


def _baseline(arch: Arch) -> Cpu:
    """The first that is listed, except that portable x86_64 wheels assume a little more."""
    return (cpus.named("nehalem", [arch.name]) or cpus.cpus(arch.name))[0]


def _fullest(arch: Arch) -> str:
    return {"ppc64le": "power10", "riscv64": "rv64"}.get(arch.name, "max")


def _is_within(flag: str, known: Cpu, arch: Arch) -> bool:
    if _NEUTRAL.fullmatch(flag) or flag in (*known.flags, *arch.baseline_flags):
        return True
    option, _, value = flag.partition("=")
    if not value:
        return option[2:].replace(".", "_") in (*known.features, "sse")
    # On Arm, -mcpu assumes the crypto extension, which some boards with that core lack.
    if option == ("-mcpu" if arch.name == "ppc64le" else "-march"):
        with suppress(IndexError):
            return cpus.named(value, [arch.name])[0].runs_on(known.features)
    return False
