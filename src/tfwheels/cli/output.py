"""Results go to standard output; progress and errors go to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

from tfwheels.errors import Error, Problems
from tfwheels.redaction import mask

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    """Text from a wheel or a log, unable to steer the terminal, and with no secret in it."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", mask(text))


def result(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # Standard error escapes what it must by itself.
    try:
        print(plain(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except OSError as error:
        error.filename = "standard output"
        raise


def documents(each: Sequence[object]) -> None:
    """As JSON: the one document of a single target, or a list of those of several."""
    result(json.dumps(each if len(each) > 1 else each[0], indent=2))


def note(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns that are never cut or folded, so that names and hashes can be copied."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        result("  ".join(map(str.ljust, line, widths)).rstrip())


def error(problem: Error, lead: str = "error: ", indent: str = "  ") -> None:
    note(lead + problem.message.replace("\n", f"\n{indent}"))
    if isinstance(problem, Problems):
        for each in problem.errors:
            error(each, f"{indent}- ", f"{indent}  ")
    else:
        note(f"{indent}remedy: " + problem.remedy.replace("\n", f"\n{indent}"))
