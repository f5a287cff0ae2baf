"""One pass over a wheel's members, in memory that does not grow with their size."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import IO

from tfwheels.wheel import record
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.elf import MAGIC, BrokenElfError, Elf, contains, read_elf

_IN_MEMORY = 2**24

# What NumPy's headers have an extension import. Those of NumPy 2 try both.
_NUMPY_1 = b"numpy.core._multiarray_umath\0"
_NUMPY_2 = b"numpy._core._multiarray_umath\0"
# NumPy's own module states the CPU that it was built for, which its ELF notes do not.
_NUMPY_BASELINE = b"baseline optimizations: \n(X86_V%d)"
# protoc before 3.19 generates this call, which protobuf 4 refuses. A later one generates it only in
# descriptor_pb2.py, for the runtime's own use, and then it imports a module that is new.
_OLD_PROTOC = b"_descriptor.FieldDescriptor("
_LATER_PROTOC = re.compile(rb"import builder as _builder|import runtime_version as ")


@dataclass
class Contents:
    """Everything is keyed by, or lists, the names of members."""

    rows: dict[str, record.Row] = field(default_factory=dict)
    binaries: dict[str, Elf] = field(default_factory=dict)
    built_for_numpy_1: list[str] = field(default_factory=list)
    from_old_protoc: list[str] = field(default_factory=list)


def read_contents(wheel: Wheel) -> Contents:
    contents, needs_new_protobuf = Contents(), False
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
            if (
                name.endswith("_pb2.py")
                and _OLD_PROTOC in first
                and not _LATER_PROTOC.search(first)
            ):
                contents.from_old_protoc.append(name)
            needs_new_protobuf |= name.endswith("_pb2.py") and b"import runtime_version" in first
    if needs_new_protobuf:  # A cap would break those modules, so it would mend nothing for certain.
        contents.from_old_protoc.clear()
    return contents


def _copied(chunks: Iterable[bytes], file: IO[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        file.write(chunk)
        yield chunk


def _add_binary(contents: Contents, name: str, file: IO[bytes]) -> None:
    if not (elf := read_elf(file, module=posixpath.basename(name).partition(".")[0])):
        return
    contents.binaries[name] = elf
    if name.startswith("numpy/_core/_multiarray_umath."):
        stated = [n for n in (2, 3, 4) if contains(file, _NUMPY_BASELINE % n, 0, file.seek(0, 2))]
        contents.binaries[name] = replace(elf, stated_level=max(stated, default=1))
    if "PyImport_ImportModule" in elf.imports:
        size = file.seek(0, 2)
        if contains(file, _NUMPY_1, 0, size) and not contains(file, _NUMPY_2, 0, size):
            contents.built_for_numpy_1.append(name)
