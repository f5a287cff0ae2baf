"""Files far too large, full disks, what a killed run leaves, and what is printed."""

import random
import shlex
import subprocess
import sys
import tracemalloc

import pytest
from wheel_builders import make_wheel


@pytest.mark.parametrize(
    "line",
    [
        "check --against big.json",
        "compare --result big.json",
        "build lite-2.14 --dry-run --cpu big.json",
        "publish --repository lab --config-file big.json",
    ],
)
def test_a_wrong_file_of_500_mb_is_refused_unread(in_process, tmp_path, line):
    make_wheel(tmp_path / "wheelhouse")
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(500 * 10**6)
    assert "big.json is larger than 32.0 MB" in in_process(*line.split()).stderr
    tracemalloc.start()  # Now that the verb's modules are loaded.
    assert in_process(*line.split()).returncode == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("$0 index --allow-untested --out small/site", "small/site"),
        ("$0 rename --wheel wheelhouse/*.whl --name x --wheelhouse small/house", "small/house"),
        ("$0 check --json >/dev/full", "standard output"),
    ],
)
def test_a_full_disk_is_named_and_keeps_nothing_half_written(tmp_path, line, named):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a small file system needs a user namespace")
    noise = {"demo/noise": random.Random(0).randbytes(200_000)}
    make_wheel(tmp_path / "wheelhouse", noise, tag="py3-none-any")
    (tmp_path / "small").mkdir()
    script = f"mount -t tmpfs -o size=64k tmpfs small; {line}; find small -name '*.whl' -o -size +8"
    command = ["unshare", "-rm", "sh", "-c", script, f"{sys.executable} -m tfwheels"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"error: No space left on device: {named}" in done.stderr
    assert "TFWHEELS_CACHE" not in done.stderr and "Traceback" not in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("line", ["rename --name other", "repair", "check"])
def test_the_next_verb_removes_what_a_killed_one_left(in_process, tmp_path, line):
    make_wheel(tmp_path / "wheelhouse", tag="py3-none-any")
    (left := tmp_path / "wheelhouse/.tfwheels-0123456789ab.partial").mkdir()
    (left / "half.whl").touch()
    assert in_process(*line.split()).returncode == 0
    assert not left.exists()


def test_explain_quotes_no_password(in_process, tmp_path):
    line = "ERROR: No space left on device: https://me:s3cr3t/x@mirror.test/a.tar.gz\n"
    (tmp_path / "build.log").write_text(line)
    said = in_process("explain", "build.log").stdout
    assert "****@mirror.test" in said and "s3cr3t" not in said


def test_a_dry_runs_command_can_be_pasted(in_process, tmp_path):
    flag = "--copt=-I/Ann's files/$HOME;x"
    line = ("build", "lite-2.14", "--dry-run", "--python=3.11", f"--bazel-flag={flag}")
    said = in_process(*line, env={"TFWHEELS_CACHE": tmp_path / "cache"}).stdout
    (command,) = (each for each in said.splitlines() if each.startswith("bazel "))
    echoed = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], text=True)
    assert flag in echoed.splitlines() and echoed.splitlines() == shlex.split(command)


@pytest.mark.parametrize("verb", ["check", "index --out=site", "explain", "test"])
@pytest.mark.parametrize("name", ["caf\udce9", "café"])
def test_any_file_name_in_an_ascii_locale_gives_no_traceback(tfwheels, tmp_path, verb, name):
    wheel = make_wheel(tmp_path / name, {"é.py": b""}, tag="py3-none-any")
    env = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": 0, "PYTHONUTF8": 0}
    assert tfwheels(*verb.split(), wheel, env=env, errors="replace").returncode in (0, 1)


def test_doctor_names_a_cache_in_which_nothing_can_run(tmp_path):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a mount needs a user namespace")
    script = (
        "mount -t tmpfs -o noexec tmpfs $1; TFWHEELS_CACHE=$1/c $0 -m tfwheels doctor --offline"
    )
    command = ["unshare", "-rm", "sh", "-c", script, sys.executable, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "mounted noexec" in done.stdout + done.stderr
