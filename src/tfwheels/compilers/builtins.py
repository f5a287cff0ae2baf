"""Zig's compiler runtime has its own memcpy, expf and so on, for programs with no C library.

A linker prefers them to glibc's, which are tuned for each CPU and many times faster.
"""

import io
from collections.abc import Iterable
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


def remove_duplicates_of(libraries: Iterable[Path], archive: Path) -> None:
    """In the archive's one object, turn whatever the libraries define into a reference."""
    theirs = {
        symbol.name
        for library in libraries
        for symbol in _table(ELFFile(io.BytesIO(library.read_bytes())), ".dynsym").iter_symbols()
        if symbol["st_shndx"] != "SHN_UNDEF"
    }
    data = bytearray(archive.read_bytes())
    elf = ELFFile(io.BytesIO(data[(start := data.index(b"\x7fELF")) :]))
    table = _table(elf, ".symtab")
    for index, symbol in enumerate(table.iter_symbols()):
        if symbol.name in theirs and symbol["st_info"]["bind"] != "STB_LOCAL":
            entry = symbol.entry
            entry.update({"st_shndx": "SHN_UNDEF", "st_value": 0, "st_size": 0})
            entry["st_other"].update({"visibility": "STV_DEFAULT", "local": 0})
            at = start + table["sh_offset"] + index * table["sh_entsize"]
            data[at : at + table["sh_entsize"]] = elf.structs.Elf_Sym.build(entry)
    archive.write_bytes(data)


def _table(elf: ELFFile, name: str) -> SymbolTableSection:
    table = elf.get_section_by_name(name)
    assert isinstance(table, SymbolTableSection)
    return table
