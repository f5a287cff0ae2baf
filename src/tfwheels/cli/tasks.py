"""invoke: `invoke VERB FLAGS` is `tfwheels VERB FLAGS`.

invoke reads the options before the verb, and does its own listing and completion. The verb and all
that follows are read by `arguments`, so that the two commands cannot differ.
"""

import logging
import sys
from itertools import takewhile
from pathlib import Path
from typing import Any

from invoke.collection import Collection
from invoke.context import Context
from invoke.exceptions import ParseError
from invoke.parser.argument import Argument
from invoke.parser.parser import Parser
from invoke.program import Program
from invoke.tasks import Task

from tfwheels._version import __version__
from tfwheels.cli import main
from tfwheels.cli.verb import ALIASES, Verb, verbs
from tfwheels.errors import Error


def namespace() -> Collection:
    """For tasks.py. invoke loads that just before it would parse the verb: so this runs it."""
    logging.disable()  # With -d, every library would show the addresses that we are given.
    program = Path(sys.argv[0])  # With `python -m invoke`, that is invoke/__main__.py.
    invoked = {"inv", "invoke"} & {program.name, program.parent.name}
    if not invoked or (words := _ours(sys.argv[1:])) is None:
        return _listing()
    main(words)
    raise SystemExit


def run(words: list[str]) -> None:
    """For `tfwheels`, when it is given an option of invoke's first."""
    if (ours := _ours(words)) is None:
        Program(__version__, _listing(), name="tfwheels").run(["tfwheels", *words])
    elif ours and ours[0].startswith("-"):
        raise Error(f"{ours[0].partition('=')[0]} is before the verb.", "Put the verb first.")
    else:
        main(ours)


def _ours(words: list[str]) -> list[str] | None:
    """The command line without invoke's options, unless one of those is the whole request."""
    try:
        parsed = Parser(initial=Program().initial_context, ignore_unknown=True).parse_argv(words)
    except ParseError:
        return None
    given = {name: argument.value for name, argument in parsed[0].args.items()}
    if any(given[name] for name in ("list", "complete", "print-completion-script", "version")):
        return None
    if isinstance(given["help"], str):
        return [given["help"], "--help"]
    if given["help"] or not parsed.unparsed:
        return []
    verb, *rest = words[len([*takewhile("--".__ne__, words)]) - len(parsed.unparsed) :]
    return [verb, *["--dry"] * given["dry"], *rest]


class _Listed(Task[Any]):
    """A verb, as far as invoke's listing and completion need it."""

    def __init__(self, verb: Verb) -> None:
        def body(_: Context) -> None:
            main([verb.name])

        body.__doc__ = verb.description
        aliases = [alias for alias, name in ALIASES.items() if name == verb.name]
        super().__init__(body, name=verb.name, aliases=aliases)
        self.options = list(verb.options.values())

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[Argument]:
        return [Argument(each.flag[2:], kind=str if each.value else bool) for each in self.options]


def _listing() -> Collection:
    return Collection(*map(_Listed, verbs()))
