"""The real x86_64 wheel, whose kernels we patch for speed, against PyPI's."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tfwheels.executor import Host
from tfwheels.store.mirrors import Mirrors
from tfwheels.store.uv import uv_pip
from tfwheels.target import ARCHES, Target

pytestmark = [
    pytest.mark.proof,
    pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="PyPI's wheels end at 3.11"),
]


def outputs(wheel, site):
    arguments = ["install", f"--target={site}", str(wheel), "numpy<2"]
    install = uv_pip(arguments, Target(ARCHES["x86_64"]), "3.11", Mirrors(Host()))
    subprocess.run(install.argv, env=install.env, check=True)
    script = [sys.executable, Path(__file__).with_name("patched_kernels.py"), site / "out.json"]
    # With this, glibc scribbles on freed memory.
    env = os.environ | {"PYTHONPATH": str(site), "MALLOC_PERTURB_": "165"}
    subprocess.run(script, env=env, check=True)
    return json.loads((site / "out.json").read_text())


def test_patched_kernels_agree_with_the_stock_wheel(tfwheels, tmp_path):
    flags = ["--cpu=x86-64-v3", "--python=3.11", "--sources=debian", f"--wheelhouse={tmp_path}"]
    built = tfwheels("build", "lite-2.14", *flags)
    assert built.returncode == 0, built.stderr
    ours = outputs(*tmp_path.glob("*.whl"), tmp_path / "ours")
    stock = outputs("tflite-runtime==2.14.0", tmp_path / "stock")

    assert ours["mean"] == stock["mean"]
    for mine, theirs in zip(ours["dynamic_range"], stock["dynamic_range"], strict=True):
        assert math.dist(mine, theirs) < 0.03 * math.hypot(*theirs)
