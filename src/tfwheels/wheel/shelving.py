"""Puts an edited wheel into the wheelhouse, with a receipt that is true of its bytes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import Receipt


def shelve(house: Wheelhouse, wheel: Path, edit: Callable[[Path, Path], Path]) -> Path | None:
    """Run `edit(wheel, folder)`. Its result replaces a wheel that was in the wheelhouse.

    Returns where the result is, or None if that is the wheel itself, unchanged.
    """
    house.path.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".tfwheels-", dir=house.path) as staging:
        result = edit(wheel, Path(staging))
        destination = house.path / result.name
        receipt, before = Receipt.of(result), sha256(wheel)
        if house.holds(wheel) and wheel.name == result.name:
            if receipt.sha256 == before:
                return None
        elif destination.exists() and sha256(destination) != receipt.sha256:
            raise Error(
                f"{wheel}: its result would overwrite {destination}, which is a different wheel.",
                "Remove the one that you do not want, or use another --wheelhouse.",
            )

        if old := _receipt_for(house, wheel, before):
            unchanged = receipt.sha256 == before
            receipt = (
                replace(old, wheel=result.name) if unchanged else replace(receipt, build=old.build)
            )
        # These very bytes may have been here, and been tested, before.
        house.record(destination, house.update(destination, receipt))
        result.replace(destination)
    if house.holds(wheel) and wheel.name != destination.name:
        house.remove(wheel)
    return destination


def _receipt_for(house: Wheelhouse, wheel: Path, digest: str) -> Receipt | None:
    receipts = (place.receipt(wheel) for place in (house, Wheelhouse(wheel.parent)))
    return next((receipt for receipt in receipts if receipt and receipt.sha256 == digest), None)
