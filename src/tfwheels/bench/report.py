"""What the terminal and the page both show: sections, each a table with notes and charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tfwheels.bench import figures
from tfwheels.bench.results import Timing

TIMES = "\N{MULTIPLICATION SIGN}"
NOTHING = "-"
SPREAD = "Times are medians of the rounds, ± half their interquartile range."
EMULATED = "Emulated timings measure QEMU. They say nothing of speed on a real CPU."


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str
    series: int = 0  # Bars of one series share a colour.
    muted: bool = False
    whisker: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    hint: str
    bars: Sequence[Bar]
    mark: float | None = None  # A value to draw a line at.


@dataclass(frozen=True)
class Section:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    legend: Mapping[str, str] = field(default_factory=dict)  # What short headers stand for.


def number(value: float) -> str:
    """Three significant digits, and no exponent."""
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2 if value >= 0.1 else 4}f}"


def milliseconds(seconds: float) -> str:
    return f"{number(1000 * seconds)} ms"


def ratio(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.2f}{TIMES}"


def speed(timing: Timing | None) -> str:
    """Training is given as a rate, and inference as a time."""
    if not timing:
        return NOTHING
    median = figures.median(timing)
    text = f"{number(timing.batch / median)} examples/s" if timing.batch else milliseconds(median)
    return f"{text} ±{figures.spread(timing):.1%}" if len(timing.seconds) > 1 else text


def threads(count: int) -> str:
    return f"{count} thread{'s' * (count != 1)}"
