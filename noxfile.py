"""A build session for each file in recipes/, and the project's own checks."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import nox

if not find_spec("tfwheels"):  # This is the user's own nox, so the checkout's takes over.
    os.execv(Path(__file__).with_name("bootstrap"), ["bootstrap", "nox", *sys.argv[1:]])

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
    session.run(sys.executable, "scripts/tables.py", "--check")


@nox.session(python=False, default=False)
def tables(session: nox.Session) -> None:
    """Write the docs' tables of recipes, boards and CPUs."""
    session.run(sys.executable, "scripts/tables.py")


@nox.session(python=False, default=False)
def tests(session: nox.Session) -> None:
    """Run the quick tests, which download nothing. Arguments go to pytest."""
    session.run(sys.executable, "-m", "pytest", "-n", "auto", "--dist=worksteal", *session.posargs)


@nox.session(python=False, default=False)
def integration(session: nox.Session) -> None:
    """Run the tests that download Bazel, compilers and Pythons, and build small projects."""
    chosen = "downloads and not slow and not proof"
    session.run(sys.executable, "-m", "pytest", "-m", chosen, *session.posargs)


@nox.session(python=False, default=False)
def proofs(session: nox.Session) -> None:
    """Run the slow proofs: released wheels, containers and real compiles."""
    session.run(sys.executable, "-m", "pytest", "-m", "proof or slow", *session.posargs)


@nox.session(python=False, default=False)
def trials(session: nox.Session) -> None:
    """Compile and run real code for each release, architecture and kind of CPU, and record it."""
    tests = Path(__file__).with_name("tests")
    env = {"PYTHONPATH": f"{tests}:{tests / 'fixtures'}"}
    try:
        session.run(sys.executable, "-m", "trials.run", *session.posargs, env=env)
    finally:
        session.run(sys.executable, "scripts/tables.py")


@nox.session(python=False, default=False)
def farm(session: nox.Session) -> None:
    """Start BuildGrid with two workers on loopback, build through it, and stop it."""
    proofs = ("-m", "proof", "tests/proofs/test_farm.py")
    session.run(sys.executable, "-m", "pytest", *proofs, *session.posargs)


@nox.session(python=False, default=False)
def benchmark(session: nox.Session) -> None:
    """Time a cold build of lite-2.22 for aarch64, each further Python, and a repeat."""
    session.run(sys.executable, "benchmarks/build_costs.py", *session.posargs)


@nox.session(python=False, default=False)
def requirements(session: nox.Session) -> None:
    """Write requirements.txt, which ./bootstrap installs, from pyproject.toml."""
    options = ("--extra=dev", "--universal", "--generate-hashes", "--python-version=3.11")
    output = ("--no-header", "--no-annotate", "--quiet", "--output-file=requirements.txt")
    compile_ = (sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml")
    session.run(*compile_, *options, *output, *session.posargs)
