"""`invoke VERB FLAGS` in a checkout is `tfwheels VERB FLAGS`.

invoke loads this file just before it would parse the verb. So the verb is run from here, and the
two commands cannot differ. invoke itself only lists the verbs and completes their names.
"""

import logging
import os
import sys
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

from invoke import Collection, Program, Task
from invoke.parser import Parser

if not find_spec("tfwheels"):  # This is the user's own invoke, so the checkout's takes over.
    os.execv(Path(__file__).with_name("bootstrap"), ["bootstrap", "invoke", *sys.argv[1:]])

from tfwheels.cli import main
from tfwheels.cli.verb import Verb, verbs

logging.disable()  # With -d, invoke would show every argument, and an address may hold a password.


def listed(verb: Verb) -> Task:
    def body(_: object) -> None:
        main([verb.name])

    body.__doc__ = verb.description
    return Task(body, name=verb.name)


def our_words(words: list[str]) -> list[str] | None:
    """The command line from the verb on, or None if it asks only for invoke's own listing."""
    parsed = Parser(initial=Program().initial_context, ignore_unknown=True).parse_argv(words)
    given = {name: argument.value for name, argument in parsed[0].args.items()}
    if given["list"] or given["complete"]:
        return None
    if given["help"] or not parsed.unparsed:
        return [given["help"], "--help"] if isinstance(given["help"], str) else []
    start = len([*takewhile("--".__ne__, words)]) - len(parsed.unparsed)
    # invoke would swallow its own --dry, and then publish. So it is passed on, to be refused.
    return [words[start], *["--dry"] * given["dry"], *words[start + 1 :]]


program = Path(sys.argv[0])  # With `python -m invoke`, that is invoke/__main__.py.
is_invoked = {"inv", "invoke"} & {program.name, program.parent.name}
if is_invoked and (words := our_words(sys.argv[1:])) is not None:
    main(words)
    raise SystemExit
ns = Collection(*map(listed, verbs()))
