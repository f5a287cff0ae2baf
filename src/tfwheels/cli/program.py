"""Runs a command line as any other program would: errors have no traceback, and a status."""

import os
import signal
import sys

from tfwheels._version import __version__
from tfwheels.cli import output, usage
from tfwheels.cli.arguments import HELP, parse
from tfwheels.errors import Error


def run(words: list[str]) -> None:
    try:
        _dispatch(words)
    except Error as error:
        output.error(error)
        raise SystemExit(1) from None
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(128 + signal.SIGPIPE) from None
    except OSError as error:
        output.error(Error.from_os(error))
        raise SystemExit(1) from None


def _dispatch(words: list[str]) -> None:
    if words[:1] in (["--version"], ["-V"]):
        return output.result(f"tfwheels {__version__}")
    if words and words[0] in (*HELP, "help"):
        words = [words[1], "--help"] if words[1:] and words[1] not in HELP else []
    if not words:
        return output.result(usage.overview())
    if words[0].startswith("-"):
        flag = words[0].partition("=")[0] if words[0].startswith("--") else words[0][:2]
        raise Error(f"{flag} is before the verb.", "Put the verb first. --help lists the verbs.")
    calls = parse(words)
    if asking := next((call for call in calls if call.help), None):
        return output.result(usage.of(asking.verb))
    for call in calls:
        call.verb.run(call.values)
    return None
