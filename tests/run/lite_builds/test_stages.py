"""--stop-after, and a folder as the remote cache: a build that takes several jobs."""

import json
import re
import shutil
import time

import pytest
from miniature_lite import TOOLS, receipts

from tfwheels.errors import Error
from tfwheels.remote.services import Remote
from tfwheels.run import deadline

ONE = "--python=3.12"


@pytest.mark.parametrize(
    ("given", "seconds"),
    [("5h30m", 19800), ("330m", 19800), ("90s", 90), ("5.5H", 19800), ("1 h 5 min", 3900)],
)
def test_a_time_has_units(given, seconds):
    assert deadline.seconds(given) == seconds


@pytest.mark.parametrize(
    "given", ["", "330", "0m", "-5m", "5:30", "5d", "m", "30m5h", "9" * 400 + "h"]
)
def test_what_is_no_time_is_refused_even_by_a_dry_run(given, in_process):
    done = in_process("build", "2.14", f"--stop-after={given}", "--dry-run")
    assert done.returncode == 1 and "as in 5h30m" in done.stderr


def test_the_alarm_ends_a_wait_and_is_then_gone():
    with pytest.raises(deadline.OutOfTime), deadline.after(0.01):
        time.sleep(30)
    with deadline.after(0.01):
        pass
    time.sleep(0.05)


@pytest.mark.parametrize("given", ["cache.test:9092", "me:secret@cache.test", "me@cache.test", ""])
def test_an_address_with_a_slip_is_not_taken_for_a_folder(given):
    with pytest.raises(Error) as refusal:
        Remote.of(given, None)
    assert "secret" not in refusal.value.message + refusal.value.remedy


def test_a_folder_that_cannot_be_one_is_refused(in_process, tmp_path):
    (tmp_path / "file").touch()
    done = in_process("build", "2.14", "--remote-cache=file/actions", "--dry-run")
    assert done.returncode == 1 and "is not a folder that you can write to" in done.stderr
    assert in_process("build", "2.14", "--remote-cache=new", "--dry-run").returncode == 0
    assert not (tmp_path / "new").exists()


def elsewhere(cache):
    """An empty cache at another path. It shares downloads and tools, which nothing compiles."""
    cache.mkdir()
    for area in ("downloads", "tools"):
        (cache / area).symlink_to(TOOLS / area)
    return {"TFWHEELS_CACHE": str(cache)}


def processes(done):
    """How many came from the folder, and how many ran here."""
    found = re.findall(r"(\d+) from the remote cache, 0 on workers, (\d+) here", done.stderr)
    return tuple(map(int, found[-1]))


def test_a_stopped_build_goes_on_elsewhere_and_the_folder_keeps_only_what_it_uses(site, tmp_path):
    folder, gate = tmp_path / "saved by CI", tmp_path / "gate"
    (own := folder / "notes.txt").parent.mkdir()
    own.write_text("the user's")
    flags = (ONE, f"--bazel-flag=--define=gate={gate}", f"--remote-cache={folder}", "--json")

    gate.touch()  # One action waits for as long as it is there.
    done = site.build(tmp_path / "a", *flags, "--stop-after=45s", status=deadline.STATUS)
    gate.unlink()
    assert json.loads(done.stdout)["stopped"] and "Stopped after 45s" in done.stderr
    assert not site.processes()

    env = elsewhere(tmp_path / "cache-of-the-next-job")
    done = site.build(tmp_path / "b", *flags, "--stop-after=1h", env=env)
    assert not json.loads(done.stdout)["stopped"]
    whole = sum(processes(done))

    def entries():
        return {path for path in folder.rglob("*") if path.is_file()}

    # Another build takes the folder over. Its workspace is warm, so Bazel reads few entries.
    before = entries()
    other = (*flags, "--bazel-flag=--per_file_copt=dot.cc@-O1")
    done = site.build(tmp_path / "c", *other, env=env)
    assert processes(done)[1] < whole
    assert before - entries() and own in entries()

    shutil.rmtree(env["TFWHEELS_CACHE"], ignore_errors=True)
    done = site.build(tmp_path / "d", *other, env=elsewhere(tmp_path / "cache-of-the-next-night"))
    assert processes(done) == (whole, 0)
    assert receipts(tmp_path / "d")["3.12"]["sha256"] == receipts(tmp_path / "c")["3.12"]["sha256"]
