"""Makes a folder hold a given set of files, and touches none that it did not write."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tfwheels.errors import Error, Problems
from tfwheels.files import atomic, sha256
from tfwheels.formats import Format
from tfwheels.wheelhouse.entry import Entry


@dataclass(frozen=True)
class _Written:
    """A file is ours only while it has one of the hashes noted for its name."""

    files: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for path in map(PurePosixPath, self.files):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"{path} is outside its folder")


_WRITTEN = Format("index", 1, _Written, "Write the index to a new folder.")
_RECORD = ".tfwheels-index.json"


def mirror(folder: Path, files: Mapping[str, Entry | bytes]) -> list[Path]:
    """Write `files` in their order. Then remove, and return, what is left from earlier calls."""
    record = folder / _RECORD
    earlier = _WRITTEN.read(record).files if record.exists() else {}
    wanted = {name: _digest(content) for name, content in files.items()}
    found = {name: sha256(folder / name) for name in wanted | earlier if (folder / name).exists()}
    ours = {name: [digest] for name, digest in found.items() if digest in earlier.get(name, ())}
    changed = [name for name in wanted if found.get(name) != wanted[name]]

    if foreign := [name for name in changed if name in found and name not in ours]:
        remedy = "Move it away, or give --out a folder of its own."
        errors = (
            Error(f"{folder / name} is not a file that tfwheels wrote.", remedy) for name in foreign
        )
        raise Problems("Nothing was written.", errors)

    # Noted first, so that after an interruption both the old bytes and the new are known as ours.
    claimed = ours | {name: [*ours.get(name, ()), wanted[name]] for name in changed}
    _WRITTEN.write(record, _Written(claimed))
    for name in changed:
        with atomic(folder / name) as partial:
            if isinstance(content := files[name], bytes):
                partial.write_bytes(content)
            else:
                content.copy(partial)
    stale = [Path(name) for name in ours if name not in wanted]
    for path in stale:
        _remove(folder, path)
    _WRITTEN.write(record, _Written({name: [wanted[name]] for name in wanted if name in claimed}))
    return [folder / path for path in stale]


def _digest(content: Entry | bytes) -> str:
    return hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else content.sha256


def _remove(folder: Path, path: Path) -> None:
    (folder / path).unlink()
    with suppress(OSError):  # The first folder that is not empty stays, with those above it.
        for parent in path.parents[:-1]:
            (folder / parent).rmdir()
