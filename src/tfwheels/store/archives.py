"""Unpacks tar and zip archives, writing nothing outside the destination."""

import lzma
import os
import re
import shutil
import stat
import sys
import zipfile
import zlib
from collections.abc import Generator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from gzip import BadGzipFile
from pathlib import Path
from typing import IO, TYPE_CHECKING

from tfwheels.errors import Error
from tfwheels.files import human_size

if TYPE_CHECKING or sys.version_info >= (3, 11, 5):  # Debian 12's Python has no filters.
    import tarfile
else:
    from backports import tarfile

# Chromium's source, the largest archive that a recipe names, has 5.5 GB.
MAX_BYTES = 32 * 10**9
MAX_MEMBERS = 4_000_000

_FINDER = re.compile(
    r"(^|/)(__MACOSX(/|$)|\._[^/]*$|\.DS_Store$)"
)  # What macOS adds to an archive.
_DAMAGE = (BadGzipFile, EOFError, NotImplementedError, lzma.LZMAError, zlib.error)
_Members = Generator[tuple[tarfile.TarInfo, IO[bytes] | None], None, None]


class _Unsafe(Exception):
    pass


def unpack(archive: Path, destination: Path, only: Sequence[str] = (), *, strip: int = 1) -> None:
    """Drop the first `strip` parts of each name. Given `only`, take just those folders."""
    destination.mkdir(parents=True, exist_ok=True)
    read = _zip_members if archive.suffix in (".zip", ".whl") else _tar_members
    try:
        with closing(read(archive)) as members:
            return _extract(members, destination.resolve(), only, strip)
    except _Unsafe as error:
        cause = str(error)
    except tarfile.FilterError as error:
        special = isinstance(error, tarfile.SpecialFileError)
        cause = f"member {error.tarinfo.name!r} "
        cause += "is a device or a pipe" if special else "points outside the archive"
    except (FileExistsError, NotADirectoryError) as error:
        cause = f"member {Path(error.filename2 or error.filename).name!r} is there twice"
    except (tarfile.TarError, zipfile.BadZipFile, *_DAMAGE):
        cause = "it is truncated, damaged or no archive"
    raise Error(f"{archive.name}: {cause}.", "Use a sound copy of the archive.")


def _extract(members: _Members, root: Path, only: Sequence[str], strip: int) -> None:
    prefixes = tuple(f"{folder}/" for folder in only) or ("",)
    symlinks, size = [], 0
    for count, (member, content) in enumerate(members, 1):
        _check_limits(count, size := size + member.size)
        member.name = _stripped(member.name, strip)
        if not member.name or not member.name.startswith(prefixes) or _FINDER.search(member.name):
            continue
        (path := root / member.name).parent.mkdir(parents=True, exist_ok=True)
        if member.issym():
            symlinks.append(member)
        elif member.islnk():
            if not (original := root / _stripped(member.linkname, strip)).is_file():
                raise _Unsafe(f"link {member.name!r} points to no unpacked file")
            path.hardlink_to(original)
        elif tarfile.data_filter(member, str(root)).isdir():
            path.mkdir(exist_ok=True)
        elif content:
            with path.open("xb") as output:
                shutil.copyfileobj(content, output)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
    _link(symlinks, root)


def _check_limits(members: int, size: int) -> None:
    if members > MAX_MEMBERS:
        raise _Unsafe(f"it has more than {MAX_MEMBERS:,} members")
    if size > MAX_BYTES:
        raise _Unsafe(f"it unpacks to more than {human_size(MAX_BYTES)}")


def _link(symlinks: list[tarfile.TarInfo], root: Path) -> None:
    """Made last, so that nothing is written through one, and judged once all are in place."""
    try:
        for member in symlinks:
            (root / member.name).symlink_to(member.linkname or ".")
        for member in symlinks:
            tarfile.data_filter(member, str(root))
    except (OSError, tarfile.FilterError):
        for path in filter(os.path.islink, (root / member.name for member in symlinks)):
            path.unlink()
        raise


def _stripped(name: str, strip: int) -> str:
    """The filter would take an absolute name, and would not see a `..` that is stripped."""
    parts = name.split("/")
    if name.startswith("/") or ".." in parts:
        raise _Unsafe(f"member {name!r} points outside the archive")
    return "/".join(part for part in parts[strip:] if part not in ("", "."))


def _tar_members(archive: Path) -> _Members:
    with tarfile.open(archive) as tar:
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # Or it keeps every header.
            yield member, tar.extractfile(member) if member.isfile() else None
        # tarfile takes a damaged header for the end. Only padding may follow the real one.
        tar.fileobj.seek(tar.offset)
        if set(tar.fileobj.read(tarfile.RECORDSIZE)) != {0}:
            raise EOFError


def _zip_members(archive: Path) -> _Members:
    """zipfile's own `extract` loses modes and symlinks."""
    with zipfile.ZipFile(archive) as zipped:
        _check_limits(len(zipped.infolist()), sum(info.file_size for info in zipped.infolist()))
        for info in zipped.infolist():
            member = tarfile.TarInfo(info.filename)
            member.size, member.mode = info.file_size, info.external_attr >> 16
            with zipped.open(info) as content:
                if stat.S_ISLNK(member.mode):
                    member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(content.read(4096))
                elif info.is_dir():
                    member.type = tarfile.DIRTYPE
                yield member, content


def top(folder: Path) -> Path:
    """The one folder that an archive has put all else in, if there is one."""
    inside = list(folder.iterdir())
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def date(archive: Path) -> datetime:
    """The time of a tar archive's first member. In git's archives it is that of the commit."""
    with tarfile.open(archive) as tar:
        first = tar.next()
    return datetime.fromtimestamp(first.mtime if first else 0, UTC)
