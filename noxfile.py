"""A build session for each file in recipes/, and the project's own checks."""

import sys
from pathlib import Path

import nox

from tfwheels.cli.sessions import register_builds

register_builds()


@nox.session(python=False)
def lint(session: nox.Session) -> None:
    """Check style, types, the direction of imports, and every recipe."""
    session.run(sys.executable, "-m", "ruff", "check")
    session.run(sys.executable, "-m", "ruff", "format", "--check")
    session.run(sys.executable, "-m", "mypy")
    session.run(Path(sys.executable).with_name("lint-imports"))
    session.run(sys.executable, "-m", "tfwheels", "recipes")


@nox.session(python=False, default=False)
def tests(session: nox.Session) -> None:
    """Run the tests. Arguments go to pytest."""
    session.run(sys.executable, "-m", "pytest", *session.posargs)
