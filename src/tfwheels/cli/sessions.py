"""nox sessions: `nox -s build-RECIPE -- FLAGS` is `tfwheels build RECIPE FLAGS`."""

import argparse
import logging
import os
import re
import sys
from itertools import takewhile

from tfwheels.cli import main, output
from tfwheels.errors import Error
from tfwheels.recipe import catalog
from tfwheels.run import deadline


def register_builds() -> None:
    """One session for each recipe file.

    nox reads a session's name as Python, where 2.2 equals 2.20. So when builds are named, only
    those exist. That includes any with no recipe, whose error then lists those that exist.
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


def _pythons() -> list[str]:
    """Those after nox's -p, which it uses to filter sessions and does not pass on."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    default = os.environ.get("NOXPYTHON", "").replace(",", " ").split()
    parser.add_argument("-p", "--pythons", "--python", nargs="*", default=default)
    return list(parser.parse_known_args([*takewhile("--".__ne__, sys.argv[1:])])[0].pythons)


def _register(recipe: str) -> None:
    import nox  # Only a checkout has it, and `tfwheels --help` imports every file here.

    pythons = _pythons()

    def build(session: nox.Session) -> None:
        if recipe not in _typed():
            session.skip(f"A build takes long, so it runs only by name: nox -s {session.name}")
        forced = [session.python] if isinstance(session.python, str) else []  # By nox's -P.
        flags = [f"--python={python}" for python in pythons or forced]
        logging.disable(logging.WARNING)  # nox would show every library's debug messages.
        try:
            with session.chdir(session.invoked_from):
                main(["build", recipe, *flags, *session.posargs])
        except SystemExit as end:
            if end.code == deadline.STATUS:  # nox would make it a plain failure.
                raise
            if end.code:
                session.error("the build failed")
        finally:
            logging.disable(logging.NOTSET)

    build.__doc__ = f"Build the recipe {recipe}. For its flags, add: -- --help"
    # One session builds for all of them; bearing the first lets it through the filter.
    python = pythons[0] if pythons else False
    nox.session(name=f"build-{recipe}", python=python, venv_backend="none", default=False)(build)
