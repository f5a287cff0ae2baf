"""The workflows cannot run here. These hold their chain, and run a stage's own script."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tfwheels.run import deadline

WORKFLOWS = Path(__file__).parents[1] / ".github/workflows"


def jobs(name):
    return yaml.safe_load((WORKFLOWS / name).read_text())["jobs"]


def step(id):
    return next(each for each in jobs("stage.yml")["build"]["steps"] if each.get("id") == id)


def test_each_stage_runs_only_if_the_one_before_it_stopped():
    (_, first), *later = jobs("tensorflow.yml").items()
    assert "if" not in first and first["with"]["stage"] == 1
    for number, (_, job) in enumerate(later, 1):
        assert job["needs"] == f"stage-{number}"
        assert job["if"] == f"needs.stage-{number}.outputs.stopped == 'true'"
    assert [job["with"]["stage"] for _, job in later[:-1]] == list(range(2, len(later) + 1))
    assert f"inputs.stage == {len(later)}" in (WORKFLOWS / "stage.yml").read_text()


def test_a_stage_stops_with_time_left_to_save_its_work():
    words = step("build")["run"].split()
    limit = deadline.seconds(words[words.index("--stop-after") + 1])
    assert limit + 30 * 60 <= jobs("stage.yml")["build"]["timeout-minutes"] * 60 <= 6 * 3600


@pytest.mark.parametrize(
    ("status", "exits", "output"), [(0, 0, ""), (deadline.STATUS, 0, "stopped=true\n"), (1, 1, "")]
)
def test_a_stage_tells_a_stop_from_an_end_and_from_a_failure(status, exits, output, tmp_path):
    (tmp_path / "bootstrap").write_text(f"#!/bin/sh\nexit {status}\n")
    (tmp_path / "bootstrap").chmod(0o755)
    (told := tmp_path / "output").touch()
    env = os.environ | {"GITHUB_OUTPUT": str(told)}
    done = subprocess.run(["bash", "-e", "-c", step("build")["run"]], cwd=tmp_path, env=env)
    assert (done.returncode, told.read_text()) == (exits, output)


def test_no_job_can_wait_the_24_hours_after_which_github_cancels_it():
    """Few builds are offered to the owner's runners at a time, and no run overlaps another."""
    assert jobs("nightly.yml")["tensorflow"]["strategy"]["max-parallel"] == 2
    assert "\nconcurrency: nightly\n" in (WORKFLOWS / "nightly.yml").read_text()
