"""Builds of the user's own changes: --patch, --source and --build-tag, with real Bazel."""

import re
import shutil
import subprocess
import zipfile

from miniature_lite import receipts, steps_run

from tfwheels.files import sha256

ONE = ("--python", "3.12")
WRAPPER = "tensorflow/lite/python/interpreter_wrapper/wrapper.c"
PATCH = f"""\
--- a/{WRAPPER}
+++ b/{WRAPPER}
@@ -17 +17 @@
-  return Py_BuildValue("fsi", answer, kernels_name(), PY_MINOR_VERSION);
+  return Py_BuildValue("fsi", answer, "mine", PY_MINOR_VERSION);
"""


def state(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_nlink) for path in folder.rglob("*")}


def test_a_patch_is_compiled_in_and_marked(site, tmp_path):
    (patch := tmp_path / "mine.patch").write_text(PATCH)
    site.build(tmp_path, *ONE, "--patch", patch)
    receipt = receipts(tmp_path)["3.12"]
    assert re.match(r"tflite_runtime-0\.1\.0\+patched\.\d{14}\.\w{8}-cp312", receipt["wheel"])
    assert receipt["tests"][0]["facts"]["kernels"] == "mine"
    assert receipt["build"]["changes"] == [{"name": "patch:mine.patch", "sha256": sha256(patch)}]
    assert receipt["build"]["actions"]["reused"] > receipt["build"]["actions"]["run"]


def test_a_tree_is_only_read_and_an_edit_compiles_what_it_touches(site, tmp_path):
    tree = shutil.copytree(site.root / "tree", tmp_path / "my tree")
    site.build(tmp_path / "one", *ONE, "--source", tree)
    (tree / WRAPPER).write_text((tree / WRAPPER).read_text().replace("kernels_name()", '"edited"'))
    before = state(tree)
    site.build(tmp_path / "two", *ONE, "--source", tree)
    assert state(tree) == before
    one, two = (receipts(tmp_path / name)["3.12"] for name in ("one", "two"))
    assert one["wheel"] < two["wheel"] and "0.1.0+patched." in two["wheel"]
    assert two["tests"][0]["facts"]["kernels"] == "edited"
    assert [each["name"] for each in two["build"]["changes"]] == ["source:my tree"]
    assert two["build"]["actions"]["run"] <= 3  # The file, the link, and Bazel's own status.
    assert steps_run(site.build(tmp_path / "two", *ONE, "--source", tree)) == []


def test_a_build_tag_numbers_the_same_wheel_and_compiles_nothing(site, first, tmp_path):
    done = site.build(tmp_path, *ONE, "--build-tag", "2")
    assert steps_run(done) == ["number 3.12", "test 3.12"]
    receipt, plain = receipts(tmp_path)["3.12"], receipts(first[0])["3.12"]
    assert receipt["wheel"] == plain["wheel"].replace("-cp312", "-2-cp312", 1)
    assert receipt["status"] == "passed" and not receipt["build"]["changes"]
    with zipfile.ZipFile(tmp_path / receipt["wheel"]) as wheel:
        assert b"\nBuild: 2\n" in wheel.read("tflite_runtime-0.1.0.dist-info/WHEEL")


def test_a_password_in_a_flag_is_neither_shown_nor_recorded(site, tmp_path):
    done = site.build(tmp_path, *ONE, "--bazel-flag=--repo_env=NEXUS_PWD=hunter2-hunter2")
    assert "--repo_env=NEXUS_PWD=" in str(receipts(tmp_path)["3.12"])
    kept = [tmp_path, *(site.cache / area for area in ("logs", "results"))]
    assert subprocess.run(["grep", "-rl", "hunter2", *kept]).returncode == 1
    assert "hunter2" not in done.stdout + done.stderr
