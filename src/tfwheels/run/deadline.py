"""--stop-after: interrupts a run as Ctrl-C would, which every step is made to survive."""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from tfwheels.errors import Error

STATUS = 75  # EX_TEMPFAIL: the same command should be run again.

_UNITS = {"h": 3600, "m": 60, "s": 1}
_NUMBER = r"(\d{1,6}(?:\.\d+)?) ?"
_TIME = re.compile(rf"(?:{_NUMBER}h ?)?(?:{_NUMBER}m(?:in)? ?)?(?:{_NUMBER}s)?", re.ASCII)


class OutOfTime(BaseException):
    """Like KeyboardInterrupt, it is no failure of the step that it ends."""


def seconds(given: str | None) -> float | None:
    """A bare number is refused, since CI services count in minutes and `timeout` in seconds."""
    if given is None:
        return None
    match = _TIME.fullmatch(given.strip().lower())
    parts = zip(match.groups("0"), _UNITS.values(), strict=True) if match else ()
    if total := sum(float(number) * unit for number, unit in parts):
        return total
    remedy = "Give each number its unit, as in 5h30m, 330m or 90s."
    raise Error(f"--stop-after {given} is not a length of time.", remedy)


@contextmanager
def after(limit: float | None) -> Iterator[None]:
    if limit is None:
        yield
        return

    def ring(*_: object) -> None:
        raise OutOfTime

    before = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, limit)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
