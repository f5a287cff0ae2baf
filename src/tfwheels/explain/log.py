"""Reads a log in overlapping windows, so that neither its size nor a line's length matters."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tfwheels.errors import Error
from tfwheels.explain.secrets import without_secrets
from tfwheels.files import as_text

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\(B)|\^\[\[[\d;]{0,20}m")
_CHUNK = 1 << 20
_OVERLAP = 8192  # Room for a match and for what is read around it.
_NEAR = 4000  # Characters on each side of a match that may bear on its meaning.
_QUOTED = 600  # The same, for a quotation: enough for Bazel's URLs and hashes.

_NO_TEXT = (
    *(b"\x1f\x8b", b"\xfd7zXZ", b"BZh", b"PK\3\4"),  # gzip, xz, bzip2 and zip.
    *(b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"\x04\x22\x4d\x18", b"Rar!\x1a"),  # Zstandard, 7z, LZ4.
    *(b"\x89PNG", b"\xff\xd8\xff", b"%PDF", b"\x7fELF"),
)


Position = tuple[int, int]  # Of a line: which window it is in, and where it starts there.


class Line(NamedTuple):
    number: int  # As `grep -n` counts.
    text: str

    def __str__(self) -> str:
        return f"line {self.number}: {self.text}"


@dataclass(frozen=True)
class Window:
    """Answers for the matches that begin from `start` to `stop`. The rest of `text` is context."""

    text: str
    start: int
    stop: int
    first_line: int
    index: int = 0

    def position(self, match: re.Match[str]) -> Position:
        return self.index, self.extent(match)[0]

    def find(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        for match in pattern.finditer(self.text, self.start):
            if match.start() >= self.stop:
                return
            yield match

    def extent(self, match: re.Match[str], reach: int = _QUOTED) -> tuple[int, int]:
        """The lines that a match touches, or as much of them as is within reach."""
        text = self.text
        low, high = max(0, match.start() - reach), min(len(text), match.end() + reach)
        starts = [text.rfind(mark, low, match.start()) + 1 for mark in "\r\n"]
        ends = [end for mark in "\r\n" if (end := text.find(mark, match.end(), high)) >= 0]
        return max(low, *starts), min(ends, default=high)

    def before(self, match: re.Match[str]) -> str:
        return self.text[max(0, match.start() - _NEAR) : match.start()]

    def after(self, match: re.Match[str]) -> str:
        return self.text[match.end() : match.end() + _NEAR]

    def near(self, match: re.Match[str]) -> str:
        return self.text[max(0, match.start() - _NEAR) : match.end() + _NEAR]

    def quote(self, match: re.Match[str]) -> list[Line]:
        """Secrets are hidden before a long line is cut, which could part one from its name."""
        start, end = self.extent(match, _NEAR)
        first = self.first_line + self.text.count("\n", 0, start)
        text = without_secrets(self.text[start:end])
        at = max(text.find(match[0]), 0)
        text = text[max(0, at - _QUOTED) : at + len(match[0]) + _QUOTED]
        return [Line(n, each.strip()) for n, each in enumerate(text.split("\n"), first)]


def windows(log: io.BufferedReader) -> Iterator[Window]:
    if log.peek(8).startswith(_NO_TEXT):
        remedy = "If it is compressed, unpack it, as in `zcat build.log.gz | tfwheels explain -`."
        raise Error("The log is not text.", remedy)
    text, start, first_line = "", 0, 1
    while (head := log.peek(4)).startswith(bytes(4)):  # Rotating a log that is open leaves these.
        log.read(len(head) - len(head.lstrip(b"\0")))
    with as_text(log, newline="") as reader:
        while chunk := reader.read(_CHUNK):
            text = text[:start] + _ESCAPE.sub("", text[start:] + chunk)
            if (stop := len(text) - _OVERLAP) > start:
                yield Window(text, start, stop, first_line)
                dropped = max(0, stop - _OVERLAP)
                first_line += text.count("\n", 0, dropped)
                text, start = text[dropped:], stop - dropped
    yield Window(text, start, len(text), first_line)
