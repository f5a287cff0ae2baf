"""Wheels and ELF files for tests. Only `with_requirements` uses the code under test."""

import base64
import csv
import hashlib
import io
import struct
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import platformdirs

from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.headers import replace as replace_header
from tfwheels.wheel.record import read as read_record
from tfwheels.wheel.writer import WheelWriter

MACHINES = {  # e_machine, bits, byte order, e_flags.
    "aarch64": (183, 64, "<", 0),
    "armv7l": (40, 32, "<", 0x05000400),
    "armel": (40, 32, "<", 0x05000200),
    "i686": (3, 32, "<", 0),
    "loongarch64": (258, 64, "<", 0),
    "ppc64": (21, 64, ">", 0),
    "ppc64le": (21, 64, "<", 0),
    "riscv64": (243, 64, "<", 0),
    "s390x": (22, 64, ">", 0),
    "x86_64": (62, 64, "<", 0),
}

RELEASED = {  # File name and SHA-256, by a short name.
    "tflite-2.12-aarch64": (
        "tflite_runtime-2.12.0-cp39-cp39-manylinux2014_aarch64.whl",
        "91353bf0e4480adb27b8f68b0898fe40040649f10311992abee351055ba8d98f",
    ),
    "tflite-2.14-armv7l": (
        "tflite_runtime-2.14.0-cp311-cp311-manylinux_2_34_armv7l.whl",
        "c4e66a74165b18089c86788400af19fa551768ac782d231a9beae2f6434f7949",
    ),
    "numpy-1.19.1": (
        "numpy-1.19.1-cp38-cp38-manylinux2014_aarch64.whl",
        "7ed448ff4eaffeb01094959b19cbaf998ecdee9ef9932381420d514e446601cd",
    ),
    "numpy-1.19.5": (
        "numpy-1.19.5-cp38-cp38-manylinux2014_aarch64.whl",
        "99abf4f353c3d1a0c7a5f27699482c987cf663b1eac20db59b8c7b061eabd7fc",
    ),
    "stub-2.10.1": (
        "tensorflow-2.10.1-cp39-cp39-manylinux_2_17_aarch64.manylinux2014_aarch64.whl",
        "6d07439c32b579b4c0251b494002e85954b37447286f2e65554f3ad940e496ff",
    ),
    "aarch64-2.7.4": (
        "tensorflow_aarch64-2.7.4-cp39-cp39-manylinux_2_17_aarch64.manylinux2014_aarch64.whl",
        "10329d7a363b22a95ae1dae8bbd764601d532379827ddb78c09217e92f3567e0",
    ),
    "cpu-2.6.5": (
        "tensorflow_cpu-2.6.5-cp39-cp39-manylinux2010_x86_64.whl",
        "3255a72cb4a3774c4dd05f53a6eff2ad8c8c7c2652cbda6aa724a5538c730d3d",
    ),
    "tensorflow-1.5.1": (
        "tensorflow-1.5.1-cp36-cp36m-manylinux1_x86_64.whl",
        "24e5b3c9114be12685cd5c95a364196544b4b2a68fbd3be6e4b537988218eeba",
    ),
    "tensorflow-1.15.5": (
        "tensorflow-1.15.5-cp37-cp37m-manylinux2010_x86_64.whl",
        "29831dda98d668067de75403b2fca0d06a2f026ef6f217fa2ca873c20b4ee4d3",
    ),
    "addons": (
        "tensorflow_addons-0.14.0-cp39-cp39-manylinux_2_12_x86_64.manylinux2010_x86_64.whl",
        "a4f9bde8854b8f4bd2d74e00e6e8d7233a85372d9d1d2aad1d839e232f3d257d",
    ),
    "tflite-2.14-aarch64": (
        "tflite_runtime-2.14.0-cp311-cp311-manylinux_2_34_aarch64.whl",
        "ce9fa5d770a9725c746dcbf6f59f3178233b3759f09982e8b2db8d2234c333b0",
    ),
    "grpcio-1.56.0": (
        "grpcio-1.56.0-cp39-cp39-manylinux_2_17_aarch64.whl",
        "76b6e6e1ee9bda32e6e933efd61c512e9a9f377d7c580977f090d1a9c78cca44",
    ),
    "grpcio-armv7l": (
        "grpcio-1.62.1-cp311-cp311-linux_armv7l.whl",
        "833379943d1728a005e44103f17ecd73d058d37d95783eb8f0b28ddc1f54d7b2",
    ),
    "io-0.29.0": (
        "tensorflow_io-0.29.0-cp39-cp39-manylinux_2_12_x86_64.manylinux2010_x86_64.whl",
        "1a9af0359f871741863b0eb8ac47472e13da4f710cadc20c6206e199b7efe887",
    ),
    "cffi-ppc64le": (
        "cffi-1.17.1-cp312-cp312-manylinux_2_17_ppc64le.manylinux2014_ppc64le.whl",
        "d63afe322132c194cf832bfec0dc69a99fb9bb6bbd550f161a49e9e855cc78ff",
    ),
    "cffi-s390x": (
        "cffi-1.17.1-cp312-cp312-manylinux_2_17_s390x.manylinux2014_s390x.whl",
        "f79fc4fc25f1c8698ff97788206bb3c2598949bfe0fef03d299eb1b5356ada99",
    ),
    "cffi-i686": (
        "cffi-1.17.1-cp312-cp312-manylinux_2_12_i686.manylinux2010_i686"
        ".manylinux_2_17_i686.manylinux2014_i686.whl",
        "1257bdabf294dceb59f5e70c64a3e2f462c30c7ad68092d01bbbfb1c16b1ba36",
    ),
    "markupsafe-riscv64": (
        "markupsafe-3.0.3-cp312-cp312-manylinux_2_31_riscv64.manylinux_2_39_riscv64.whl",
        "94c6f0bb423f739146aec64595853541634bde58b2135f27f61c1ffd1cd4d16a",
    ),
    "litert-2.1.5": (
        "ai_edge_litert-2.1.5-cp311-cp311-manylinux_2_27_x86_64.whl",
        "7c54e45589831fbaeec1481df530e336d0112002a6193bc28f7aafa5f4898a3a",
    ),
    "ctranslate2-4.5.0": (
        "ctranslate2-4.5.0-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
        "89db5b18dfc7f7bf84cafaf7cc36e885aafcaeac936977eefd3e4768fd7b2879",
    ),
    "numpy-2.4.1": (
        "numpy-2.4.1-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl",
        "538bf4ec353709c765ff75ae616c34d3c3dca1a68312727e8f2676ea644f8509",
    ),
    "markupsafe-musl": (
        "MarkupSafe-3.0.2-cp312-cp312-musllinux_1_2_aarch64.whl",
        "2181e67807fc2fa785d0592dc2d6206c019b9502410671cc905d132a92866557",
    ),
}


