"""Puts an edited wheel into the wheelhouse, with a receipt that is true of its bytes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.files import sha256, staging
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import Receipt


def apply_edit(
    house: Wheelhouse, wheel: Path, edit: Callable[[Path, Path], Path], note: Callable[[str], None]
) -> Path | None:
    """Run `edit(wheel, folder)`. Its result replaces a wheel that was in the wheelhouse.

    Returns where the result is, or None if that is the wheel itself, unchanged.
    """
    with staging(house.path) as folder:
        result = edit(wheel, folder)
        destination = house.path / result.name
        receipt = Receipt.of(result)
        in_place = house.holds(wheel) and wheel.name == result.name
        is_new = not (destination.exists() and sha256(destination) == receipt.sha256)
        if in_place and not is_new:
            return None
        if not in_place and is_new and destination.exists():
            raise Error(
                f"{wheel}: its result would overwrite {destination}, which is a different wheel.",
                "Remove the one that you do not want, or use another --wheelhouse.",
            )
        if house.holds(wheel) and not house.is_ours(wheel):
            note(f"The original is kept as {house.keep_original(wheel)}.")
        house.record(destination, house.update(destination, _inherit(house, wheel, receipt)))
        result.replace(destination)
    if house.holds(wheel) and not in_place:
        house.remove(wheel)
    return destination


def _inherit(house: Wheelhouse, wheel: Path, new: Receipt) -> Receipt:
    if not (old := house.history(wheel, sha256(wheel))):
        return new
    return replace(old, wheel=new.wheel) if old.sha256 == new.sha256 else new.edited_from(old)
