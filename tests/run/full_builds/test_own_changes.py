"""The user's own changes, through a whole build of full TensorFlow."""

import json
import platform
import re

from miniature_full import ERAS, archive, tree
from packaging.version import Version

PATCH = "--- /dev/null\n+++ b/NOTES\n@@ -0,0 +1 @@\n+Mine.\n"


def test_a_patched_archive_with_a_build_tag_says_so_in_its_name_and_receipt(run, tmp_path):
    (tmp_path / "fork.tar.gz").write_bytes(archive("fork", tree(ERAS["2.8"])))
    (tmp_path / "mine.patch").write_text(PATCH)
    flags = ("--source=fork.tar.gz", "--patch=mine.patch", "--build-tag=3", "--json")
    done = run("build", "configured", "--engine=host", "--python=3.9", *flags)
    h5py, tensorflow = json.loads(done.stdout)["wheels"]
    assert (h5py["wheel"], h5py["build"]["changes"]) == ("h5py-1.0-3-py3-none-any.whl", [])
    assert re.match(r"tensorflow_\w+-2\.8\.4\+patched\.\d{14}\.\w{8}-3-cp39-", tensorflow["wheel"])
    names = [each["name"] for each in tensorflow["build"]["changes"]]
    assert names == ["source:fork.tar.gz", "patch:mine.patch"]
    assert not [each for each in tensorflow["build"]["inputs"] if "archive/v2.8" in each["name"]]
    (notes,) = tmp_path.glob("cache/work/*/tree/out/NOTES")
    assert notes.read_text() == "Mine.\n"
    assert "+patched." in run("index", "--out=site").stdout


def test_a_patch_that_does_not_apply_stops_the_build_at_its_start(run, tmp_path):
    (tmp_path / "old.patch").write_text("--- a/WORKSPACE\n+++ b/WORKSPACE\n@@ -1 +1 @@\n-a\n+b\n")
    said = run("build", "hermetic", "--engine=host", "--patch=old.patch", status=1).stderr
    assert "old.patch does not apply" in said and "start  compile" not in said


def test_the_edit_that_was_built_last_has_the_highest_version(run, tmp_path):
    def version(text):
        (tmp_path / "mine.patch").write_text(PATCH.replace("Mine", text))
        flags = ("--engine=host", "--python=3.9", "--patch=mine.patch", "--json")
        (wheel,) = json.loads(run("build", "hermetic", *flags).stdout)["wheels"]
        return Version(wheel["wheel"].split("-")[1])

    one, again, two, back = map(version, ("one", "one", "two", "one"))
    assert one == again < two < back


def test_a_config_of_the_tree_that_needs_a_later_cpu_marks_the_version(run, tmp_path):
    flag = {"x86_64": "-mavx2", "aarch64": "-mcpu=cortex-a76"}[platform.machine()]
    rc = f"--- /dev/null\n+++ b/tools/bazel.rc\n@@ -0,0 +1 @@\n+build:fast --copt={flag}\n"
    (tmp_path / "rc.patch").write_text(rc)
    flags = ("build", "hermetic", "--engine=host", "--python=3.9", "--patch=rc.patch", "--json")
    for more, is_marked in (((), False), (("--bazel-flag=--config=fast",), True)):
        assert ("+custom." in json.loads(run(*flags, *more).stdout)["wheel_version"]) == is_marked
