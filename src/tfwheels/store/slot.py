"""The place of one step's result, and the list of its files by which damage is noticed."""

import json
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tfwheels.files import atomic, remove, sha256

_RECORD = "record.json"
_CONTENTS = ".tfwheels-contents.json"
_NAME = re.compile(r"[a-z]+-[0-9a-f]{20}|[0-9a-f]{32}-.+")  # A step's, a download's.


class _Contents(msgspec.Struct):
    files: dict[str, tuple[int, int, str]] = {}  # Size, time of change and SHA-256.
    links: dict[str, str] = {}
    slots: set[str] = set()  # The others that its links lead into.


@dataclass(frozen=True)
class Slot:
    home: Path
    sound: set[Path] = field(default_factory=set, compare=False)  # Those that this run has checked.

    @property
    def path(self) -> Path:
        return self.home / "out"

    @property
    def exists(self) -> bool:
        """Whether `home` is a slot, finished or not, and not some folder of the user's."""
        named = _NAME.fullmatch(self.home.name) and self.path.is_dir()
        return bool(named) or (self.home / _CONTENTS).exists()

    @property
    def finished(self) -> bool:
        """Its record can be read, whatever has become of its files."""
        try:
            json.loads(self.record())
        except (OSError, ValueError):
            return False
        return True

    @property
    def done(self) -> bool:
        """Finished, and every file is as it was then. Files that were added since do no harm."""
        if self.home not in self.sound and self.finished and self._is_intact():
            self.sound.add(self.home)
        return self.home in self.sound

    def record(self) -> bytes:
        return (self.home / _RECORD).read_bytes()

    def finish(self, record: object) -> None:
        self._write(_CONTENTS, self._list())
        self._write(_RECORD, record)

    def reset(self) -> None:
        self.sound.discard(self.home)
        (self.home / _RECORD).unlink(missing_ok=True)  # First, in case we are interrupted.
        remove(self.home)

    def _write(self, name: str, value: object) -> None:
        with atomic(self.home / name) as partial:
            partial.write_text(json.dumps(msgspec.to_builtins(value)))

    def _is_intact(self) -> bool:
        try:
            contents = msgspec.convert(json.loads((self.home / _CONTENTS).read_bytes()), _Contents)
            return (
                all(_is_same(f"{self.path}/{name}", *was) for name, was in contents.files.items())
                and all(str((self.path / n).readlink()) == to for n, to in contents.links.items())
                and all(Slot(_beside(self.home, each), self.sound).done for each in contents.slots)
            )
        except (OSError, ValueError):
            return False

    def _list(self) -> _Contents:
        contents = _Contents()
        for path in _walk(self.path):
            name, status = str(path.relative_to(self.path)), path.lstat()
            if stat.S_ISREG(status.st_mode):
                contents.files[name] = (status.st_size, status.st_mtime_ns, sha256(path))
            elif stat.S_ISLNK(status.st_mode):
                contents.links[name] = str(path.readlink())
                contents.slots.update(
                    os.path.relpath(folder, self.home)
                    for folder in _beside(path.parent, contents.links[name]).parents
                    if folder != self.home and Slot(folder).exists
                )
        return contents


def _walk(root: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != "__pycache__"]  # Python rewrites these.
        yield from (Path(parent, name) for name in (*folders, *files))


def _is_same(path: str, size: int, changed: int, digest: str) -> bool:
    """A file is read only if its time has changed, as it does when a cache is copied."""
    status = os.lstat(path)
    return status.st_size == size and (
        status.st_mtime_ns == changed or sha256(Path(path)) == digest
    )


def _beside(folder: Path, relative: str) -> Path:
    return Path(os.path.normpath(folder / relative))
