"""Lays out a libstdc++ that links for a system whose own is older, as manylinux's compilers do.

Whatever the old system's library has is linked dynamically, so that a process has one copy of it.
The newer rest, which includes all of the new C++ ABI, comes from the static library. As in
upstream's wheels, that copy's facets are in no locale, so std::regex throws where symbols are
hidden. TensorFlow does not use it.
"""

import io
import shutil
from collections.abc import Callable
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerDefSection, GNUVerSymSection
from elftools.elf.sections import SymbolTableSection

Allows = Callable[[str], bool]  # May a wheel need this symbol version, such as GLIBCXX_3.4.21?

_HIDDEN = 0x8000  # In a symbol's version, it says that no new link may use the symbol.

# The library may have been configured on a later glibc than the one that it now meets.
_OLD_GLIBC = """
#undef _GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT
#undef _GLIBCXX_USE_PTHREAD_MUTEX_CLOCKLOCK
#undef _GLIBCXX_USE_PTHREAD_RWLOCK_CLOCKLOCK
#define _GLIBCXX_HAVE_OBSOLETE_ISINF 1
#define _GLIBCXX_HAVE_OBSOLETE_ISNAN 1
"""
_SCRIPTS = {
    "libstdc++.so": "INPUT(libstdc++.so.6 libstdc++.a)\n",
    "libgcc_s.so": "GROUP(libgcc_s.so.1 libgcc.a)\n",
}


def lay_out(prefix: Path, triple: str, allows: Allows, out: Path) -> None:
    """`prefix` holds a GCC's libraries for `triple`, in the layout of a cross compiler."""
    (headers,) = prefix.glob(f"{triple}/include/c++/*")
    shutil.copytree(headers, out / "c++")
    shutil.copytree(headers / triple, out / "c++", dirs_exist_ok=True)
    with (out / "c++/bits/c++config.h").open("a") as config:
        config.write(_OLD_GLIBC)

    own = next(prefix.glob(f"lib/gcc*/{triple}/*/crtbeginS.o")).parent
    for folder in own.glob("include*"):
        shutil.copytree(folder, out / "gcc", dirs_exist_ok=True)
    (out / "extra").mkdir()
    (out / "extra/crypt.h").touch()  # Python.h includes it before 3.9, and uses nothing of it.

    (libraries := out / "lib").mkdir()
    for folder in (own, *prefix.glob(f"{triple}/lib*")):
        for pattern in ("crt[be]*.o", "libgcc*.a", "libstdc++*.a", "libatomic.a"):
            for path in folder.glob(pattern):
                shutil.copyfile(path, libraries / path.name)
    for name in ("libstdc++.so.6", "libgcc_s.so.1"):
        shared = [*prefix.glob(f"{triple}/lib*/{name}"), prefix / "lib" / name][0]
        (libraries / name).write_bytes(restricted(shared.read_bytes(), allows))
    for name, text in _SCRIPTS.items():
        (libraries / name).write_text(text)


def add_openmp(library: Path, *headers: Path, out: Path) -> None:
    """No system has this library, so it also gets a folder of its own, to be loaded from."""
    (out / "openmp").mkdir()
    shutil.copyfile(library, out / "openmp" / library.name)
    shutil.copyfile(library, out / "lib" / library.stem)
    for path in headers:
        shutil.copyfile(path, out / "extra" / path.name)


def restricted(library: bytes, allows: Allows) -> bytes:
    """A copy to link against, which offers only the allowed versions and needs nothing itself."""
    data, elf = bytearray(library), ELFFile(io.BytesIO(library))
    symbols, versions, definitions = map(
        elf.get_section_by_name, (".dynsym", ".gnu.version", ".gnu.version_d")
    )
    assert isinstance(symbols, SymbolTableSection)
    assert isinstance(versions, GNUVerSymSection) and isinstance(definitions, GNUVerDefSection)
    too_new = {
        version["vd_ndx"]
        for version, names in definitions.iter_versions()
        if not allows(next(names).name)
    }
    for index, symbol in enumerate(symbols.iter_symbols()):
        if symbol.name and symbol["st_shndx"] == "SHN_UNDEF":
            symbol.entry["st_info"]["bind"] = "STB_WEAK"
            at, entry = symbols["sh_offset"], elf.structs.Elf_Sym.build(symbol.entry)
        elif (version := versions.get_symbol(index)["ndx"]) in too_new:
            at, entry = versions["sh_offset"], (version | _HIDDEN).to_bytes(2, "little")
        else:
            continue
        data[at + index * len(entry) : at + (index + 1) * len(entry)] = entry
    return bytes(data)
