"""Builds that are changed, interrupted, crowded or starved."""

import shlex
import signal
import subprocess
import time

import pytest
from miniature_lite import receipts, steps_run

from tfwheels.files import sha256

ONE = ("--python", "3.12")


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_changed_patch_rebuilds_what_it_touches(site, tmp_path, request):
    request.addfinalizer(lambda: site.patch("patched"))
    site.patch("changed")
    done = site.build(tmp_path, *ONE)
    receipt = receipts(tmp_path)["3.12"]
    assert receipt["tests"][0]["facts"]["kernels"] == "changed"
    assert receipt["build"]["actions"]["reused"] > receipt["build"]["actions"]["run"]
    assert not [step for step in steps_run(done) if step.startswith(("unpack", "install", "stub"))]


def test_one_failing_python_leaves_the_other_wheel(site, tmp_path):
    done = site.build(tmp_path, "--bazel-flag=--copt=-DBROKEN_MINOR=6", status=1)
    assert list(receipts(tmp_path)) == ["3.12"]
    assert len(list(tmp_path.glob("*.whl"))) == 1
    assert "broken on purpose" in done.stderr
    assert "compile-3.6.log" in done.stderr


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_leaves_nothing_running_and_goes_on(site, tmp_path, interruption):
    gate, wheelhouse = tmp_path / "gate", tmp_path / "wheelhouse"
    flags = (*ONE, f"--bazel-flag=--define=gate={gate}")
    gate.touch()
    process = site.start(wheelhouse, *flags)
    wait_for(lambda: gate.with_suffix(".reached").exists() or process.poll() is not None)
    assert any(b"A-server.jar" in command for command in site.processes())
    process.send_signal(interruption)
    _, errors = process.communicate()
    if interruption == signal.SIGINT:
        assert process.returncode == 130 and "Traceback" not in errors
        assert not any(b"A-server.jar" in command for command in site.processes())
    wait_for(lambda: not site.processes())
    assert not list(wheelhouse.glob("*"))

    gate.unlink()
    site.build(wheelhouse, *flags)
    assert receipts(wheelhouse)["3.12"]["build"]["actions"]["reused"] > 0
    assert not site.processes()


def test_two_runs_at_once_share_the_work(site, tmp_path):
    flags = (*ONE, "--bazel-flag=--define=crowded=yes")
    runs = [site.start(tmp_path / name, *flags) for name in "ab"]
    errors = "".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0], errors
    assert errors.count("start  compile 3.12") == 1
    (a,), (b,) = ((tmp_path / name).glob("*.whl") for name in "ab")
    assert sha256(a) == sha256(b) == receipts(tmp_path / "a")["3.12"]["sha256"]


@pytest.mark.parametrize(("place", "size"), [("wheelhouse", "16k"), ("workspace", "2m")])
def test_a_full_disk_shows_no_half_written_wheel_and_goes_on(site, tmp_path, place, size):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a small file system needs a user namespace")
    small, flags = tmp_path, ()
    if place == "workspace":
        small, flags = site.cache / "work", ("--bazel-flag=--define=starved=yes",)
    build = shlex.join(site.command(tmp_path, *ONE, *flags))
    script = f"""
        mount -t tmpfs -o size={size} tmpfs "$0"
        {build} >/dev/null; echo "status $?, files: $(ls -A "$1")"
        mount -o remount,size=500m "$0"
        {build} >/dev/null; echo "status $?, wheels: $(ls "$1" | grep -c 'whl$')"
    """
    command = ["unshare", "-rm", "sh", "-c", script, small, tmp_path]
    done = subprocess.run(command, env=site.env, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["status 1, files: ", "status 0, wheels: 1"], done.stderr
    assert ("`tfwheels clean`" if place == "workspace" else f"holds {tmp_path},") in done.stderr
