"""Opens a wheel, and refuses any that is damaged or unsafe to unpack."""

import os
import posixpath
import re
import stat
import struct
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self, cast

from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.files import human_size

try:
    from isal import isal_zlib as zlib  # It inflates several times faster.
except ImportError:  # It has wheels only for x86_64 and aarch64.
    import zlib  # type: ignore[no-redef]

_INFLATE_ERROR = cast(type[Exception], zlib.error)

MAX_MEMBERS = 500_000
MAX_UNPACKED = 50 * 10**9
MAX_READ = 100 * 10**6  # Of one member held in memory, such as RECORD.
CHUNK = 2**20

_GET_ANOTHER = "Download or build the wheel again."
_UNSAFE = "Do not install this wheel. Get it from a source that you trust."
_MAX_LINK = 4096
_ENCRYPTED, _UTF_8 = 0x1, 0x800
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_OUTSIDE = re.compile(r"^([A-Za-z]:)?[/\\]|(^|[/\\])\.\.([/\\]|$)")  # Absolute, or with "..".
_LIBRARY_SCHEME = re.compile(r"[^/\\]+\.data/(?:purelib|platlib)/")


def installed_path(member: str) -> str:
    """Where a member lands, seen from site-packages. Scripts and headers keep their names."""
    scheme = _LIBRARY_SCHEME.match(member)
    return member[scheme.end() :] if scheme else member


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    for chunk in chunks:
        while not inflater.eof and (piece := inflater.decompress(chunk, CHUNK)):
            yield piece
            chunk = inflater.unconsumed_tail


