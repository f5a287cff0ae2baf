"""The real lite-2.14, built from a bundle with no network and an empty cache."""

import json
import os
import subprocess
import sys

import pytest

from tfwheels.store.cache import remove

pytestmark = pytest.mark.proof


def test_the_real_lite_2_14_for_aarch64(tfwheels, tmp_path, request):
    path, cache = tmp_path / "lite.tar", tmp_path / "cache"
    request.addfinalizer(lambda: (path.unlink(missing_ok=True), remove(cache)))
    flags = ["--arch=aarch64", "--python=3.11", "--sources=debian", f"--out={path}"]
    made = tfwheels("bundle", "lite-2.14", *flags)
    assert made.returncode == 0, made.stderr

    script = 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$0" -m tfwheels "$@"'
    build = ["build", "lite-2.14", f"--bundle={path}", "--offline", "--json"]
    output = subprocess.check_output(
        ["unshare", "-rn", "sh", "-c", script, sys.executable, *build],
        env=os.environ | {"TFWHEELS_CACHE": str(cache)},
        cwd=tmp_path,
    )
    (wheel,) = json.loads(output)["wheels"]

    print(made.stdout, wheel["wheel"], wheel["sha256"], wheel["build"]["actions"])
    assert wheel["wheel"].startswith("tflite_runtime-2.14.1-cp311-cp311-")
    assert "manylinux_2_17_aarch64" in wheel["wheel"]
    assert (wheel["status"], wheel["build"]["actions"]["reused"]) == ("passed", 0)
