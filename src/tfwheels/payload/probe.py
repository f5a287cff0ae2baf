#!/usr/bin/env python3
"""Describes this machine as JSON, for `tfwheels check --against`.

Needs only Python 3.6 or later. Run it with the Python that will use the wheel:

    python3 probe.py > machine.json
"""

import importlib.util
import json
import os
import platform
import re
import struct
import subprocess
import sys
import sysconfig
from typing import Dict, List, Optional

AT_HWCAP, AT_HWCAP2 = 16, 26

# The kernel's capability bits, lowest first. Unlike /proc/cpuinfo, they are listed on POWER,
# and true under QEMU.
ARM_FEATURES = {
    "aarch64": {
        AT_HWCAP: "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm "
        "jscvt fcma lrcpc dcpop sha3 sm3 sm4 asimddp sha512 sve asimdfhm dit uscat ilrcpc flagm "
        "ssbs sb paca pacg",
        AT_HWCAP2: "dcpodp sve2 sveaes svepmull svebitperm svesha3 svesm4 flagm2 frint svei8mm "
        "svef32mm svef64mm svebf16 i8mm bf16 dgh rng bti mte",
    },
    "armv7l": {
        AT_HWCAP: "swp half thumb 26bit fastmult fpa vfp edsp java iwmmxt crunch thumbee neon "
        "vfpv3 vfpv3d16 tls vfpv4 idiva idivt vfpd32 lpae evtstrm",
        AT_HWCAP2: "aes pmull sha1 sha2 crc32",
    },
}
POWER_FEATURES = {
    AT_HWCAP: {28: "altivec", 7: "vsx"},
    AT_HWCAP2: {31: "arch_2_07", 23: "arch_3_00", 18: "arch_3_1", 17: "mma"},
}


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def text(path: str) -> str:
    return read(path).decode("utf-8", "replace")


def find(pattern: str, document: str) -> str:
    match = re.search(pattern, document, re.MULTILINE)
    return match.group(1).strip() if match else ""


def userland_arch() -> str:
    """Many boards run 32-bit programs on a 64-bit kernel."""
    kernel = platform.machine()
    if struct.calcsize("P") == 8:
        return kernel
    return {"aarch64": "armv7l", "armv8l": "armv7l", "x86_64": "i686"}.get(kernel, kernel)


def mapped(pattern: str) -> str:
    """The path of a library that this process has loaded."""
    return find(r" (/.*/" + pattern + r"[^/\n]*)$", text("/proc/self/maps"))


def libc() -> Dict[str, Optional[str]]:
    try:
        version = find(r"glibc (\d+\.\d+)", os.confstr("CS_GNU_LIBC_VERSION") or "")
    except (OSError, ValueError):
        version = ""
    if version:
        return {"name": "glibc", "version": version}
    loader = mapped("ld-musl-")
    if not loader:
        return {"name": "unknown", "version": None}
    banner = subprocess.run([loader], stderr=subprocess.PIPE).stderr.decode("ascii", "replace")
    return {"name": "musl", "version": find(r"Version (\d+\.\d+)", banner) or None}


def libstdcxx() -> Optional[Dict[str, str]]:
    """The newest symbol versions in the copy that this Python would load."""
    try:
        import ctypes

        ctypes.CDLL("libstdc++.so.6")
    except ImportError:
        return {}  # Unknown, which is not the same as absent.
    except OSError:
        return None
    library = read(mapped(r"libstdc\+\+\.so"))
    newest = {}
    for family in ("CXXABI", "GLIBCXX"):
        labels = re.findall(family.encode() + rb"_(\d+(?:\.\d+)+)\0", library)
        if labels:
            newest[family] = max(labels, key=lambda v: [int(n) for n in v.split(b".")]).decode()
    return newest


def cpu_features(arch: str, cpuinfo: str) -> List[str]:
    bits = POWER_FEATURES if arch.startswith("ppc64") else {}
    if arch in ARM_FEATURES:
        bits = {key: dict(enumerate(names.split())) for key, names in ARM_FEATURES[arch].items()}
    vector = dict(struct.iter_unpack("LL", read("/proc/self/auxv")))
    if not (bits and vector):
        return sorted(find(r"^(?:flags|[Ff]eatures)\s*:(.*)", cpuinfo).split())
    return sorted(
        name for key in bits for bit, name in bits[key].items() if vector.get(key, 0) >> bit & 1
    )


def cpu(arch: str) -> Dict[str, object]:
    cpuinfo = text("/proc/cpuinfo")
    board = text("/proc/device-tree/model").strip("\0\n")
    return {
        "model": find(r"^(?:model name|cpu)\s*:(.*)", cpuinfo) or board or arch,
        "cores": len(os.sched_getaffinity(0)),
        "features": cpu_features(arch, cpuinfo),
    }


def python() -> Dict[str, str]:
    name = sys.implementation.name
    abi = "cp{0[0]}{0[1]}{1}".format(sys.version_info, sys.abiflags)
    if name != "cpython":
        abi = "_".join((sysconfig.get_config_var("SOABI") or "none").split("-")[:2])
    return {
        "implementation": name,
        "version": "{0[0]}.{0[1]}.{0[2]}".format(sys.version_info),
        "abi": abi,
    }


def pip() -> Optional[str]:
    """Read, not imported: old pips are slow to import, and some fail to."""
    spec = importlib.util.find_spec("pip")
    source = text(spec.origin) if spec and spec.origin else ""
    return find(r"""^__version__ = ["'](.+)["']""", source) or None


def meminfo(field: str) -> int:
    return 1024 * int(find("^" + field + r":\s*(\d+)", text("/proc/meminfo")) or 0)


def memory() -> int:
    paths = ["/sys/fs/cgroup/memory/memory.limit_in_bytes"]
    parts = find(r"^0::(.*)", text("/proc/self/cgroup")).split("/")
    for depth in range(len(parts)):
        paths.append("/sys/fs/cgroup" + "/".join(parts[: depth + 1]) + "/memory.max")
    limits = [text(path).strip() for path in paths]
    return min([meminfo("MemTotal")] + [int(limit) for limit in limits if limit.isdigit()])


def describe() -> Dict[str, object]:
    arch = userland_arch()
    return {
        "format": "tfwheels-machine",
        "format_version": 1,
        "arch": arch,
        "kernel_arch": platform.machine(),
        "system": find(r'^PRETTY_NAME="?([^"\n]*)', text("/etc/os-release")) or platform.system(),
        "libc": libc(),
        "libstdcxx": libstdcxx(),
        "page_size": os.sysconf("SC_PAGE_SIZE"),
        "cpu": cpu(arch),
        "python": python(),
        "pip": pip(),
        "memory": memory(),
        "swap": meminfo("SwapTotal"),
    }


if __name__ == "__main__":
    if platform.system() != "Linux":
        sys.exit("This describes Linux machines only. Run it where the wheel will be installed.")
    print(json.dumps(describe(), indent=2))
