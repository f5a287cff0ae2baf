"""nox, invoke and tfwheels are one program."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from miniature_lite import CHECKOUT

BIN = Path(sys.executable).parent


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **{"cwd": CHECKOUT} | options)


@pytest.mark.parametrize(
    "command",
    [("nox", "-s", "build-lite-2.14", "--"), ("invoke", "build"), ("tfwheels", "build")],
    ids=lambda command: command[0],
)
def test_help_is_help_in_each(command):
    done = run(BIN / command[0], *command[1:], "--help")
    assert done.returncode == 0
    assert "--bazel-flag" in done.stdout
    assert all(line.startswith("nox > ") for line in done.stderr.splitlines())


@pytest.mark.parametrize("name", ["2.2", "2.20"])
def test_nox_builds_only_the_release_that_was_typed(name):
    done = run(BIN / "nox", "-s", f"build-{name}", "--", "--dry-run", "--json")
    assert json.loads(done.stdout)["recipe"] == name


def test_nox_does_not_take_a_missing_release_for_its_numeric_equal():
    done = run(BIN / "nox", "-s", "build-2.200", "--", "--dry-run")
    assert done.returncode == 1
    assert "no recipe called 2.200" in done.stderr
