"""Reads what Bazel reports."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

_PROGRESS = re.compile(r"\[([\d,]+) / ([\d,]+)\] ?([^;]*)")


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

    run: int
    checked: int


def counts(events: Path) -> Counts:
    """Read a file that --build_event_json_file wrote."""
    with events.open("rb") as lines:
        found = [json.loads(line) for line in lines if b'"actionSummary"' in line]
    summary = found[-1]["buildMetrics"]["actionSummary"] if found else {}
    executed = int(summary.get("actionsExecuted", 0))
    runners = summary.get("runnerCount", ())
    fetched = sum(each.get("count", 0) for each in runners if "cache hit" in each["name"])
    hits = summary.get("actionCacheStatistics", {}).get("hits", 0)
    return Counts(executed - fetched, executed + hits)
