"""The first real error in a log, with its file and target, for when its cause is not known."""

import heapq
import re
from dataclasses import dataclass

from tfwheels.explain import course, speaker
from tfwheels.explain.log import Line, Position, Window
from tfwheels.explain.secrets import without_secrets
from tfwheels.explain.signature import plain

_WEIGHED = 2000  # Different lines of one window. A log of nothing but errors is not read whole.
_NO_DIGITS = dict.fromkeys(b"0123456789")
_HINTS = (
    *("rror", "RROR", "FATAL", "atal", "xception", "FAILED", "failed", "*** ", "undefined", "E: "),
    *("Segmentation", "segfault", "Aborted", "Killed", "core dumped", "Traceback (most"),
    *("ld:", "ld.bfd:", "o such ", "annot ", "an't ", "not found", "denied", "not supported"),
)
_NOISE = re.compile(
    r"(?i:warning)\]?:|\bnote:|\b[WI](?: \w+/|\d{4} )|(?:^|\s)\d{1,5}\s\|\s|\b(?:raise|except) "
    r"|Unable to register cu\w+ factory|failed call to cuInit|dependency resolver|_configtest"
)
_ACTION = re.compile(r"ERROR: .*(?:BUILD|\.bazel|WORKSPACE):\d+.*\bfailed")
# From a tool's own words for what is wrong, to a report that something else has failed.
_RANKS = (
    re.compile(
        r"\S:\d+(?::\d+)?: (?:fatal |internal compiler )?[Ee]rror\b|\bError in \w+: |CMake Error"
        r"|(?:^|\s)(?!CalledProcess)(?!subprocess)[\w.]*(?:\wError|Exception): |\bF \w+/"
        r"|\b(?:gcc|g\+\+|cc1\w*|clang\S*): (?:fatal )?error: (?!linker command)"
        r"|internal error|undefined (?:reference|symbol)"
    ),
    re.compile(r"\b(?:ERROR|FATAL)\b|\b(?:[Ee]rror|[Ff]atal): |\bE: |[Ss]eg\w* ?fault|Aborted"),
    re.compile(r"\bFAILED\b|\*\*\* |[a-z]Error\b|Killed|core dumped|Traceback \(most"),
)
_COMPLAINT = len(_RANKS)  # The rank of a program's other refusals, and of an aside.
_REFUSAL = re.compile(r"[Nn]o such |[Cc]an(?:not|'t) |not (?:found|supported)|denied|failed")
_LINKER_REMARK = re.compile(
    r"[Ii]n function|skipping incompatible|: *$|\b(?:ar|ranlib): |Erratum|ignor"
)
_SOURCE_FILE = re.compile(r"([\w./+@~-]{1,300}(?:\.\w+|BUILD|WORKSPACE):\d+)[: ]")
_FRAME = re.compile(r"File '([^'<]+)', line (\d+)")
_TARGET = re.compile(r"(?:rule|target|Target|genrule) '?(@{0,2}[\w.~+-]*//[^\s')]+)")


@dataclass(frozen=True)
class FirstError:
    line: Line
    file: str | None
    target: str | None

    def __str__(self) -> str:
        places = {"file": self.file, "target": self.target}
        return "\n".join([f"  {self.line}", *(f"  {k}: {v}" for k, v in places.items() if v)])


class ErrorSearch:
    """Keeps the first line of the best rank."""

    def __init__(self) -> None:
        self.fatal_at: Position | None = None  # Of that line, if such a line ends a program.
        self._rank = _COMPLAINT + 1
        self._found: tuple[Line, str | None] | None = None
        self._targets: dict[bool, str] = {}  # By whether it is the one whose action failed.

    def read(self, window: Window) -> None:
        end, seen = 0, set[str]()
        if self._rank == 0 and self.fatal_at and window.index > self.fatal_at[0] + 1:
            return  # A target that is named this much later is not that line's.
        hints = [window.find(re.compile(re.escape(each))) for each in _HINTS if each in window.text]
        for match in heapq.merge(*hints, key=re.Match.start):
            if (self._rank == 0 and True in self._targets) or len(seen) > _WEIGHED:
                return
            if match.start() < end:
                continue
            start, end = window.extent(match)
            if (wording := window.text[start:end].translate(_NO_DIGITS)) in seen:
                continue
            if _NOISE.search(text := plain(window.text[start:end])):
                continue
            seen.add(wording)
            if target := _TARGET.search(text):
                self._targets.setdefault(bool(_ACTION.search(text)), without_secrets(target[1]))
            if (rank := _rank(text, self._rank)) is None:
                continue
            before = plain(window.before(match))
            if course.is_aside(before, plain(window.after(match))):
                rank = _COMPLAINT
            if rank < self._rank:
                self._rank = rank
                self._found = window.quote(match)[0], _file(text, before)
                self.fatal_at = window.position(match) if rank == 0 else None

    def result(self) -> FirstError | None:
        target = self._targets.get(True) or self._targets.get(False)
        return FirstError(*self._found, target) if self._found else None


def _rank(line: str, limit: int) -> int | None:
    """If it is better than the limit."""
    role = speaker.role(line)
    if role == "linker" and not _LINKER_REMARK.search(line):
        return 0 if limit else None
    ranks = (rank for rank, pattern in enumerate(_RANKS[:limit]) if pattern.search(line))
    is_complaint = role and limit > _COMPLAINT and _REFUSAL.search(line)
    return next(ranks, _COMPLAINT if is_complaint else None)


def _file(line: str, before: str) -> str | None:
    if named := _SOURCE_FILE.search(line):
        return without_secrets(named[1])
    frames = _FRAME.findall("\n".join(before.split("\n")[-6:]))
    return without_secrets(":".join(frames[-1])) if frames else None
