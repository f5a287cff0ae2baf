"""Wheels for a named CPU, with real Bazel on the miniature workspace."""

import subprocess
import sys

import pytest
from miniature_lite import receipts

from tfwheels.target import cpus, selection

pytestmark = pytest.mark.skipif(
    not selection.emulates(*cpus.named("x86-64-v3", ["x86_64"])), reason="this QEMU has no AVX2"
)


def test_a_tuned_wheel_names_its_cpu_and_is_tested_on_it(site, tmp_path):
    site.build(tmp_path, "--cpu=x86-64-v3", "--python=3.12")
    (receipt,) = receipts(tmp_path).values()

    assert receipt["wheel"].startswith("tflite_runtime-0.1.0+x86.64.v3-cp312")
    assert "--copt=-mavx2" in receipt["build"]["flags"]
    assert receipt["status"] == "passed"
    assert {test["facts"]["cpu"] for test in receipt["tests"]} == {"x86-64-v3"}

    index = [sys.executable, "-m", "tfwheels", "index", f"--wheelhouse={tmp_path}"]
    subprocess.run([*index, f"--out={tmp_path / 'index'}"], env=site.env, check=True)
    (page,) = (tmp_path / "index").rglob("tflite-runtime/index.html")
    assert "x86.64.v3" in str(page.relative_to(tmp_path))


def test_an_instruction_beyond_the_promise_fails_the_test(site, tmp_path):
    # AMD's, until Zen. Left to itself, GCC would fuse nothing in a sum of products.
    (hidden := tmp_path / "flags").write_text("-mfma4 -mno-fma --param=avoid-fma-max-bits=0")
    flag = f"--bazel-flag=--copt=@{hidden}"  # Only the compiler reads it.
    done = site.build(tmp_path, "--cpu=x86-64-v3", "--python=3.12", flag, status=1)

    assert "failed its test on x86-64-v3 (signal 4)" in done.stderr
    assert not list(tmp_path.glob("*.whl"))
