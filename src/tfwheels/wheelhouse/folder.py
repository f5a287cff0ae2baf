"""The output folder. A wheel appears in it whole, or not at all."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.files import atomic, sha256
from tfwheels.wheelhouse.receipt import RECEIPT, Receipt


@dataclass(frozen=True)
class Wheelhouse:
    path: Path

    def wheels(self) -> list[Path]:
        return sorted(self.path.glob("*.whl"))

    def select(self, given: list[str]) -> list[Path]:
        """The wheels that a verb acts on: those given by --wheel, or else all that are here."""
        wheels = [Path(name) for name in dict.fromkeys(given)] or self.wheels()
        if not wheels:
            raise Error(
                f"There is no wheel in {self.path}.",
                "Build one, or name one with --wheel PATH or --wheelhouse DIR.",
            )
        for wheel in wheels:
            if not wheel.is_file():
                raise Error(f"{wheel}: no such file.", "Give --wheel the path of a .whl file.")
        return wheels

    def holds(self, wheel: Path) -> bool:
        return wheel.parent.resolve() == self.path.resolve()

    def receipt_path(self, wheel: Path) -> Path:
        return self.path / f"{wheel.name}.receipt.json"

    def receipt(self, wheel: Path) -> Receipt | None:
        """The receipt under this wheel's name, here or beside it. It may be for other bytes."""
        paths = (self.receipt_path(wheel), Wheelhouse(wheel.parent).receipt_path(wheel))
        return next((RECEIPT.read(path) for path in paths if path.exists()), None)

    def update(self, wheel: Path, receipt: Receipt) -> Receipt:
        """`receipt`, with what the one on file adds to it. A damaged one adds nothing."""
        try:
            return receipt.after(self.receipt(wheel))
        except Error:
            return receipt

    def record(self, wheel: Path, receipt: Receipt) -> None:
        RECEIPT.write(self.receipt_path(wheel), receipt)

    def add(self, wheel: Path, receipt: Receipt) -> Path:
        """Copy a wheel in. The receipt goes first, so that no wheel is ever without one."""
        destination = self.path / wheel.name
        if destination.is_file() and sha256(destination) == receipt.sha256:
            self.record(destination, receipt)
            return destination
        with atomic(destination) as partial:
            shutil.copyfile(wheel, partial)
            self.record(destination, receipt)
        return destination

    def remove(self, wheel: Path) -> None:
        (self.path / wheel.name).unlink(missing_ok=True)
        self.receipt_path(wheel).unlink(missing_ok=True)
