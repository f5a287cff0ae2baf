"""The output folder. A wheel appears in it whole or not at all, and no failure is forgotten."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.files import atomic, locked, sha256, sweep
from tfwheels.wheelhouse.receipt import RECEIPT, Receipt, Trial

_SUFFIX = ".receipt.json"
_ASIDE = ".receipts"  # By hash, the receipts of bytes whose file name is now another wheel's.


@dataclass(frozen=True)
class Wheelhouse:
    path: Path
    failures: Path | None = None  # By hash, what has failed in any of this user's wheelhouses.
    _listings: dict[Path, dict[str, list[Path]]] = field(default_factory=dict, compare=False)

    def wheels(self) -> list[Path]:
        with suppress(FileNotFoundError):  # Unlike glob, iterdir tells of a folder it may not read.
            return sorted(path for path in self.path.iterdir() if path.suffix == ".whl")
        return []

    def select(self, given: list[str]) -> list[Path]:
        """The wheels that a verb acts on: those given by --wheel, or else all that are here."""
        sweep(self.path)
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
        return self.path / f"{wheel.name}{_SUFFIX}"

    def receipt(self, wheel: Path) -> Receipt | None:
        """The receipt under this wheel's name, here or beside it. It may be for other bytes."""
        paths = (self.receipt_path(wheel), Wheelhouse(wheel.parent).receipt_path(wheel))
        return next((RECEIPT.read(path) for path in paths if path.exists()), None)

    def history(self, wheel: Path, digest: str) -> Receipt | None:
        """All that is known of these bytes under any name, here and in the wheel's own folder."""
        known = _read(self.failures / f"{digest}{_SUFFIX}") if self.failures else None
        for house in map(Wheelhouse, dict.fromkeys((wheel.parent, self.path))):
            listed = self._listing(house.path).get(digest, ())
            for path in dict.fromkeys((house._aside(digest), *listed, house.receipt_path(wheel))):
                if (receipt := _read(path)) and receipt.sha256 == digest:
                    known = receipt.after(known)
        return known

    def update(self, wheel: Path, receipt: Receipt) -> Receipt:
        """`receipt`, with what those on file add to it."""
        return receipt.after(self.history(wheel, receipt.sha256))

    def record(self, wheel: Path, receipt: Receipt) -> None:
        self._vacate(wheel, receipt.sha256)
        RECEIPT.write(self.receipt_path(wheel), receipt)
        self._spread(wheel, receipt)

    def test(self, wheel: Path, run: Callable[[Path], tuple[Trial, ...]], scratch: Path) -> Receipt:
        """Have `run` test a private copy, and add its trials to what is known of those bytes."""
        copy = Path(shutil.copyfile(wheel, scratch / wheel.name))
        receipt = Receipt.of(copy)
        return self.note(wheel, receipt.with_tests(run(copy)))

    def note_failure(self, wheel: Path, receipt: Receipt) -> None:
        """For bytes that are not delivered. They get a receipt in view only if they are here."""
        if (held := self.path / wheel.name).is_file() and sha256(held) == receipt.sha256:
            self.note(held, receipt)
            return
        with self._locked():
            RECEIPT.write(self._aside(receipt.sha256), receipt := self.update(held, receipt))
            self._spread(held, receipt)

    def note(self, wheel: Path, receipt: Receipt) -> Receipt:
        """Add to what is known of some bytes, whether or not the wheelhouse holds them."""
        with self._locked():
            receipt, held = self.update(wheel, receipt), self.path / wheel.name
            other = _read(self.receipt_path(wheel))
            if other and held.is_file() and receipt.sha256 != other.sha256 == sha256(held):
                RECEIPT.write(self._aside(receipt.sha256), receipt)  # Its namesake keeps its own.
                self._spread(wheel, receipt)
            else:
                self.record(wheel, receipt)
        return receipt

    def add(self, wheel: Path, receipt: Receipt) -> Path:
        """Copy a wheel or an archive in. Its receipt goes first, so that it never lacks one."""
        destination = self.path / wheel.name
        sweep(self.path)
        with self._locked():
            receipt = self.update(destination, receipt)
            if destination.is_file() and sha256(destination) == receipt.sha256:
                self.record(destination, receipt)
                return destination
            if os.path.lexists(destination) and not self.is_ours(destination):
                raise Error(
                    f"{destination} was not built by tfwheels, and would be lost.",
                    "Move it away, or name another --wheelhouse. The same command then delivers "
                    "the new one, which is in the cache.",
                )
            with atomic(destination) as partial:
                shutil.copyfile(wheel, partial)
                self.record(destination, receipt)
        return destination

    def is_ours(self, wheel: Path) -> bool:
        """Did tfwheels build it? Then it can be built again."""
        known = self.history(wheel, sha256(wheel)) if wheel.is_file() else None
        return bool(known and known.build)

    def keep_original(self, wheel: Path) -> Path:
        """Copy somebody else's wheel aside, before an edit takes its place."""
        kept = self.path / "originals" / sha256(wheel)[:12] / wheel.name
        with atomic(kept) as partial:
            shutil.copyfile(wheel, partial)
        return kept

    def remove(self, wheel: Path) -> None:
        (self.path / wheel.name).unlink(missing_ok=True)
        self._vacate(wheel)
        self.receipt_path(wheel).unlink(missing_ok=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path):
            yield

    def _spread(self, wheel: Path, receipt: Receipt) -> None:
        """Bring the other records of these bytes up to date, as far as they can be written."""
        beside = Wheelhouse(wheel.parent).receipt_path(wheel)
        stale = [beside] if (old := _read(beside)) and old.sha256 == receipt.sha256 else []
        if self.failures:
            shared = self.failures / f"{receipt.sha256}{_SUFFIX}"
            stale += [shared] if receipt.status == "failed" or shared.exists() else []
        for path in (each for each in stale if _read(each) != receipt):
            with suppress(OSError):
                RECEIPT.write(path, receipt)

    def _aside(self, digest: str) -> Path:
        return self.path / _ASIDE / f"{digest}{_SUFFIX}"

    def _vacate(self, wheel: Path, successor: str = "") -> None:
        """Bytes that failed may come back, from a backup or a reproducible build."""
        old = _read(self.receipt_path(wheel))
        if old and old.status == "failed" and old.sha256 != successor and old.sha256.isalnum():
            aside = self._aside(old.sha256)
            RECEIPT.write(aside, old.after(_read(aside)))

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        """Receipts by hash. Read for each wheel, they would take quadratic time."""
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for path in sorted(folder.glob(f"*{_SUFFIX}")):
                if receipt := _read(path):
                    self._listings[folder][receipt.sha256].append(path)
        return self._listings[folder]


def _read(path: Path) -> Receipt | None:
    """A receipt that is absent or damaged says nothing."""
    with suppress(Error):
        return RECEIPT.read(path)
    return None
