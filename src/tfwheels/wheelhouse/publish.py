"""Uploads a set of wheels, none of them until all are known to be fit."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfwheels.errors import Error, Problems
from tfwheels.executor import Executor
from tfwheels.wheel.check import PYPI_SIZE_LIMIT, check
from tfwheels.wheelhouse import admission
from tfwheels.wheelhouse.destination import Destination
from tfwheels.wheelhouse.entry import Entry, read_entries
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.remote import Remote
from tfwheels.wheelhouse.upload import Transient, upload

_PAUSES_SECONDS = (1, 4, 15)


@dataclass(frozen=True)
class Policy:
    allow_untested: bool = False
    allow_partial: bool = False
    size_limit: int | None = None  # Bytes. Left out, it is PyPI's there and nothing elsewhere.


@dataclass(frozen=True)
class Shipment:
    new: list[Entry]
    present: list[Entry]  # At the destination already, with the same hash.


class Publisher:
    def __init__(
        self, destination: Destination, executor: Executor, note: Callable[[str], None]
    ) -> None:
        self._destination = destination
        self._remote = Remote(destination)
        self._executor = executor
        self._note = note

    def prepare(self, wheelhouse: Wheelhouse, wheels: Sequence[Path], policy: Policy) -> Shipment:
        """Raise every objection to the wheels themselves, or else every clash with the index."""
        entries, errors = read_entries(wheels)
        _refuse([*errors, *self._objections(wheelhouse, entries, policy)])

        self._remote.require_index()
        projects = sorted({entry.name for entry in entries})
        held = {name: file for each in projects for name, file in self._remote.files(each).items()}
        present = [entry for entry in entries if entry.filename in held]
        clashes = [
            _clash(entry, theirs)
            for entry in present
            if (theirs := self._remote.sha256(held[entry.filename])) != entry.sha256
        ]
        new = [entry for entry in entries if entry.filename not in held]
        _refuse([*clashes, *admission.mixed_variants(new, held)])
        return Shipment(new, present)

    def send(self, entry: Entry) -> None:
        """Upload a private copy, which nothing can change after it has been hashed."""
        with tempfile.TemporaryDirectory(prefix="tfwheels-") as folder:
            copy = Path(folder, entry.filename)
            entry.copy(copy)
            for pause in _PAUSES_SECONDS:
                try:
                    return self._attempt(entry, copy)
                except Transient as error:
                    self._note(f"{error.message}\nTrying again in {pause} s.")
                    time.sleep(pause)
            return self._attempt(entry, copy)

    def _objections(
        self, wheelhouse: Wheelhouse, entries: Sequence[Entry], policy: Policy
    ) -> Iterator[Error]:
        is_pypi = self._destination.is_pypi
        size_limit = policy.size_limit or (PYPI_SIZE_LIMIT if is_pypi else None)
        receipts = {}
        for entry in entries:
            self._note(f"Checking {entry.filename}")
            if is_pypi:
                yield from admission.pypi_errors(entry)
            try:
                for finding in check(entry.path, size_limit=size_limit).findings:
                    error = finding.as_error()
                    if admission.is_harmless(finding, entry, entries):
                        self._note(f"  warning: {error.message}")
                    else:
                        yield Error(f"{entry.filename}: {error.message}", error.remedy)
                if receipt := wheelhouse.receipt(entry.path):
                    receipts[entry.filename] = receipt
            except Error as unreadable:
                yield unreadable
                continue
            yield from admission.receipt_errors(
                entry, receipt, allow_untested=policy.allow_untested
            )
        if not policy.allow_partial:
            yield from admission.missing_pythons(entries, receipts)
        yield from admission.mixed_variants(entries)

    def _attempt(self, entry: Entry, copy: Path) -> None:
        try:
            upload(copy, self._destination, self._executor)
        except Error:
            if not self._has_arrived(entry):  # Only the answer may have been lost.
                raise
        else:
            if not self._has_arrived(entry):
                self._note(
                    f"warning: {self._destination.index.url} does not list {entry.filename} yet. "
                    "Unless a cache is behind, that is not this destination's --index-url."
                )

    def _has_arrived(self, entry: Entry) -> bool:
        theirs = None
        with suppress(Error):  # An index that is down must not hide how the upload went.
            if file := self._remote.files(entry.name).get(entry.filename):
                theirs = self._remote.sha256(file)
        if theirs and theirs != entry.sha256:
            raise _clash(entry, theirs)
        return theirs is not None


def _clash(entry: Entry, theirs: str) -> Error:
    return Error(
        f"The index has another {entry.filename}: SHA-256 {theirs}, not {entry.sha256}.",
        "Publish under a new version or name, or leave this wheel out. Replacing a file would "
        "break every install that pins its hash.",
    )


def _refuse(errors: Sequence[Error]) -> None:
    if errors:
        raise Problems("Nothing was uploaded.", errors)
