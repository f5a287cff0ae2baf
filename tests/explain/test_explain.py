import io
import re
import subprocess
import sys
import tomllib
import tracemalloc
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfwheels.explain import explain, explain_stream, scan

HERE = Path(__file__).parent
SAMPLES = tomllib.loads((HERE / "samples.toml").read_text())
CASES = [(kind, line) for kind, lines in SAMPLES.items() for line in lines]
PROGRESS = "[193 / 481] Compiling tensorflow/lite/kernels/lstm_eval.cc; 1s local\n"
KILLED = SAMPLES["out-of-memory"][0]

GOOD_BUILD = """\
WARNING: Download from https://example.invalid/a.zip failed: class IOException GET returned 404
WARNING: Download from https://example.invalid/b.zip failed: Checksum was 1111 but wanted 2222
INFO: Analyzed target //tensorflow/tools/pip_package:wheel (36 packages loaded).
[2 / 9] Compiling tensorflow/python/lib/core/bfloat16.cc; 3s local
failure_signal_handler.cc:75:5: warning: missing initializer for member 'previous_action'
   75 |     {SIGILL, "Illegal instruction"},
    case SIGILL:
  signal(SIGILL, handler);
INFO: Build completed successfully, 9 total actions
a-1-cp39-cp39-manylinux_2_17_aarch64.manylinux2014_aarch64.whl is
consistent with the following platform tag: "manylinux_2_17_aarch64".
a-1-cp39-cp39-manylinux_2_28_aarch64.whl is consistent with the
following platform tag: "manylinux_2_27_aarch64".
a-1-cp39-cp39-linux_aarch64.whl is consistent with the following
platform tag: "manylinux_2_34_aarch64".
Building wheel for h5py (setup.py): finished with status 'done'
Successfully installed grpcio-1.37.0 h5py-3.1.0 tflite-runtime-2.14.1
"""


def diagnose(log):
    data = log if isinstance(log, bytes) else log.encode()
    return explain_stream(io.BufferedReader(io.BytesIO(data)))


def found(log):
    return {each.kind: [line.number for line in each.lines] for each in diagnose(log)}


def test_every_kind_has_samples():
    assert [kind.name for kind in scan.KINDS] == list(SAMPLES)


@pytest.mark.parametrize("kind", SAMPLES)
def test_names_the_kind_and_quotes_the_line(kind):
    for line in SAMPLES[kind]:
        (diagnosis,) = diagnose(f"{PROGRESS}{line}\n{PROGRESS}")
        assert (diagnosis.kind, diagnosis.lines) == (kind, ((2, line.strip()),))


