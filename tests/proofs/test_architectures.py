"""Cross builds with Zig's Clang, run under QEMU on Debian's Pythons."""

import json
import subprocess
import sys

import pytest
from miniature_lite import Site, receipts
from serving import serving_folder

from tfwheels.executor import Host
from tfwheels.store.mirrors import Mirrors

pytestmark = pytest.mark.proof

BASELINES = {"armv7l": "cortex-a8", "ppc64le": "power8", "riscv64": "sifive-u54"}


def assert_runs(receipt, arch, cpu):
    assert f"manylinux_2_{31 if arch == 'riscv64' else 17}_{arch}" in receipt["wheel"]
    assert receipt["status"] == "passed"
    (trial,) = receipt["tests"]
    assert (trial["facts"]["machine"], trial["facts"]["cpu"]) == (arch, cpu)


@pytest.mark.parametrize(
    ("arch", "cpu"),
    [("armv7l", "cortex-a53"), ("ppc64le", "power9")],
)
def test_the_miniature_tuned(arch, cpu, tmp_path):
    with serving_folder(tmp_path / "mirror") as url:
        site = Site(tmp_path, url)
        recipe = site.recipes / "mini.py"
        recipe.write_text(recipe.read_text().replace("aarch64", arch).replace("3.12", "3.11"))
        site.env["TFWHEELS_DEBIAN_MIRROR"] += "".join(
            f" {each}" for each in Mirrors(Host()).of("debian")
        )
        site.build(tmp_path / "wheelhouse", f"--arch={arch}", f"--cpu={cpu}")
    assert_runs(receipts(tmp_path / "wheelhouse")["3.11"], arch, cpu)


@pytest.mark.parametrize(
    ("recipe", "arch"),
    [("lite-2.14", "armv7l"), ("lite-2.14", "ppc64le"), *(("lite-2.22", it) for it in BASELINES)],
)
def test_the_real_lite(recipe, arch, tmp_path):
    build = [sys.executable, "-m", "tfwheels", "build", recipe, "--json"]
    output = subprocess.check_output([*build, f"--arch={arch}", f"--wheelhouse={tmp_path}"])
    wheels = json.loads(output)["wheels"]

    assert wheels
    for receipt in wheels:
        assert_runs(receipt, arch, BASELINES[arch])
