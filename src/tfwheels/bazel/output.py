"""Reads what Bazel reports."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

_PROGRESS = re.compile(r"\[([\d,]+) / ([\d,]+)\] ?([^;]*)")
_PROCESSES = re.compile(r"(?m)^INFO: \d+ process(?:es)?: (.*)\.$")


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    doing: str


def progress(line: str) -> Progress | None:
    if match := _PROGRESS.match(line):
        return Progress(_number(match[1]), _number(match[2]), match[3])
    return None


def _number(text: str) -> int:
    return int(text.replace(",", ""))


@dataclass(frozen=True)
class Counts:
    """`checked` is how many actions Bazel considered, if it says so."""

    executed: int
    checked: int


def counts(events: Path) -> Counts:
    """Read a file that --build_event_json_file wrote."""
    with events.open("rb") as lines:
        found = [json.loads(line) for line in lines if b'"actionSummary"' in line]
    summary = found[-1]["buildMetrics"]["actionSummary"] if found else {}
    executed = int(summary.get("actionsExecuted", 0))
    hits = summary.get("actionCacheStatistics", {}).get("hits", 0)
    return Counts(executed, executed + hits)


@dataclass(frozen=True)
class Processes:
    """The executed actions that need a program. Bazel does the rest, such as symlinks, itself."""

    cached: int
    remote: int
    local: int


def processes(printed: str) -> Processes:
    """Read the last summary that Bazel printed. Older releases leave it out of their events."""
    summary = "".join(_PROCESSES.findall(printed)[-1:])
    ways = {way: int(count) for count, way in re.findall(r"(\d+) ([^,]+)", summary)}
    ways.pop("internal", None)
    cached = sum(count for way, count in ways.items() if "cache hit" in way)
    remote = ways.get("remote", 0)
    return Processes(cached, remote, sum(ways.values()) - cached - remote)
