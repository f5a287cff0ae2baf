"""One pass over a wheel's members, in memory that does not grow with their size."""

import heapq
import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing.pool import ThreadPool
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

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


class _Member(NamedTuple):
    row: record.Row
    elf: Elf | None = None
    is_for_numpy_1: bool = False
    is_from_old_protoc: bool = False
    needs_new_protobuf: bool = False


def read_contents(wheel: Wheel) -> Contents:
    """Most of TensorFlow is in two libraries, which a second thread reads meanwhile."""
    sizes = {entry.filename: entry.file_size for entry in wheel.entries}
    largest = heapq.nlargest(2, wheel.names, key=sizes.__getitem__)
    with ThreadPool(1) as pool:
        ahead = {name: pool.apply_async(_read, (wheel, name)) for name in largest}
        read = {name: _read(wheel, name) for name in wheel.names if name not in ahead}
        members = {name: read.get(name) or ahead[name].get() for name in wheel.names}
    # With modules of both kinds, a cap on protobuf would break some, and so mend nothing.
    can_cap = not any(each.needs_new_protobuf for each in members.values())
    return Contents(
        {name: each.row for name, each in members.items()},
        {name: each.elf for name, each in members.items() if each.elf},
        [name for name, each in members.items() if each.is_for_numpy_1],
        [name for name, each in members.items() if each.is_from_old_protoc and can_cap],
    )


def _read(wheel: Wheel, name: str) -> _Member:
    rest = wheel.chunks(name)
    first = next(rest, b"")
    chunks = itertools.chain([first], rest)
    if first.startswith(MAGIC):
        # An ELF file's tables point back and forth, and a compressed stream cannot seek.
        with SpooledTemporaryFile(_IN_MEMORY) as file:
            try:
                return _binary(name, record.row_of(_copied(chunks, file)), file)
            except BrokenElfError as error:
                raise wheel.error(f"{name!r} is a broken ELF file: {error}") from error
    generated = first if name.endswith("_pb2.py") else b""
    return _Member(
        record.row_of(chunks),
        is_from_old_protoc=_OLD_PROTOC in generated and not _LATER_PROTOC.search(generated),
        needs_new_protobuf=b"import runtime_version" in generated,
    )


def _copied(chunks: Iterable[bytes], file: IO[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        file.write(chunk)
        yield chunk


def _binary(name: str, row: record.Row, file: IO[bytes]) -> _Member:
    if not (elf := read_elf(file, module=posixpath.basename(name).partition(".")[0])):
        return _Member(row)
    has = partial(contains, file, start=0, size=file.seek(0, 2))
    if name.startswith("numpy/_core/_multiarray_umath."):
        levels = [level for level in (2, 3, 4) if has(_NUMPY_BASELINE % level)]
        elf = replace(elf, stated_level=max(levels, default=1))
    is_for_numpy_1 = "PyImport_ImportModule" in elf.imports and has(_NUMPY_1) and not has(_NUMPY_2)
    return _Member(row, elf, is_for_numpy_1)
