"""What `rename` and `repair` share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

from tfwheels.cli import output
from tfwheels.errors import Error
from tfwheels.wheelhouse.edit import apply_edit
from tfwheels.wheelhouse.folder import Wheelhouse

DryRun = Annotated[bool, "--dry-run", "Say what would change, and write nothing."]


def each(paths: Sequence[Path], act: Callable[[Path], None]) -> None:
    """One bad wheel does not stop the others."""
    failed = False
    for path in paths:
        try:
            act(path)
        except Error as error:
            output.error(error)
            failed = True
    if failed:
        raise SystemExit(1)


def edit(house: Wheelhouse, path: Path, change: Callable[[Path, Path], Path]) -> None:
    result = apply_edit(house, path, change, output.note)
    output.result(f"{path} -> {result}" if result else f"{path}: nothing to change")


def foretell(house: Wheelhouse, path: Path, file_name: str, changes: Sequence[str]) -> None:
    destination = house.path / file_name
    in_place = house.holds(path) and path.name == file_name
    if in_place and not changes:
        output.result(f"{path}: nothing to change")
        return
    output.result(f"{path} -> {destination} (dry run: {'; '.join(changes) or 'copy'})")
    if destination.exists() and not in_place:
        output.note(f"{destination} exists: unless it is the same wheel, this will be refused.")