class Wheel:
    """A wheel that is open for reading. Whatever is wrong with it is raised as an Error.

    `name` (normalized) and `version` are from METADATA, and `tags` from the file's name.
    For a working copy, `shown_as` is the path that errors give.
    """

    def __init__(self, path: Path, *, shown_as: Path | None = None) -> None:
        self.path = path
        self._shown_as = shown_as or path
        with ExitStack() as stack:
            try:
                self._file = stack.enter_context(path.open("rb"))
            except OSError as error:
                raise self.error(f"{error.strerror}", "Give the path of a .whl file.") from error
            with self._reading("it is truncated, or not a zip archive"):
                self._zip = zipfile.ZipFile(self._file)
            self._read_file_name()
            self._check_limits()
            self._check_members()
            self.names = tuple(info.filename for info in self.entries if not info.is_dir())
            self.dist_info = self._find_dist_info()
            self.metadata_bytes = self.read(f"{self.dist_info}/METADATA")
            self._read_metadata()
            self._entry(f"{self.dist_info}/WHEEL")
            stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def entries(self) -> list[zipfile.ZipInfo]:
        """The archive's table of contents, folders included."""
        return self._zip.infolist()

    def error(self, cause: str, remedy: str = _GET_ANOTHER) -> Error:
        return Error(f"{self._shown_as}: {cause}.", remedy)

    def read(self, member: str) -> bytes:
        if self._entry(member).file_size > MAX_READ:
            raise self.error(f"{member!r} is past the limit of {human_size(MAX_READ)}", _UNSAFE)
        return b"".join(self.chunks(member))

    def chunks(self, member: str) -> Iterator[bytes]:
        """A member of any size, piece by piece."""
        entry, size, crc = self._entry(member), 0, 0
        stored = self.compressed_chunks(entry)
        with self._reading(f"{member!r} is damaged"):
            for chunk in _inflated(stored) if entry.compress_type else stored:
                if (size := size + len(chunk)) > entry.file_size:
                    break
                crc = zlib.crc32(chunk, crc)
                yield chunk
            if (size, crc) != (entry.file_size, entry.CRC):
                raise zipfile.BadZipFile

    def compressed_chunks(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        """A member as it is stored, for copying into another archive."""
        descriptor = self._file.fileno()
        with self._reading(f"{entry.filename!r} is damaged"):
            name = entry.orig_filename.encode("utf-8" if entry.flag_bits & _UTF_8 else "cp437")
            header = os.pread(descriptor, _LOCAL_HEADER.size + len(name), entry.header_offset)
            magic, named, extras = _LOCAL_HEADER.unpack_from(header)
            if (magic, named, header[_LOCAL_HEADER.size :]) != (b"PK\3\4", len(name), name):
                raise zipfile.BadZipFile
            start = entry.header_offset + len(header) + extras
            for at in range(start, end := start + entry.compress_size, CHUNK):
                if len(chunk := os.pread(descriptor, size := min(CHUNK, end - at), at)) < size:
                    raise EOFError
                yield chunk

    def _entry(self, member: str) -> zipfile.ZipInfo:
        try:
            return self._zip.getinfo(member)
        except KeyError:
            raise self.error(f"{member!r} is missing") from None

    @contextmanager
    def _reading(self, cause: str) -> Iterator[None]:
        try:
            yield
        except (
            zipfile.BadZipFile,
            _INFLATE_ERROR,
            struct.error,
            EOFError,
            NotImplementedError,
            OSError,
            OverflowError,
            ValueError,
        ) as error:
            raise self.error(cause) from error

    def _read_file_name(self) -> None:
        try:
            *_, self.tags = parse_wheel_filename(self.path.name)
        except ValueError as error:
            raise self.error(
                "pip refuses a file that is not named NAME-VERSION-PYTHON-ABI-PLATFORM.whl",
                "Give it back its name. A variant belongs in a local version, such as 2.6.5+avx2.",
            ) from error

    def _check_limits(self) -> None:
        if (count := len(self.entries)) > MAX_MEMBERS:
            raise self.error(f"its {count} members are past the limit of {MAX_MEMBERS}", _UNSAFE)
        if (size := sum(entry.file_size for entry in self.entries)) > MAX_UNPACKED:
            limit = human_size(MAX_UNPACKED)
            raise self.error(
                f"it unpacks to {human_size(size)}, past the limit of {limit}", _UNSAFE
            )
        if sum(entry.compress_size for entry in self.entries) > self.path.stat().st_size:
            raise self.error("its members overlap, or reach past its end")

    def _check_members(self) -> None:
        seen = set()
        for entry in self.entries:
            name = entry.orig_filename
            if not name or "\0" in name:
                raise self.error(f"{name!r} is not a file name", _UNSAFE)
            if _OUTSIDE.search(installed_path(name)):
                raise self.error(f"the member {name!r} points outside the wheel", _UNSAFE)
            if entry.flag_bits & _ENCRYPTED:
                raise self.error(f"{name!r} is encrypted")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise self.error(
                    f"{name!r} is compressed by a method other than deflate",
                    "Pack it again with `wheel pack`.",
                )
            if entry.is_dir():
                continue
            if (place := posixpath.normpath(installed_path(name))) in seen:
                raise self.error(f"{name!r} is a duplicate member", _UNSAFE)
            seen.add(place)
            if stat.S_ISLNK(entry.external_attr >> 16):
                self._check_link(entry, posixpath.dirname(place))

    def _check_link(self, entry: zipfile.ZipInfo, folder: str) -> None:
        if entry.file_size > _MAX_LINK:
            raise self.error(f"the symlink {entry.filename!r} is damaged")
        target = self.read(entry.filename).decode(errors="replace")
        if _OUTSIDE.search(posixpath.normpath(posixpath.join(folder, target))):
            raise self.error(
                f"the symlink {entry.filename!r} points outside the wheel, to {target!r}", _UNSAFE
            )

    def _find_dist_info(self) -> str:
        folders = {name.partition("/")[0] for name in self.names if "/" in name}
        found = sorted(folder for folder in folders if folder.endswith(".dist-info"))
        if not found:
            raise self.error("it has no .dist-info folder, so METADATA is missing")
        if len(found) > 1:
            raise self.error(f"it has several .dist-info folders: {found[0]!r}, {found[1]!r}")
        return found[0]

    def _read_metadata(self) -> None:
        fields, unreadable = parse_email(self.metadata_bytes)
        for field in ("name", "version", "requires-dist", "requires-python"):
            if field in unreadable:
                raise self.error(f"{field.title()} in METADATA is repeated, or not UTF-8")
        try:
            self.name = canonicalize_name(fields["name"].strip(), validate=True)
            self.version = Version(fields["version"])
            self.requires = tuple(map(Requirement, fields.get("requires_dist", ())))
            self.requires_python: str | None = fields.get("requires_python")
            SpecifierSet(self.requires_python or "")
        except KeyError as error:
            raise self.error(f"METADATA has no {error.args[0].title()}") from None
        except (ValueError, RecursionError) as error:
            detail = " ".join(str(error).replace("^", "").split())[:200]
            raise self.error(f"METADATA is invalid: {detail}") from error
