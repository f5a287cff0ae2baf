"""Reads what the dynamic loader would from an ELF file.

pyelftools makes an object of every symbol and hash bucket, which for TensorFlow is most of
auditwheel's minute. This reads only the tables that matter, and bounds every read and loop.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

MAGIC = b"\x7fELF"

_ARCHES = {  # By e_machine, bits and byte order.
    (3, 32, "<"): "i686",
    (21, 64, "<"): "ppc64le",
    (21, 64, ">"): "ppc64",
    (22, 64, ">"): "s390x",
    (40, 32, "<"): "armv7l",
    (62, 64, "<"): "x86_64",
    (183, 64, "<"): "aarch64",
    (243, 64, "<"): "riscv64",
    (258, 64, "<"): "loongarch64",
}
_ET_EXEC, _ET_DYN = 2, 3
_PT_LOAD, _PT_DYNAMIC, _PT_NOTE, _PT_GNU_STACK = 1, 2, 4, 0x6474E551
_PF_X = 1
_DT_NULL, _DT_NEEDED, _DT_STRTAB, _DT_STRSZ, _DT_RPATH, _DT_RUNPATH = 0, 1, 5, 10, 15, 29
_DT_VERNEED = 0x6FFFFFFE
_SHT_DYNSYM = 11
_STB_WEAK = 2
_EF_ARM_EABI_MASK, _EF_ARM_EABI_5, _EF_ARM_HARD_FLOAT = 0xFF000000, 0x05000000, 0x400
_GNU_PROPERTY_NOTE = struct.pack("<I", 5) + b"GNU\0"
_X86_ISA_NEEDED = struct.pack("<II", 0xC0008002, 4)
_CXX11 = re.compile(r"_Z(T[VTI])?NK?St7__cxx11")

_BLOCK = 2**18
_MAX_ENTRIES = 10_000  # Of needed libraries, and of symbol versions.
_MAX_NAME = 255
_MAX_SEARCH_PATH = 2**22


class BrokenElfError(Exception):
    pass


class Segment(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int
    align: int


@dataclass(frozen=True)
class Elf:
    arch: str  # As in wheel tags, or else a description.
    loads: tuple[Segment, ...]
    needed: tuple[str, ...] = ()
    versions: tuple[tuple[str, str], ...] = ()  # Such as ("libc.so.6", "GLIBC_2.17").
    search_path: tuple[str, ...] = ()
    is_runpath: bool = False  # The search path is a RUNPATH, not an RPATH.
    imports: frozenset[str] = frozenset()  # What it cannot do without; of C++, only std::__cxx11.
    is_extension: bool = False
    x86_level: int = 1  # As in x86-64-v3, if the linker was asked to record it.
    stated_level: int = 1  # The same, as the code itself checks it. The loader does not.
    executable_stack: bool = False

    @property
    def largest_page(self) -> int:
        """The largest page size under which glibc maps this file."""
        bits = 2**30
        for load in self.loads:
            bits |= load.align | (load.address - load.offset)
        return bits & -bits


def read_elf(file: IO[bytes], module: str) -> Elf | None:
    """None for a file that is never loaded, such as an object file.

    `module` is the name that Python would import it by.
    """
    return _Reader(file).read(module)


def is_cxx11_abi(symbol: str) -> bool:
    """Is it a member or table of a class in std::__cxx11, which libstdc++ has from GCC 5 on?"""
    return _CXX11.match(symbol) is not None


def contains(file: IO[bytes], needle: bytes, start: int, size: int) -> bool:
    for offset in range(start, start + size, _BLOCK):
        file.seek(offset)
        if needle in file.read(min(_BLOCK + len(needle), start + size - offset)):
            return True
    return False


class _Reader:
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.size = file.seek(0, 2)
        _, bits, order = struct.unpack("4sBB", self.bytes_at(0, 6, "header"))
        if bits not in (1, 2) or order not in (1, 2):
            raise BrokenElfError("its header is invalid")
        self.bits = 32 * bits
        self.order = "<" if order == 1 else ">"
        self.segments: list[Segment] = []
        self.strings = self.strings_size = 0

    def read(self, module: str) -> Elf | None:
        header = self.layout("16xHH8xIII4xH2xH2x", "16xHH12xQQI4xH2xH2x")
        kind, machine, segments_at, sections_at, flags, segments, sections = self.row(
            header, 0, "header"
        )
        if kind not in (_ET_EXEC, _ET_DYN):
            return None
        arch = self.arch(machine, flags)
        segment = self.layout("III4xI8xI", "I4xQQ8xQ8xQ")
        rows = self.rows(segment, segments_at, segments * segment.size, "program header table")
        self.segments = [Segment(*row) for row in rows]
        if not (loads := tuple(self.of_kind(_PT_LOAD))):
            raise BrokenElfError("it has no segment to load")
        for load in loads:
            self.require(load.offset, load.size, "code or data")
        if not (entries := list(self.dynamic_entries())):
            return Elf(arch, loads)

        tags = dict(entries)
        if _DT_STRTAB not in tags or _DT_STRSZ not in tags:
            raise BrokenElfError("it has no string table")
        self.strings, self.strings_size = self.offset_of(tags[_DT_STRTAB]), tags[_DT_STRSZ]
        self.require(self.strings, self.strings_size, "string table")
        path_at = tags.get(_DT_RUNPATH, tags.get(_DT_RPATH))
        search_path = "" if path_at is None else self.string(path_at, _MAX_SEARCH_PATH)
        inits = [f"{prefix}{module}\0".encode() for prefix in ("PyInit_", "\0init")]
        return Elf(
            arch,
            loads,
            needed=tuple(self.string(value) for tag, value in entries if tag == _DT_NEEDED),
            versions=tuple(self.versions(tags[_DT_VERNEED])) if _DT_VERNEED in tags else (),
            search_path=tuple(search_path.split(":")) if search_path else (),
            is_runpath=_DT_RUNPATH in tags,
            imports=frozenset(self.imports(sections_at, sections)),
            is_extension=any(
                contains(self.file, i, self.strings, self.strings_size) for i in inits
            ),
            x86_level=self.x86_level() if arch == "x86_64" else 1,
            executable_stack=self.executable_stack(arch, segments_at),
        )

    def arch(self, machine: int, flags: int) -> str:
        arch = _ARCHES.get((machine, self.bits, self.order), f"ELF machine {machine}")
        hard_float = _EF_ARM_EABI_5 | _EF_ARM_HARD_FLOAT
        if arch == "armv7l" and flags & (_EF_ARM_EABI_MASK | _EF_ARM_HARD_FLOAT) != hard_float:
            return "soft-float Arm"
        return arch

    def dynamic_entries(self) -> Iterator[tuple[int, int]]:
        for table in self.of_kind(_PT_DYNAMIC)[:1]:
            rows = self.rows(self.layout("II", "QQ"), table.offset, table.size, "dynamic table")
            for count, (tag, value) in enumerate(rows):
                if tag == _DT_NULL:
                    return
                if count > _MAX_ENTRIES:
                    raise BrokenElfError("its dynamic table does not end")
                yield tag, value

    def versions(self, address: int) -> Iterator[tuple[str, str]]:
        """A linked list of libraries, each with a linked list of versions."""
        library_row, version_row = self.layout("4xIII"), self.layout("8xII")
        library_at, step = self.offset_of(address), 0
        for _ in range(_MAX_ENTRIES):
            if not step:
                library, step, next_library = self.row(library_row, library_at, "version table")
                version_at = library_at
            version_at += step
            version, step = self.row(version_row, version_at, "version table")
            yield self.string(library), self.string(version)
            if not step:
                if not next_library:
                    return
                library_at += next_library
        raise BrokenElfError("its version table does not end")

    def imports(self, sections_at: int, sections: int) -> Iterator[str]:
        section = self.layout("4xI8xII16x", "4xI16xQQ24x")
        symbol = self.layout("I8xBxH", "IBxH16x")
        rows = self.rows(section, sections_at, sections * section.size, "section header table")
        tables = [(offset, size) for kind, offset, size in rows if kind == _SHT_DYNSYM]
        for offset, size in tables[:1]:
            for name_at, info, defined_in in self.rows(symbol, offset, size, "symbol table"):
                if not defined_in and name_at and info >> 4 != _STB_WEAK:
                    name = self.string(name_at)
                    if not name.startswith("_Z") or is_cxx11_abi(name):
                        yield name

    def executable_stack(self, arch: str, segments_at: int) -> bool:
        """On the older architectures, a file that does not say is taken to need one."""
        layout = self.layout("I20xI4x", "II48x")
        rows = self.rows(layout, segments_at, len(self.segments) * layout.size, "header")
        stated = [bool(flags & _PF_X) for kind, flags in rows if kind == _PT_GNU_STACK]
        return stated[-1] if stated else arch in ("armv7l", "i686", "x86_64")

    def x86_level(self) -> int:
        for segment in self.of_kind(_PT_NOTE)[:8]:
            notes = self.bytes_at(segment.offset, min(segment.size, _BLOCK), "note")
            properties = notes.partition(_GNU_PROPERTY_NOTE)[2]
            if levels := properties.partition(_X86_ISA_NEEDED)[2][:1]:
                return max(1, (levels[0] & 0xF).bit_length())
        return 1

    def of_kind(self, kind: int) -> list[Segment]:
        return [segment for segment in self.segments if segment.kind == kind]

    def offset_of(self, address: int) -> int:
        for load in self.of_kind(_PT_LOAD):
            if 0 <= address - load.address < load.size:
                return load.offset + address - load.address
        raise BrokenElfError("its dynamic table points outside its segments")

    def string(self, index: int, limit: int = _MAX_NAME) -> str:
        """Cut short at `limit`."""
        if index >= self.strings_size:
            raise BrokenElfError("a name lies outside its string table")
        data = self.bytes_at(self.strings + index, min(limit, self.strings_size - index), "name")
        return data.partition(b"\0")[0].decode(errors="replace")

    def layout(self, narrow: str, wide: str = "") -> struct.Struct:
        return struct.Struct(self.order + (wide if wide and self.bits == 64 else narrow))

    def row(self, layout: struct.Struct, offset: int, what: str) -> tuple[int, ...]:
        return layout.unpack(self.bytes_at(offset, layout.size, what))

    def rows(
        self, layout: struct.Struct, offset: int, size: int, what: str
    ) -> Iterator[tuple[int, ...]]:
        end = offset + size - size % layout.size
        block = _BLOCK - _BLOCK % layout.size
        for start in range(offset, end, block):
            yield from layout.iter_unpack(self.bytes_at(start, min(block, end - start), what))

    def bytes_at(self, offset: int, size: int, what: str) -> bytes:
        self.require(offset, size, what)
        self.file.seek(offset)
        return self.file.read(size)

    def require(self, offset: int, size: int, what: str) -> None:
        if offset + size > self.size:
            raise BrokenElfError(f"its {what} lies past the end of the file")
