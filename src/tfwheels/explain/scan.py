"""Finds the known messages in a log, and settles what each means."""

import heapq
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import islice
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.explain import course, facts
from tfwheels.explain.first_error import ErrorSearch, FirstError
from tfwheels.explain.log import Line, Position, Window, windows
from tfwheels.explain.message import Kind, Message, messages
from tfwheels.explain.secrets import without_secrets
from tfwheels.explain.signature import Vocabulary

_QUOTES = 5  # For each kind.
_WEIGHED = 50  # Matches of one message in a window. A failed link repeats its own without end.

_HANDLED = re.compile(r"[^\n]*\n(?:[^\n]{0,60}\n)?[^\n]{0,60}During handling of the above")
_COMPILE_ERROR = re.compile(r"\S:\d+:\d+: error: ")


class _Weight(IntEnum):
    """Only the weightiest sightings are shown."""

    SURVIVED = 0  # An aside, or a symptom after which the run went on to succeed.
    OUTCOME = 1  # Of these only the first is shown, since the others follow from it.
    HANDLED = 2  # A symptom that Python caught, before it failed of something else.
    WEAK = 3
    SYMPTOM = 4
    CAUSE = 5

    @classmethod
    def of(
        cls, message: Message, kind: Kind, fields: Mapping[str, str], match: re.Match[str]
    ) -> "_Weight":
        if course.is_aside(fields["before"], fields["after"]):
            return cls.SURVIVED
        if message.outcome:
            return cls.OUTCOME
        if kind.weak or _is_later_error(fields):
            return cls.WEAK
        if not kind.symptom:
            return cls.CAUSE
        if course.has_success(fields["after"]):
            return cls.SURVIVED
        return cls.HANDLED if _HANDLED.match(match.string, match.end()) else cls.SYMPTOM


_Failure = tuple[str, Kind, Mapping[str, str], re.Match[str], _Weight]


@dataclass(frozen=True)
class Diagnosis:
    kind: str
    cause: str
    remedy: str
    lines: tuple[Line, ...]

    def __str__(self) -> str:
        quoted = [f"  {line}" for line in self.lines]
        return "\n".join([f"{self.kind}: {self.cause}", *quoted, f"  remedy: {self.remedy}"])


@dataclass(frozen=True)
class Explanation:
    diagnoses: list[Diagnosis]  # In the order in which they first show.
    first_error: FirstError | None  # Where they are at most symptoms.


@dataclass
class _Sighting:
    kind: Kind
    fields: Mapping[str, str]
    position: Position
    weight: _Weight
    latest: Position
    quotes: list[list[Line]] = field(default_factory=list)

    @property
    def is_passing(self) -> bool:
        return self.kind.passing or self.weight == _Weight.SURVIVED

    def diagnosis(self, name: str) -> Diagnosis:
        texts = (
            without_secrets(each.format_map(self.fields))
            for each in (self.kind.cause, self.kind.remedy)
        )
        lines = {line.number: line for quote in self.quotes for line in quote}
        return Diagnosis(name, next(texts), next(texts), tuple(lines.values()))


class _Stretch:
    """What was seen in a part of the log."""

    def __init__(self) -> None:
        self._seen: dict[str, _Sighting] = {}
        self._search = ErrorSearch()

    def read(self, window: Window, failures: list[_Failure]) -> None:
        self._search.read(window)
        for name, kind, fields, match, weight in failures:
            if not window.start <= match.start() < window.stop:
                continue
            position = window.position(match)
            if name not in self._seen or self._seen[name].weight < weight:
                self._seen[name] = _Sighting(kind, fields, position, weight, position)
            sighting = self._seen[name]
            sighting.latest = max(sighting.latest, position)
            if len(sighting.quotes) < _QUOTES:
                sighting.quotes.append(window.quote(match))

    def is_empty(self) -> bool:
        return not (self._seen or self._search.result())

    def explanation(self) -> Explanation:
        stop = self._search.fatal_at or (0, 0)
        seen = {
            name: each
            for name, each in self._seen.items()
            if not each.is_passing or each.latest >= stop
        }
        most = max((each.weight for each in seen.values()), default=None)
        shown = sorted((n for n in seen if seen[n].weight == most), key=lambda n: seen[n].position)
        shown = shown[:1] if most == _Weight.OUTCOME else shown
        diagnoses = [seen[name].diagnosis(name) for name in shown]
        first = None if most == _Weight.CAUSE else self._search.result()
        is_quoted = first and any(first.line in each.lines for each in diagnoses)
        says_enough = is_quoted and most in (_Weight.SYMPTOM, _Weight.SURVIVED)
        return Explanation(diagnoses, None if says_enough else first)


def explain(path: Path) -> list[Diagnosis]:
    return examine(path).diagnoses


def examine(log: Path | io.BufferedReader) -> Explanation:
    """An open file or pipe is read to its end and closed."""
    progress = course.Progress()
    earlier, last = _Stretch(), _Stretch()  # Before and since the run's last success.
    try:
        with log.open("rb") if isinstance(log, Path) else log as file:
            for index, each in enumerate(windows(file)):
                window = replace(each, index=index)
                failures = list(_failures(window))
                if (point := progress.read(window)) is not None:
                    last.read(replace(window, stop=point), failures)
                    earlier, last = earlier if last.is_empty() else last, _Stretch()
                last.read(replace(window, start=point or window.start), failures)
    except OSError as error:
        where = log if isinstance(log, Path) else "the log"
        raise Error(
            f"Cannot read {where}: {error.strerror or error}.",
            "Give the path of a log file, or - to read standard input.",
        ) from error
    return (earlier if last.is_empty() else last).explanation()


def _failures(window: Window) -> Iterator[_Failure]:
    vocabulary = Vocabulary(window.text)
    explained: set[int] = set()
    for name, message, signatures in messages():
        found = [window.find(each.pattern) for each in signatures if each.may_be_in(vocabulary)]
        matches = heapq.merge(*found, key=re.Match.start)
        for match in islice((m for m in matches if _is_failure(message, window, m)), _WEIGHED):
            start, _ = window.extent(match)
            fields = facts.Fields(window, match)
            if start not in explained and (meaning := _meaning(name, message, fields)):
                explained.add(start)
                yield *meaning, match, _Weight.of(message, *meaning[1:], match)


def _is_later_error(fields: Mapping[str, str]) -> bool:
    """A compiler's errors after its first often only follow from that one."""
    earlier = fields["before"].rpartition("\n")[0].rpartition("ERROR: ")[2]
    return all(_COMPILE_ERROR.search(text) for text in (fields["line"], earlier))


def _is_failure(message: Message, window: Window, match: re.Match[str]) -> bool:
    lead = window.text[window.extent(match)[0] : match.start()]
    return not (course.is_quoted(lead) or (not message.in_warnings and course.is_warning(lead)))


def _meaning(
    name: str, message: Message, given: facts.Fields
) -> tuple[str, Kind, facts.Fields] | None:
    if (fields := message.fit(given)) is None:
        return None
    for each, kind in message.kinds.items():
        if (more := kind.fit(fields)) is not None:
            return (kind.name or each, kind, more) if kind.cause else None
    return (message.name or name, message, fields) if message.cause else None
