"""`test --model`, `bench --profile` and `--on`, with the real lite-2.22 and a real sshd."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from real_lite import PEER, Site, build
from sshd import serving_ssh

from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.create import write_wheel

pytestmark = [pytest.mark.proof, pytest.mark.ci]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    Site(folder / "site", PEER).run(Path(__file__).with_name("lite_models.py"))
    return Path(build(folder, "lite-2.22"))


@pytest.fixture
def wheel(built, tmp_path):
    (tmp_path / "wheelhouse").mkdir()
    for model in built.parent.glob("*.tflite"):
        shutil.copy(model, tmp_path)
    return Path(shutil.copy(built, tmp_path / "wheelhouse"))


@pytest.fixture
def board(tmp_path):
    with serving_ssh(tmp_path / "ssh") as path:
        yield {"PATH": path}


def left_on_the_board(tmp_path):
    return [*(tmp_path / "ssh/there").glob("*/*")]


def edited(wheel, old, new):
    """The wheel, with a change to interpreter.py."""
    with Wheel(wheel) as it, zipfile.ZipFile(wheel) as zipped:
        files = {name: zipped.read(name) for name in it.names if ".dist-info" not in name}
        about = {"name": it.name, "version": str(it.version), "tag": min(it.tags, key=str)}
    source = files["tflite_runtime/interpreter.py"]
    assert old.encode() in source
    files["tflite_runtime/interpreter.py"] = source.replace(old.encode(), new.encode())
    wheel.unlink()
    return write_wheel(wheel.parent, **about, metadata={"Requires-Dist": "numpy"}, files=files)


def test_it_says_what_each_model_needs(wheel, tfwheels):
    done = tfwheels("test", "--model", ".")
    assert done.returncode == 1 and " passed " in done.stdout
    said = {it.partition(".")[0]: it for it in done.stdout.replace("\n  ", " ").splitlines()}
    assert "XNNPACK takes all of its 3 operators" in said["dense"]
    assert "agree with the reference kernels" in said["dense"]
    assert "does not take these: 2 SIGN, 1 LOG_SOFTMAX." in said["split"]
    assert "needs FlexErf, FlexLgamma, which" in said["flex"] and "needs Double" in said["flex"]
    assert "'TANH' version '99'" in said["future"]
    assert "does not load" in said["cut"]
    for remedy in ("SELECT_TF_OPS", "InterpreterWithCustomOps", "newer than the wheel"):
        assert remedy in done.stderr


def test_wrong_outputs_are_noticed(wheel, tfwheels):
    """This wheel is wrong only for this model, so it passes its own test."""
    fault = "    self._off = str(model_path).endswith('dense.tflite') and op_resolver_id == 1\n"
    wheel = edited(wheel, "    if num_threads is not", f"{fault}    if num_threads is not")
    got = "self._interpreter.GetTensor(tensor_index, subgraph_index)"
    edited(wheel, f"return {got}", f"return {got} * 1.01 if self._off else {got}")
    done = tfwheels("test", "--model", "dense.tflite")
    assert done.returncode == 1
    assert "disagree with the reference kernels: they differ by 0.0099" in done.stdout


def test_a_test_on_a_board_is_recorded_and_leaves_nothing(wheel, board, tfwheels, tmp_path):
    other = wheel.name.replace("x86_64", "aarch64")
    shutil.copy(wheel, wheel.with_name(other))
    login = f"{Path.home().owner()}@board"
    done = tfwheels("test", "--on", login, "--model", "split.tflite", env=board)
    assert done.returncode == 0, done.stderr
    assert "2 SIGN" in done.stdout and f"Skipped {other}" in done.stderr
    (trial,) = json.loads(Path(f"{wheel}.receipt.json").read_text())["tests"]
    assert trial["name"] == "smoke test on board, over ssh" and trial["passed"]
    assert left_on_the_board(tmp_path) == []

    refused = tfwheels("test", "--on", "board", wheel.with_name(other), env=board)
    assert "Nothing was run on board" in refused.stderr
    assert not wheel.with_name(f"{other}.receipt.json").exists()


def test_bench_on_a_board_shows_time_by_operator(wheel, board, tfwheels, tmp_path):
    flags = ("--model=split.tflite", "--rounds=1", "--threads=1", "--profile", "--out=out.json")
    done = tfwheels("bench", "--on=board", *flags, env=board)
    assert done.returncode == 0, done.stderr
    assert "agree" in done.stdout and "Time by operator: split" in done.stdout
    (timing,) = json.loads((tmp_path / "out.json").read_text())["heats"][0]["entrants"][-1][
        "timings"
    ]
    assert {"SIGN", "LOG_SOFTMAX"} <= timing["operators"].keys()
    assert any(name.startswith("XNNPACK Fully Connected") for name in timing["operators"])
    assert "board, over ssh" in Path(f"{wheel}.receipt.json").read_text()
    assert left_on_the_board(tmp_path) == []


def test_a_killed_command_leaves_no_file_and_no_process(wheel, board, tmp_path):
    note = tmp_path / "pid"
    hang = f"import os, time; open({str(note)!r}, 'w').write(str(os.getpid())); time.sleep(999)"
    edited(wheel, "import ctypes", hang)
    command = [sys.executable, "-m", "tfwheels", "test", "--on=board"]
    with subprocess.Popen(command, env=os.environ | board, cwd=tmp_path) as running:
        while not (note.exists() and note.read_text()):
            assert running.poll() is None
            time.sleep(0.1)
        assert left_on_the_board(tmp_path)
        running.send_signal(signal.SIGKILL)
    arguments = Path(f"/proc/{note.read_text()}/cmdline")
    for _ in range(300):
        if not (
            left := left_on_the_board(tmp_path) or (arguments.exists() and arguments.read_text())
        ):
            break
        time.sleep(0.1)
    assert not left


def test_a_machine_that_cannot_be_reached_is_named(wheel, board, tfwheels):
    done = tfwheels("test", "--on=ssh://board:1", env=board)
    assert done.returncode == 1 and "Connection refused" in done.stderr
    assert not Path(f"{wheel}.receipt.json").exists()