FORMS = {
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "crlf through a terminal": lambda log: log.replace("\n", "\r\r\n"),
    "timestamps": lambda log: re.sub(r"(?m)^(?=.)", "2024-05-01T10:00:00.1234567Z ", log),
    "colour": lambda log: re.sub(r"\w+", "\x1b[01;31m\x1b[K\\g<0>\x1b[m\x1b[K", log),
    "curly quotes": lambda log: re.sub("['`]", "\u2019", log).replace('"', "\u201d"),
    "windows-1252": lambda log: log.replace("'", "\u2019").encode("cp1252"),
    "no-break spaces": lambda log: log.replace(" ", "\xa0"),
    "no last newline": lambda log: log.rstrip("\n"),
    **{
        encoding: lambda log, encoding=encoding: log.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_takes_logs_as_people_have_them(form):
    for kind, line in CASES:
        assert found(FORMS[form](f"{PROGRESS}{line}\n")) == {kind: [2]}, line
    assert found(FORMS[form](GOOD_BUILD)) == {}


def test_a_message_may_be_wrapped_between_timestamps():
    log = (
        "10:00:01 tflite_runtime-2.12.0-cp39-cp39-manylinux2014_aarch64.whl is\n"
        "10:00:01 consistent with the following platform tag:\n"
        '10:00:01 "manylinux_2_34_aarch64".\n'
    )
    assert found(log) == {"false-platform-tag": [1, 2, 3]}


def test_progress_that_was_overwritten_is_not_quoted():
    (diagnosis,) = diagnose(f"10%\r20%\r{KILLED}\r30%\n")
    assert diagnosis.lines == ((1, KILLED),)


def test_failures_come_in_the_order_of_the_log_with_few_lines_each():
    log = "Illegal instruction\n" + f"{KILLED}\n" * 1000
    assert list(found(log).items()) == [
        ("illegal-instruction", [1]),
        ("out-of-memory", [2, 3, 4, 5, 6]),
    ]


def test_no_advice_is_itself_taken_for_a_failure():
    assert found("\n".join(f"{kind.cause}\n{kind.remedy}" for kind in scan.KINDS)) == {}


@given(st.sampled_from(CASES), st.integers(0, 400), st.integers(2000, 20_000))
def test_the_answer_does_not_depend_on_where_a_read_ends(case, before, chunk):
    kind, line = case
    log = FORMS["colour"](f"{PROGRESS * before}{line}\n{PROGRESS * 150}")
    with patch.object(scan, "_CHUNK", chunk):
        (diagnosis,) = diagnose(log)
    assert (diagnosis.kind, diagnosis.lines) == (kind, ((before + 1, line.strip()),))


@given(st.binary(), st.binary())
def test_finds_a_failure_amid_any_bytes(before, after):
    log = b"log:" + before + f"\n{KILLED}\n".encode() + after
    assert found(log) == {"out-of-memory": [before.count(b"\n") + 2]}


def test_one_endless_line_takes_bounded_memory(tmp_path):
    log = tmp_path / "endless.log"
    log.write_text("x" * 40_000_000 + KILLED + "y" * 100_000)
    tracemalloc.start()
    (diagnosis,) = explain(log)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    ((number, text),) = diagnosis.lines
    assert number == 1 and KILLED in text and len(text) < 2000
    assert peak < 10_000_000


PIP = "-m pip --isolated --disable-pip-version-check install --no-index --dry-run"


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("unsupported-wheel", f'"$0" {PIP} tensorflow-2.1.0-cp37-none-linux_armv71.whl'),
        ("no-tflite-runtime", f'"$0" {PIP} tflite_runtime'),
        ("shared-package-folder", "mkdir tensorflow; \"$0\" -Sc 'import tensorflow as t; t.add'"),
        ("disk-full", '"$0" -V | cat > /dev/full'),
        ("illegal-instruction", "ulimit -c 0; sh -c 'kill -ILL $$'; exit"),
        ("no-python-command", "/usr/bin/env PATH=. python"),
    ],
)
def test_real_failures(kind, command, tmp_path):
    done = subprocess.run(
        ["sh", "-c", command, sys.executable],
        cwd=tmp_path,
        env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "PIP_CONFIG_FILE": "/dev/null"},
        capture_output=True,
    )
    assert list(found(done.stderr)) == [kind], done.stderr


def test_command_prints_cause_lines_and_remedy(tfwheels, tmp_path):
    (tmp_path / "mon échec.log").write_text(f"{PROGRESS}\x1b]0;title\x07{KILLED}\n")
    done = tfwheels("explain", "mon échec.log")
    cause, line, remedy = done.stdout.splitlines()
    assert done.returncode == 1
    assert cause.startswith("out-of-memory: ") and "--jobs" in remedy
    assert line.startswith("  line 2: ") and line.endswith(KILLED) and "\x1b" not in line


@pytest.mark.parametrize("log", ["", GOOD_BUILD], ids=["empty", "good"])
def test_command_says_when_it_recognises_nothing(tfwheels, log):
    done = tfwheels("explain", "-", input=log)
    assert (done.returncode, done.stdout) == (0, "No known failure was recognised in this log.\n")


@pytest.mark.parametrize("path", ["absent.log", "."])
def test_command_names_a_log_that_it_cannot_read(tfwheels, path):
    done = tfwheels("explain", path)
    assert done.returncode == 1 and f"Cannot read {path}: " in done.stderr


@pytest.mark.parametrize(("argument", "shown"), [("-", "out-of-memory"), ("--help", "--log")])
def test_invoke_runs_it_too(argument, shown):
    command = [sys.executable, "-m", "invoke", "explain", argument]
    done = subprocess.run(command, cwd=HERE, input=KILLED, capture_output=True, text=True)
    assert shown in done.stdout
