"""Reads a command line. As with invoke, it may hold several verbs, which run in turn.

Neither invoke's parser nor argparse would do: the first cannot take a list of paths, and the
second refuses a value that starts with a dash, as in `--bazel-flag --copt=-g`.
"""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tfwheels.cli.verb import Option, Verb, find, verbs
from tfwheels.errors import Error, choices

HELP = ("--help", "-h")
_PATHS = ("DIR", "FILE", "PATH", "WHEEL")


@dataclass
class Call:
    verb: Verb
    values: dict[str, Any] = field(default_factory=dict)
    help: bool = False

    def give(self, option: Option, text: str) -> None:
        if option.value in _PATHS and (not text or re.match(r"\w+://", text)):
            given = "an address" if text else "nothing"
            raise Error(f"{option.flag} is given {given}.", "Give it a path on this machine.")
        text = os.path.expanduser(text)  # noqa: PTH111  The shell leaves the ~ of --out=~/site.
        if option.repeatable:
            self.values.setdefault(option.name, []).append(text)
        elif self.values.setdefault(option.name, text) != text:
            message = f"{option.flag} is given twice, and {self.verb.name} takes only one."
            raise Error(message, "Leave one out, or run the command once for each.")


def parse(words: Sequence[str]) -> list[Call]:
    calls, left = [], deque(words)
    while left:
        word = left.popleft()
        if not (verb := find(word)):
            raise Error(f"There is no verb called {word}.", choices(word, _names()))
        calls.append(_read(verb, left))
    return calls


def _names() -> Iterator[str]:
    return (verb.name for verb in verbs())


def _read(verb: Verb, left: deque[str]) -> Call:
    """Takes one verb's words off the front of `left`."""
    call, options = Call(verb), verb.options
    subject = next((option for option in options.values() if option.positional), None)
    loose: list[tuple[Option | None, str]] = []  # Words with no flag, and the last flag before.
    last = None

    def lacking() -> bool:
        return bool(subject and subject.required and subject.name not in call.values)

    while left and not (find(left[0]) and (loose or not lacking())):
        word = left.popleft()
        flag, equals, value = word.partition("=")
        if word == "--":
            loose += [(None, left.popleft()) for _ in range(len(left))]
        elif word in HELP:
            call.help = True
        elif word == "-" or not word.startswith("-"):
            loose.append((last, word))
        else:
            if not (last := options.get(flag)):
                flag = flag if flag.startswith("--") else flag[:2]  # As in -pSECRET.
                raise Error(f"{verb.name} has no flag {flag}.", choices(flag, options))
            if not last.value:
                if equals:
                    raise Error(f"{flag} takes no value.", f"Write {flag} alone, or leave it out.")
                call.values[last.name] = True
            elif equals:
                call.give(last, value)
            elif left and left[0] not in (*options, *HELP):
                call.give(last, left.popleft())
            elif not {*HELP} & {*left}:
                raise Error(f"{flag} needs a value.", f"Write {flag} {last.value}.")
    if call.help:
        return call

    see = f"`tfwheels {verb.name} --help` shows what it takes."
    if subject and lacking() and not loose:
        example = f"tfwheels {verb.name} {verb.examples[0]}"
        raise Error(f"{verb.name} needs a {subject.value}.", f"For example: {example}")
    if subject and not subject.repeatable and subject.name not in call.values:
        # In `--python 3.9 3.10 2.6`, the recipe is the last word, though `doctor` may lack one.
        alone = [each for each in loose if not (each[0] and each[0].repeatable)]
        alone += [each for each in loose[-1:] if subject.required or each[1][:2] != "3."]
        if alone:
            loose.remove(alone[0])
            call.give(subject, alone[0][1])
    for before, word in loose:
        owner = next((each for each in (subject, before) if each and each.repeatable), None)
        if not owner:
            raise Error(f"{verb.name} does not take {word}.", see)
        call.give(owner, word)
    return call
