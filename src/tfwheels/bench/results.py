"""The bench file. It holds each round's time; medians and ratios are worked out when shown."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from tfwheels._version import __version__
from tfwheels.formats import Format
from tfwheels.machine import Machine

Count = Annotated[int, Meta(ge=1, le=2**53)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Seconds = Annotated[float, Meta(ge=1e-9, le=1e9)]


@dataclass(frozen=True)
class Agreement:
    """How far a wheel's outputs are from the stock wheel's, and how far they may be."""

    difference: Amount
    tolerance: Amount

    @property
    def holds(self) -> bool:
        return self.difference <= self.tolerance


@dataclass(frozen=True)
class Timing:
    """One model on one wheel. `seconds` has each round's median, for an inference or a step."""

    model: str
    sha256: str  # Of the model's file, or of the script that trains it.
    precision: str
    seconds: Annotated[tuple[Seconds, ...], Meta(min_length=1)]
    cpu_seconds: tuple[Amount, ...] = ()
    batch: Count | None = None  # Examples in a training step.
    agreement: Agreement | None = None
    load_seconds: tuple[Seconds, ...] = ()  # From opening the model to its first result.
    peak_bytes: Count | None = None  # Of the whole process.
    operators: dict[str, Amount] | None = None  # Seconds in one inference, by kind of operator.


@dataclass(frozen=True)
class Profile:
    """Where a training step's time goes. All times are per step."""

    folder: str  # For TensorBoard, beside the bench file.
    step_seconds: Seconds
    input_seconds: Amount
    ops: dict[str, Amount]  # The costliest types of op.


@dataclass(frozen=True)
class TimedWheel:
    label: str
    wheel: str
    sha256: str
    size: Count
    stock: bool
    timings: tuple[Timing, ...] = ()
    profile: Profile | None = None

    def timing(self, model: str) -> Timing | None:
        return next((each for each in self.timings if each.model == model), None)


class TimedGroup(Struct, frozen=True, rename={"wheels": "entrants"}):
    """Wheels that took turns on one interpreter. Speed-ups hold only within a group."""

    product: str
    arch: str
    python: str
    emulated: str | None  # The CPU that QEMU played.
    wheels: tuple[TimedWheel, ...]
    notes: tuple[str, ...] = ()
    threads: Count | None = None  # If not the run's own.

    @property
    def stocks(self) -> list[TimedWheel]:
        return [each for each in self.wheels if each.stock]

    @property
    def stock(self) -> TimedWheel | None:
        """The reference: the first of them that ran."""
        return max(self.stocks, key=lambda each: bool(each.timings), default=None)


class Bench(Struct, frozen=True, rename={"groups": "heats", "further": "further_heats"}):
    machine: Machine
    started: str
    threads: Count
    groups: tuple[TimedGroup, ...]
    tfwheels: str = __version__
    further: tuple[TimedGroup, ...] = ()  # On other numbers of threads.

    @property
    def every_group(self) -> tuple[TimedGroup, ...]:
        return self.groups + self.further


BENCH = Format("bench", Bench, "Run `tfwheels bench` to write a new one.")
