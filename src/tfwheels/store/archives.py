"""Unpacks tar and zip archives, writing nothing outside the destination."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from gzip import BadGzipFile
from os.path import realpath
from pathlib import Path
from typing import IO, Literal

from tfwheels.errors import Error
from tfwheels.files import human_size

# Chromium's source, the largest archive that a recipe names, has 5.5 GB.
MAX_BYTES = 32 * 10**9
MAX_MEMBERS = 4_000_000

_DAMAGE = (
    BadGzipFile,
    EOFError,
    NotImplementedError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)

_Kind = Literal["file", "folder", "symlink", "hardlink", "special"]


class _Unsafe(Exception):
    pass


@dataclass(frozen=True)
class _Member:
    name: str
    kind: _Kind
    size: int
    executable: bool
    link: str
    open: Callable[[], IO[bytes] | None]


def unpack(archive: Path, destination: Path, only: Sequence[str] = (), *, strip: int = 1) -> None:
    """Drop the first `strip` parts of each name. Given `only`, take just those folders."""
    destination.mkdir(parents=True, exist_ok=True)
    read = _zip_members if archive.suffix in (".zip", ".whl") else _tar_members
    try:
        with closing(read(archive)) as members:
            _extract(_within_limits(members), destination.resolve(), only, strip)
    except (_Unsafe, *_DAMAGE) as error:
        cause = error if isinstance(error, _Unsafe) else "it is truncated, damaged or no archive"
        raise Error(f"{archive.name}: {cause}.", "Use a sound copy of the archive.") from error


def _within_limits(members: Iterator[_Member]) -> Iterator[_Member]:
    size = 0
    for count, member in enumerate(members, 1):
        size += member.size
        if count > MAX_MEMBERS:
            raise _Unsafe(f"it has more than {MAX_MEMBERS:,} members")
        if size > MAX_BYTES:
            raise _Unsafe(f"it unpacks to more than {human_size(MAX_BYTES)}")
        yield member


def _extract(members: Iterator[_Member], root: Path, only: Sequence[str], strip: int) -> None:
    prefixes = tuple(f"{folder}/" for folder in only) or ("",)
    symlinks: dict[Path, _Member] = {}
    for member in members:
        name = _relative(member.name, strip)
        if not name or not name.startswith(prefixes):
            continue
        path = root / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path in symlinks:
                raise FileExistsError
            if member.kind == "symlink":
                symlinks[path] = member
            else:
                _write(member, path, root, strip)
        except (FileExistsError, NotADirectoryError):
            raise _Unsafe(f"member {member.name!r} is there twice") from None
    _link(symlinks, root)


def _write(member: _Member, path: Path, root: Path, strip: int) -> None:
    if member.kind == "folder":
        path.mkdir(exist_ok=True)
    elif member.kind == "hardlink":
        original = root / _relative(member.link, strip)
        if not original.is_file():
            raise _Unsafe(f"link {member.name!r} points to no unpacked file")
        path.hardlink_to(original)
    elif member.kind == "file" and (source := member.open()):
        with source, path.open("xb") as output:
            shutil.copyfileobj(source, output)
        path.chmod(0o755 if member.executable else 0o644)
    else:
        raise _Unsafe(f"member {member.name!r} is a device or a pipe")


def _link(symlinks: dict[Path, _Member], root: Path) -> None:
    """Symlinks are made last, so that nothing is ever written through one."""
    try:
        for path, member in symlinks.items():
            if path.exists():
                raise _Unsafe(f"member {member.name!r} is there twice")
            path.symlink_to(member.link or ".")
        for path, member in symlinks.items():
            if not Path(realpath(path)).is_relative_to(root):
                raise _Unsafe(f"symlink {member.name!r} points outside the archive")
    except _Unsafe:
        for path in filter(Path.is_symlink, symlinks):
            path.unlink()
        raise


def _relative(name: str, strip: int) -> str:
    parts = name.split("/")
    if name.startswith("/") or ".." in parts:
        raise _Unsafe(f"member {name!r} points outside the archive")
    return "/".join(part for part in parts[strip:] if part not in ("", "."))


def _tar_members(archive: Path) -> Generator[_Member, None, None]:
    with tarfile.open(archive) as tar:
        while info := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # Or it keeps every header.
            kinds: dict[_Kind, bool] = {
                "file": info.isfile(),
                "folder": info.isdir(),
                "symlink": info.issym(),
                "hardlink": info.islnk(),
            }
            kind: _Kind = next((kind for kind, holds in kinds.items() if holds), "special")
            opener = partial(tar.extractfile, info)
            yield _Member(
                info.name, kind, info.size, bool(info.mode & 0o100), info.linkname, opener
            )
        # tarfile takes a damaged header for the end. Only padding may follow the real one.
        tar.fileobj.seek(tar.offset)
        if set(tar.fileobj.read(tarfile.RECORDSIZE)) != {0}:
            raise EOFError


def _zip_members(archive: Path) -> Generator[_Member, None, None]:
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            mode = info.external_attr >> 16
            opener = partial(zipped.open, info)
            if stat.S_ISLNK(mode):
                with opener() as link:
                    target = link.read(4096).decode(errors="replace")
                yield _Member(info.filename, "symlink", 0, False, target, opener)
            else:
                kind: _Kind = "folder" if info.is_dir() else "file"
                yield _Member(info.filename, kind, info.file_size, bool(mode & 0o100), "", opener)


def date(archive: Path) -> datetime:
    """The time of a tar archive's first member. In git's archives it is that of the commit."""
    with tarfile.open(archive) as tar:
        first = tar.next()
    return datetime.fromtimestamp(first.mtime if first else 0, UTC)
