"""One pass over a wheel's members, in memory that does not grow with their size."""

import itertools
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO

from tfwheels.wheel import record
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.elf import MAGIC, BrokenElfError, Elf, contains, read_elf

_IN_MEMORY = 2**24

# What NumPy's headers have an extension import. Those of NumPy 2 try both.
_NUMPY_1 = b"numpy.core._multiarray_umath\0"
_NUMPY_2 = b"numpy._core._multiarray_umath\0"
# protoc before 3.19 generates this call, which protobuf 4 refuses.
_OLD_PROTOC = b"_descriptor.FieldDescriptor("


@dataclass
class Contents:
    """Everything is keyed by, or lists, the names of members."""

    rows: dict[str, record.Row] = field(default_factory=dict)
    binaries: dict[str, Elf] = field(default_factory=dict)
    built_for_numpy_1: list[str] = field(default_factory=list)
    from_old_protoc: list[str] = field(default_factory=list)


def read_contents(wheel: Wheel) -> Contents:
    contents = Contents()
    for name in wheel.names:
        rest = wheel.chunks(name)
        first = next(rest, b"")
        chunks = itertools.chain([first], rest)
        if first.startswith(MAGIC):
            # An ELF file's tables point back and forth, and a compressed stream cannot seek.
            with SpooledTemporaryFile(_IN_MEMORY) as file:
                contents.rows[name] = record.row_of(_copied(chunks, file))
                try:
                    _add_binary(contents, name, file)
                except BrokenElfError as error:
                    raise wheel.error(f"{name!r} is a broken ELF file: {error}") from error
        else:
            contents.rows[name] = record.row_of(chunks)
            if name.endswith("_pb2.py") and _OLD_PROTOC in first:
                contents.from_old_protoc.append(name)
    return contents


def _copied(chunks: Iterable[bytes], file: IO[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        file.write(chunk)
        yield chunk


def _add_binary(contents: Contents, name: str, file: IO[bytes]) -> None:
    if not (elf := read_elf(file, module=posixpath.basename(name).partition(".")[0])):
        return
    contents.binaries[name] = elf
    if "PyImport_ImportModule" in elf.imports:
        size = file.seek(0, 2)
        if contains(file, _NUMPY_1, 0, size) and not contains(file, _NUMPY_2, 0, size):
            contents.built_for_numpy_1.append(name)
