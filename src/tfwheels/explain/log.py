"""Reads a log in overlapping windows, so that neither its size nor a line's length matters."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tfwheels.errors import Error
from tfwheels.explain.secrets import without_secrets
from tfwheels.files import as_text, human_size

MAX_UNPACKED = 2 * 10**9  # Of a compressed log.

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\(B)|\^\[\[[\d;]{0,20}m")
_CHUNK = 1 << 20
_OVERLAP = 8192  # Room for a match and for what is read around it.
_NEAR = 4000  # Characters on each side of a match that may bear on its meaning.
_QUOTED = 600  # The same, for a quotation: enough for Bazel's URLs and hashes.

_STREAMS: dict[bytes, Callable[[io.BufferedReader], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
}
_ZIP = b"PK\3\4"
_UNREAD = (
    *(b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"\x04\x22\x4d\x18", b"Rar!\x1a"),  # Zstandard, 7z, LZ4.
    *(b"\x89PNG", b"\xff\xd8\xff", b"%PDF", b"\x7fELF"),
    *(_ZIP, *_STREAMS),  # One inside another.
)


Position = tuple[int, int]  # Of a line: which window it is in, and where it starts there.


class Line(NamedTuple):
    number: int  # As `grep -n` counts.
    text: str
    member: str = ""  # The file that it is in, if the log is a zip archive.

    def __str__(self) -> str:
        return f"{self.member}{', ' * bool(self.member)}line {self.number}: {self.text}"


@dataclass(frozen=True)
class Window:
    """Answers for the matches that begin from `start` to `stop`. The rest of `text` is context."""

    text: str
    start: int
    stop: int
    first_line: int
    member: str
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
        return [
            Line(n, each.strip(), self.member) for n, each in enumerate(text.split("\n"), first)
        ]


def windows(log: io.BufferedReader) -> Iterator[Window]:
    """Of plain text, of gzip, xz or bzip2, or of each file in a zip archive."""
    unpacked = 0
    try:
        for member, stream in _unpacked(log):
            if stream.peek(8).startswith(_UNREAD):
                raise Error(
                    f"{member or 'The log'} is not text, nor text in gzip, xz, bzip2 or zip.",
                    "Unpack it, and give the file of text.",
                )
            for window in _windows(stream, member):
                unpacked += (window.stop - window.start) * (stream is not log)
                if unpacked > MAX_UNPACKED:
                    message = f"The log unpacks to more than {human_size(MAX_UNPACKED)}."
                    raise Error(message, "Unpack it yourself, and give the part that matters.")
                yield window
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        remedy = "Download it again, or unpack what can be saved of it and give that."
        raise Error(f"The log cannot be unpacked: {error}.", remedy) from error


def _unpacked(log: io.BufferedReader) -> Iterator[tuple[str, Any]]:
    head = log.peek(8)
    if not head.startswith(_ZIP):
        opened = (unpack(log) for magic, unpack in _STREAMS.items() if head.startswith(magic))
        yield "", next(opened, log)
        return
    with tempfile.TemporaryFile() as copy:  # A zip's table of contents is at the end of the pipe.
        shutil.copyfileobj(log, copy)
        with zipfile.ZipFile(copy) as archive:
            yield from ((entry.filename, archive.open(entry)) for entry in archive.infolist())


def _windows(log: io.BufferedReader, member: str) -> Iterator[Window]:
    text, start, first_line = "", 0, 1
    while (head := log.peek(4)).startswith(bytes(4)):  # Rotating a log that is open leaves these.
        log.read(len(head) - len(head.lstrip(b"\0")))
    with as_text(log, newline="") as reader:
        while chunk := reader.read(_CHUNK):
            text = text[:start] + _in_english(_ESCAPE.sub("", text[start:] + chunk))
            if (stop := len(text) - _OVERLAP) > start:
                yield Window(text, start, stop, first_line, member)
                dropped = max(0, stop - _OVERLAP)
                first_line += text.count("\n", 0, dropped)
                text, start = text[dropped:], stop - dropped
    yield Window(text, start, len(text), first_line, member)


def _in_english(text: str) -> str:
    for english, others in _translations().items():
        for other in others:
            text = text.replace(other, english)
    return text


@cache
def _translations() -> dict[str, list[str]]:
    data = Path(__file__).with_name("translations.toml").read_bytes()
    return msgspec.toml.decode(data, type=dict[str, list[str]])
