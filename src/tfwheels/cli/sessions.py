"""nox sessions: `nox -s build-RECIPE -- FLAGS` is `tfwheels build RECIPE FLAGS`."""

import logging
import os
import re
import sys
from itertools import takewhile

import nox

from tfwheels.cli import main, output
from tfwheels.errors import Error
from tfwheels.recipe import catalog


def register_builds() -> None:
    """One session for each recipe file.

    nox reads a session's name as Python, where 2.2 equals 2.20. So when builds are named, only
    those exist. That includes any with no recipe, whose error can then suggest the nearest.
    """
    try:
        names = _typed() or list(catalog.entries())
    except Error as error:  # The sessions that build nothing still work.
        output.error(error, "warning: ")
        return
    for name in names:
        _register(name)


def _typed() -> list[str]:
    words = [*takewhile("--".__ne__, sys.argv), *os.environ.get("NOXSESSION", "").split(",")]
    matches = (re.fullmatch(r"(?:--sessions?=|-[se])?build-(\S+)", word) for word in words)
    return list(dict.fromkeys(match[1] for match in matches if match))


def _register(recipe: str) -> None:
    def build(session: nox.Session) -> None:
        if recipe not in _typed():
            session.skip(f"A build takes long, so it runs only by name: nox -s {session.name}")
        logging.disable(logging.WARNING)  # nox would show every library's debug messages.
        try:
            with session.chdir(session.invoked_from):
                main(["build", recipe, *session.posargs])
        except SystemExit as end:
            if end.code:
                session.error("the build failed")
        finally:
            logging.disable(logging.NOTSET)

    build.__doc__ = f"Build the recipe {recipe}. For its flags, add: -- --help"
    nox.session(name=f"build-{recipe}", python=False, default=False)(build)
