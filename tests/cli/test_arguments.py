"""Command lines as people type them."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tfwheels.cli import main
from tfwheels.cli.arguments import parse
from tfwheels.cli.options import Wheels
from tfwheels.cli.verb import find, verbs
from tfwheels.errors import Error

CHECKOUT = Path(__file__).parents[2]
INPUTS = "recipe arch board cpu python engine mode image ref sources"
RELEASED = {
    "bench": "wheelhouse wheel model profile threads rounds out",
    "build": f"{INPUTS} unit-tests name jobs bazel-flag remote-cache remote-executor bundle "
    "offline wheelhouse json dry-run",
    "bundle": f"{INPUTS} out",
    "check": "wheelhouse wheel against json",
    "clean": "area all dry-run",
    "compare": "result out",
    "explain": "log",
    "index": "out wheelhouse wheel",
    "lock": "recipe upgrade",
    "new-recipe": "version source",
    "probe": "script",
    "publish": "repository repository-url index-url username config-file allow-untested "
    "allow-partial size-limit dry-run wheelhouse wheel",
    "recipes": "json",
    "rename": "wheelhouse wheel name dry-run",
    "repair": "wheelhouse wheel library-path dry-run",
    "targets": "",
    "test": "wheelhouse wheel",
}


def read(line):
    return [(call.verb.name, call.values) for call in parse(shlex.split(line))]


def front_end(*command):
    command = (sys.executable, "-m", *command)
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)


@pytest.mark.parametrize(("name", "flags"), RELEASED.items())
def test_released_flags_remain(name, flags):
    assert {f"--{flag}" for flag in flags.split()} <= set(find(name).options)


@pytest.mark.parametrize(
    "line",
    [
        "build 2.6 --python 3.9 3.10",
        "build 2.6 --python=3.9 3.10",
        "build 2.6 --python 3.9 --python 3.10",
        "build --python 3.9 3.10 2.6",
        "build --python 3.9 --python 3.10 2.6",
        "build --python 3.9 3.10 --recipe 2.6",
    ],
)
def test_several_pythons(line):
    assert read(line) == [("build", {"recipe": "2.6", "pythons": ["3.9", "3.10"]})]


@pytest.mark.parametrize(
    ("line", "calls"),
    [
        ("check a --json b", [("check", {"named": ["a", "b"], "json": True})]),
        ("check --wheel a b", [("check", {"named": ["a", "b"]})]),
        ("check -- -a test", [("check", {"named": ["-a", "test"]})]),
        ("repair --library-path l a", [("repair", {"library_path": ["l"], "named": ["a"]})]),
        (
            "build x --bazel-flag --copt=-g",
            [("build", {"recipe": "x", "bazel_flags": ["--copt=-g"]})],
        ),
        ("index --out=~/site", [("index", {"out": "/home/me/site"})]),
        ("index --out test", [("index", {"out": "test"})]),
        ("explain test", [("explain", {"log": "test"})]),
        ("build 2.6 test publish", [("build", {"recipe": "2.6"}), ("test", {}), ("publish", {})]),
    ],
)
def test_lines(line, calls, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert read(line) == calls


@pytest.mark.parametrize(
    ("line", "message", "remedy"),
    [
        ("biuld", "no verb called biuld", "Did you mean build?"),
        ("output", "no verb called output", "Choose from"),
        ("build", "build needs a RECIPE", "tfwheels build lite-2.22"),
        ("build 2.6 2.8", "does not take 2.8", "build --help"),
        ("build 2.6 --pyton 3.9", "no flag --pyton", "Did you mean --python?"),
        ("build 2.6 --arch", "--arch needs a value", "--arch ARCH"),
        ("build 2.6 --name --dry-run", "--name needs a value", "--name NAME"),
        ("build 2.6 --json=no", "takes no value", "leave it out"),
        ("publish --dry", "has no flag --dry", "Did you mean --dry-run?"),
    ],
)
def test_mistakes(line, message, remedy):
    with pytest.raises(Error) as raised:
        read(line)
    assert message in raised.value.message and remedy in raised.value.remedy


def test_globs_that_no_shell_has_seen(tmp_path):
    paths = [tmp_path / name for name in ("a.whl", "b.whl", "[a].whl")]
    for path in paths:
        path.touch()
    assert Wheels([f"{tmp_path}/?.whl"]).paths() == paths[:2]
    assert Wheels([str(paths[2])]).paths() == paths[2:]
    assert Wheels([str(tmp_path)]).paths() == sorted(paths)
    with pytest.raises(Error, match=r"c\*\.whl"):
        Wheels([f"{tmp_path}/c*.whl"], str(tmp_path)).paths()


def test_help_has_every_verb_and_flag_and_examples_that_parse(capsys):
    main([])
    overview = capsys.readouterr().out
    for verb in verbs():
        main([verb.name, "--help"])
        shown = capsys.readouterr().out
        assert f"\n  {verb.name} " in overview
        assert all(flag in shown for flag in verb.options)
        assert "--pty" not in overview + shown
        assert verb.examples
        for example in verb.examples:
            assert read(f"{verb.name} {re.split('[<>|]', example)[0]}")[0][0] == verb.name


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("--help build", "--bazel-flag"),
        ("--version", "tfwheels "),
    ],
)
def test_options_before_the_verb(line, shown, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("TFWHEELS_CACHE", str(tmp_path))
    try:
        main(line.split())
    except SystemExit as end:
        assert not end.code
    assert shown in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("-e --help publish", "--repository-url"),
        ("check a.whl b.whl", "a.whl"),
        ("--list", "bundle"),
        ("biuld", "Did you mean build?"),
    ],
)
def test_invoke(line, shown):
    done = front_end("invoke", *line.split())
    assert shown in done.stdout + done.stderr
    assert "No idea" not in done.stderr


@pytest.mark.parametrize("flags", ["-p 3.8", "--python 3.8 3.9", "-P 3.8"])
def test_nox_builds_for_the_pythons_that_it_is_given(flags):
    done = front_end("nox", "-s", "build-2.6", *flags.split(), "--", "--dry-run", "--json")
    assert json.loads(done.stdout)["pythons"] == flags.split()[1:]


def test_ctrl_c_during_the_first_import(tmp_path):
    (tmp_path / "dataclasses.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = (sys.executable, "-m", "tfwheels", "recipes")
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr[:12]) == (130, "Interrupted.")