def released(key):
    """A wheel from the package index, fetched once into the user's cache."""
    file_name, sha256 = RELEASED[key]
    path = platformdirs.user_cache_path("tfwheels-tests", ensure_exists=True) / file_name
    if not path.exists():
        name, version, python, abi, platforms = path.stem.split("-")
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            pip(
                *("download", "--no-deps", "--only-binary=:all:", f"--dest={folder}"),
                *(f"--python-version={python[2:]}", f"--abi={abi}"),
                *(f"--platform={platforms.split('.')[0]}", f"{name}=={version}"),
            )
            Path(folder, file_name).replace(path)
    with path.open("rb") as file:
        assert hashlib.file_digest(file, "sha256").hexdigest() == sha256, f"Delete {path}."
    return path


def pip(*arguments):
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def pip_install(wheel, target):
    """Install a wheel with pip, whichever Python and platform it is for."""
    *_, python, abi, platforms = wheel.stem.split("-")
    pip(
        *("install", "--no-deps", "--no-index", "--no-compile", f"--target={target}"),
        *(f"--python-version={python[2:]}", f"--abi={abi}"),
        *(f"--platform={platforms.split('.')[0]}", wheel),
    )
    return target


def make_wheel(
    folder,
    files=None,
    *,
    name="demo",
    version="1.0",
    tag="cp39-cp39-manylinux2014_aarch64",
    headers=(),
    modes=None,
    tamper=None,
):
    """A sound wheel. `tamper` then replaces members behind RECORD's back, or with None drops them.

    In the names of members, "{stem}" stands for NAME-VERSION.
    """
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers]
    about = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n\n"
    members = {
        "{stem}.dist-info/METADATA": "\n".join([*metadata, "", "Name: in the body", ""]).encode(),
        "{stem}.dist-info/WHEEL": about.encode(),
        **({"demo/__init__.py": b""} if files is None else files),
    }
    record = io.StringIO()
    csv.writer(record).writerows(
        [(path.replace("{stem}", stem), _hash(data), len(data)) for path, data in members.items()]
        + [(f"{stem}.dist-info/RECORD", "", "")]
    )
    members |= {"{stem}.dist-info/RECORD": record.getvalue().encode()} | (tamper or {})
    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, data in members.items():
            if data is not None:
                entry = zipfile.ZipInfo(path.replace("{stem}", stem), (2020, 2, 2, 2, 2, 2))
                entry.external_attr = (modes or {}).get(path, 0o100644) << 16
                # Level 1 is not the default, so that compressing again would show.
                archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return wheel


