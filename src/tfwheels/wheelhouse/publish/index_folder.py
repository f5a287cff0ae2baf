"""Makes a folder hold a given set of files, and touches none that it did not write."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tfwheels.errors import Error, Problems
from tfwheels.files import atomic, sha256, sweep
from tfwheels.formats import Format
from tfwheels.wheelhouse.distribution import Distribution


@dataclass(frozen=True)
class _Written:
    """A file is ours only while it has one of the hashes noted for its name."""

    files: dict[str, list[str]] = field(default_factory=dict)
    withdrawn: dict[str, str] = field(default_factory=dict)  # The hashes of wheels once served.

    def __post_init__(self) -> None:
        for path in map(PurePosixPath, self.files):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"{path} is outside its folder")


_WRITTEN = Format("index", _Written, "Write the index to a new folder.")
_PINNED = (".whl", ".tar.gz")  # What people install by its hash.
_RECORD = ".tfwheels-index.json"
REFUSAL = "Nothing was written."


def served_files(folder: Path, suffix: str = ".whl") -> list[Path]:
    """Those that earlier runs wrote, and that are still there unchanged."""
    noted = _WRITTEN.read(folder / _RECORD).files if (folder / _RECORD).exists() else {}
    names = (name for name in noted if name.endswith(suffix) and (folder / name).is_file())
    return [folder / name for name in names if sha256(folder / name) in noted[name]]


def synchronize(folder: Path, files: Mapping[str, Distribution | bytes]) -> list[Path]:
    """Write `files` in their order. Then remove, and return, what is left from earlier calls."""
    record = folder / _RECORD
    last = _WRITTEN.read(record) if record.exists() else _Written()
    earlier = last.files
    wanted = {name: _digest(content) for name, content in files.items()}
    found = {name: sha256(folder / name) for name in wanted | earlier if (folder / name).exists()}
    ours = {name: [digest] for name, digest in found.items() if digest in earlier.get(name, ())}
    changed = [name for name in wanted if found.get(name) != wanted[name]]
    served = last.withdrawn | {name: found[name] for name in ours if name.endswith(_PINNED)}

    errors = [_foreign(folder / name) for name in changed if name in found and name not in ours]
    errors += [
        _replaced(folder / name, served[name], wanted[name])
        for name in changed
        if served.get(name, wanted[name]) != wanted[name]
    ]
    if errors:
        raise Problems(REFUSAL, errors)

    for each in {folder, *((folder / name).parent for name in earlier)}:
        sweep(each)
    withdrawn = {name: digest for name, digest in served.items() if name not in wanted}
    # Noted first, so that after an interruption both the old bytes and the new are known as ours.
    claimed = ours | {name: [*ours.get(name, ()), wanted[name]] for name in changed}
    _WRITTEN.write(record, _Written(claimed, last.withdrawn | withdrawn))
    for name in changed:
        with atomic(folder / name) as partial:
            if isinstance(content := files[name], bytes):
                partial.write_bytes(content)
            else:
                content.copy(partial)
    stale = [Path(name) for name in ours if name not in wanted]
    for path in stale:
        _remove(folder, path)
    kept = {name: [wanted[name]] for name in wanted if name in claimed}
    _WRITTEN.write(record, _Written(kept, withdrawn))
    return [folder / path for path in stale]


def _foreign(path: Path) -> Error:
    remedy = "Move it away, or give --out a folder of its own."
    return Error(f"{path} is not a file that tfwheels wrote.", remedy)


def _replaced(path: Path, served: str, new: str) -> Error:
    way_out = "delete that file" if path.exists() else "give --out a new folder"
    return Error(
        f"{path} was served with SHA-256 {served}, and this one has {new}.",
        "Replacing it would break every install that pins its hash. Give the new file another "
        f"version or name. If nobody has installed the old one, {way_out}.",
    )


def _digest(content: Distribution | bytes) -> str:
    return hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else content.sha256


def _remove(folder: Path, path: Path) -> None:
    (folder / path).unlink()
    with suppress(OSError):  # The first folder that is not empty stays, with those above it.
        for parent in path.parents[:-1]:
            (folder / parent).rmdir()
