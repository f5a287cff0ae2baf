"""The latest result for a wheel's bytes is the one that counts."""

import json
import shutil

FLAGS = ("--engine=host", "--python=3.9")


def status(tmp_path):
    (receipt,) = tmp_path.glob("wheelhouse/*.receipt.json")
    return json.loads(receipt.read_text())["status"]


def test_bytes_that_fail_a_later_builds_test_are_no_longer_served(run, mirrors, tmp_path):
    run("build", "hermetic", *FLAGS)
    assert status(tmp_path) == "passed"
    recipes = shutil.copytree(mirrors["TFWHEELS_RECIPES"], tmp_path / "stricter")
    (recipes / "smoke.py").write_text("import tensorflow\nassert tensorflow.ANSWER == 43\n")
    run("build", "hermetic", *FLAGS, status=1, TFWHEELS_RECIPES=recipes)
    assert status(tmp_path) == "failed"
    assert "failed" in run("index", "--out=site", status=1).stderr


def test_somebody_elses_wheel_of_the_same_name_is_not_overwritten(run, tmp_path):
    run("build", "hermetic", *FLAGS, "--wheelhouse=first")
    (ours,) = tmp_path.glob("first/*.whl")
    (theirs := tmp_path / "wheelhouse" / ours.name).parent.mkdir()
    theirs.write_text("theirs")
    assert ours.name in run("build", "hermetic", *FLAGS, status=1).stderr
    assert theirs.read_text() == "theirs"


def test_bundle_does_not_write_over_another_file(run, tmp_path):
    (tmp_path / "thesis.tar").write_text("theirs")
    assert "thesis.tar" in run("bundle", "hermetic", *FLAGS, "--out=thesis.tar", status=1).stderr
    assert (tmp_path / "thesis.tar").read_text() == "theirs"
