"""What --help prints."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator
from typing import get_args

from tfwheels.cli.verb import Group, Option, Verb, verbs


def overview() -> str:
    every = verbs()
    lines = [
        "TensorFlow wheels for the machines that upstream does not serve.",
        "",
        "Usage: tfwheels VERB [FLAGS]",
    ]
    examples = []
    for group in get_args(Group):
        members = [verb for verb in every if verb.group == group]
        rows = [(verb.name, verb.description.splitlines()[0]) for verb in members]
        lines += ["", f"{group}:", *_columns(rows, 12)]
        examples.append(_example(members[0], members[0].examples[0]))
    lines += ["", "Examples:", *examples, ""]
    return "\n".join([*lines, "`tfwheels VERB --help` shows a verb's flags, with more examples."])


def of(verb: Verb) -> str:
    options = verb.options.values()
    subjects = [_subject(option) for option in options if option.positional]
    usage = " ".join(["Usage: tfwheels", verb.name, *subjects, *(["[FLAGS]"] if options else [])])
    rows = [(_spelling(option), option.help) for option in options]
    flags = ["", "Flags:", *_columns(rows, max(len(row[0]) for row in rows))] if rows else []
    examples = [_example(verb, example) for example in verb.examples]
    return "\n".join([verb.description, "", usage, *flags, "", "Examples:", *examples])


def _subject(option: Option) -> str:
    return option.value if option.required else f"[{option.value}{'...' * option.repeatable}]"


def _spelling(option: Option) -> str:
    flag = f"[{option.flag}]" if option.positional else option.flag
    return f"{flag} {option.value}{'...' * option.repeatable}".rstrip()


def _example(verb: Verb, example: str) -> str:
    return f"  tfwheels {verb.name} {example}".rstrip()


def _columns(rows: Iterable[tuple[str, str]], width: int) -> Iterator[str]:
    room = max(shutil.get_terminal_size((100, 24)).columns - width - 4, 30)
    for name, text in rows:
        for index, line in enumerate(textwrap.wrap(text, room, break_on_hyphens=False)):
            yield f"  {'' if index else name:{width}}  {line}"