def make_tensorflow(folder, files=None, **options):
    options = {"name": "tensorflow", "version": "2.6.5"} | options
    return make_wheel(folder, {"tensorflow/__init__.py": b"", **(files or {})}, **options)


def with_requirements(path, folder, requires):
    """A copy of the wheel, with `requires` in place of its Requires-Dist lines."""
    with Wheel(path) as wheel:
        writer = WheelWriter.of(wheel, read_record(wheel))
        metadata = replace_header(wheel.metadata_bytes, "Requires-Dist", requires)
        writer.put(f"{wheel.dist_info}/METADATA", metadata)
        return writer.save(folder / path.name)


def append(wheel, member, data=b"", **options):
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr(member, data, **options)
    return wheel


def verified_members(wheel):
    """Content and mode by name, after holding every file against RECORD."""
    with zipfile.ZipFile(wheel) as archive:
        members = {
            entry.filename: (archive.read(entry), entry.external_attr >> 16)
            for entry in archive.infolist()
            if not entry.is_dir()
        }
    [record] = [name for name in members if name.endswith(".dist-info/RECORD")]
    rows = list(csv.reader(io.StringIO(members.pop(record)[0].decode(), newline="")))
    expected = [[name, _hash(data), str(len(data))] for name, (data, _) in members.items()]
    assert sorted(rows) == sorted([*expected, [record, "", ""]])
    return members


def _hash(data):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def compile_library(path, source, *flags):
    """A real shared library for this machine."""
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, "-xc", "-"]
    command += ["-xnone", "-Wl,--no-as-needed", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def make_elf(
    arch="aarch64",
    *,
    needed=("libc.so.6",),
    versions=(),
    rpath=None,
    imports=(),
    module=None,
    align=65536,
    address=0,
    data=b"",
):
    """The tables of a shared library, with no code. `versions` are (library, label) pairs."""
    machine, bits, order, flags = MACHINES[arch]
    word = "Q" if bits == 64 else "I"
    strings = bytearray(b"\0")

    def pack(layout, *values):
        return struct.pack(order + layout.replace("W", word), *values)

    def string(text):
        strings.extend(text.encode() + b"\0")
        return len(strings) - len(text.encode()) - 1

    def symbol(name, section):
        if bits == 64:
            return pack("IBxH16x", name, 0x12, section)
        return pack("I8xBxH", name, 0x12, section)

    def segment(kind, offset, size, alignment):
        fields = (offset, address + offset, 0, size, size)
        if bits == 64:
            return pack("II6Q", kind, 4, *fields, alignment)
        return pack("8I", kind, *fields, 4, alignment)

    symbols = symbol(0, 0) + b"".join(symbol(string(name), 0) for name in imports)
    symbols += symbol(string(f"PyInit_{module}"), 1) if module else b""
    needs = b"".join(
        pack("HHIII", 1, 1, string(library), 16, 32 * (index < len(versions)))
        + pack("8xII", string(label), 0)
        for index, (library, label) in enumerate(versions, 1)
    )
    entries = [(1, string(library)) for library in dict.fromkeys([*needed, *dict(versions)])]
    entries += [(15, string(rpath))] if rpath else []

    start = 256  # After the file's header and the program headers.
    needs_at, strings_at = start + len(symbols), start + len(symbols + needs)
    entries += [(5, address + strings_at), (10, len(strings))]
    entries += [(0x6FFFFFFE, address + needs_at)] if versions else []
    dynamic = b"".join(pack("WW", *entry) for entry in [*entries, (0, 0)])
    body = symbols + needs + strings + data
    dynamic_at, end = start + len(body), start + len(body + dynamic)
    segments = segment(1, 0, end, align) + segment(2, dynamic_at, len(dynamic), 8)
    segments += segment(0x6474E551, 0, 0, 16)  # A stack that is not executable.
    section = pack("II4WII2W", 0, 11, 0, 0, start, len(symbols), 0, 0, 0, 0)
    size = 64 if bits == 64 else 52
    header = b"\x7fELF" + pack("3B9x", bits // 32, 1 if order == "<" else 2, 1)
    header += pack("HHI3WI", 3, machine, 1, 0, size, end, flags)
    header += pack("6H", size, len(segments) // 3, 3, len(section), 1, 0)
    return (header + segments).ljust(start, b"\0") + body + dynamic + section
