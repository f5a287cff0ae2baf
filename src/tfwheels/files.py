"""Reading the files that people give us, and writing ours so that it is safe to interrupt."""

import fcntl
import hashlib
import io
import json
import os
import re
import secrets
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from tfwheels.errors import DISK_FULL, Error

MAX_TEXT = 32 * 10**6  # Bytes of a file that is read whole. Our largest lock has 70,000.
PARTIAL = ".tfwheels-*.partial"
_NO_ROOM = 10 * 10**6


def as_text(
    file: io.BufferedReader, errors: str = "replace", newline: str | None = None
) -> io.TextIOWrapper:
    """UTF-8, -16 or -32, with or without a byte order mark. json's call serves for any text."""
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors, newline)


def read_text(path: Path, errors: str = "replace", newline: str | None = None) -> str:
    """A settings file, a patch or one of our formats. `errors` and `newline` are as for `open`."""
    too_large = path.stat().st_size > MAX_TEXT  # A pipe has no size, so it is counted as well.
    try:
        with path.open("rb") as file, as_text(file, errors, newline) as reader:
            text = "" if too_large else reader.read(MAX_TEXT + 1)
    except UnicodeError as error:
        raise Error(f"{path} is not {error.args[0]} text.", "Save it as UTF-8.") from error
    if too_large or len(text) > MAX_TEXT:
        message = f"{path} is larger than {human_size(MAX_TEXT)}, the most for a file of this kind."
        raise Error(message, "Check that it is the file that you meant.")
    return text


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write to. It becomes `path` once it is whole and on disk."""
    with _partial(path.parent, Path.touch) as partial:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)


def claim(path: Path, signature: bytes) -> None:
    """Make sure that --out can be written, and that it replaces only a file of the same kind.

    `signature` is a regular expression for the start of such a file.
    """
    remedy = "Give --out the name of a new file."
    if os.path.lexists(path):
        if not path.is_file():
            raise Error(f"{path} is not a file.", remedy)
        with path.open("rb") as file:
            if (start := file.read(1024)) and not re.match(signature, start, re.S):
                raise Error(f"{path} holds something else, which would be lost.", remedy)
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()


def staging(parent: Path | None = None) -> AbstractContextManager[Path]:
    """A private folder for the length of a block, by default among the temporary ones."""
    parent = parent or Path(tempfile.gettempdir())
    sweep(parent)
    return _partial(parent, lambda folder: folder.mkdir(0o700))


def sweep(folder: Path) -> None:
    """Remove what `atomic` and `staging` left in a run that was killed. A live one has a lock."""
    for path in folder.glob(PARTIAL):
        with suppress(OSError), _descriptor(path) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove(path)


@contextmanager
def locked(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Keep other runs out of a folder, with no lock file. `waiting` is called if one is in it."""
    with _descriptor(path) as descriptor:
        with suppress(OSError):  # Some network file systems have no locks.
            take_lock(descriptor, waiting)
        yield


def take_lock(descriptor: int, waiting: Callable[[], None], *, shared: bool = False) -> None:
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        waiting()
        fcntl.flock(descriptor, mode)


def remove(path: Path) -> None:
    """Delete a file or folder if it is there, though Bazel has made parts of it read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for parent, names, _ in os.walk(path):
        for folder in (Path(parent, name) for name in names):
            if not folder.is_symlink():
                folder.chmod(stat.S_IRWXU)
    shutil.rmtree(path)


@contextmanager
def _partial(parent: Path, create: Callable[[Path], None]) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    while True:
        create(path := parent / PARTIAL.replace("*", secrets.token_hex(6)))
        with ExitStack() as stack:
            stack.callback(remove, path)
            with suppress(FileNotFoundError):
                stack.enter_context(locked(path))
            if not path.exists():  # Another run swept it before we had the lock.
                continue
            try:
                yield path
            except OSError as error:
                # A failed write names no file, and a failed copy names its source.
                if error.errno in DISK_FULL and shutil.disk_usage(parent).free < _NO_ROOM:
                    raise OSError(error.errno, error.strerror, str(parent)) from error
                raise
            return


@contextmanager
def _descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def human_size(size: float) -> str:
    """Decimal units, as package indexes count them."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size / 1e3:.0f} kB"
