"""The real wheels' kernels, many of which we patch: their results, and which ones a CPU gets."""

import json
import math
import re
import subprocess
from pathlib import Path

import pytest
from real_lite import PEER, PYTHON, Site, build, emulate, workspace

pytestmark = pytest.mark.proof

HERE = Path(__file__).parent
OPERATORS = HERE / "lite_operators.py"

# The bits that name an instruction, and their values.
INSTRUCTIONS = {
    "sdot": (0xBFC0F400, 0x0F80E000),
    "smmla": (0xFFE0FC00, 0x4E80A400),
    "fmla.8h": (0xFFC0F400, 0x4F001000),
}


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("litert") / "site", PEER)


@pytest.fixture(scope="module")
def theirs(peer):
    peer.run(OPERATORS, "theirs.npz")
    return peer.folder.with_name("theirs.npz")


@pytest.mark.parametrize("recipe", ["lite-2.14", pytest.param("lite-2.22", marks=pytest.mark.ci)])
def test_operators_agree_with_ai_edge_litert(recipe, theirs, tmp_path):
    ours = Site(tmp_path / "ours", build(tmp_path, recipe))
    assert "results agree" in ours.run(OPERATORS, "ours.npz", theirs)


@pytest.mark.ci
def test_no_layer_takes_much_more_memory_than_in_ai_edge_litert(peer, tmp_path):
    ours, script = Site(tmp_path / "ours", build(tmp_path, "lite-2.22")), HERE / "lite_memory.py"
    mine, other = (json.loads(each.run(script)) for each in (ours, peer))
    ratios = {layer: round(mine[layer] / other[layer], 2) for layer in other}
    print(ratios)
    assert max(ratios.values()) <= 1.3, ratios


@pytest.mark.ci
def test_no_short_loop_of_an_avx512_matrix_product_crosses_a_cache_line(tmp_path):
    build(tmp_path, "lite-2.22")
    (module,) = workspace("x86_64").glob("build/_pywrap*.unstripped")
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", module], text=True)
    jump = r"\tj[^m]\w* +(\w+) <(xnn_f32_i?gemm_\w+__avx512f_broadcast)\+\w+>\n +(\w+):"
    loops = [(int(start, 16), int(end, 16), it) for start, it, end in re.findall(jump, listing)]
    short = [(start, end, it) for start, end, it in loops if 0 < end - start <= 64]
    assert short
    assert [it for start, end, it in short if start // 64 != (end - 1) // 64] == []


@pytest.mark.parametrize(
    ("recipe", "arch", "cpu"),
    [pytest.param("lite-2.22", "aarch64", "neoverse-n1", marks=pytest.mark.ci)]
    + [("lite-2.22", "aarch64", cpu) for cpu in ("cortex-a53", "max")]
    + [("lite-2.22", arch, None) for arch in ("armv6l", "armv7l", "ppc64le", "riscv64")]
    + [("lite-2.14", arch, None) for arch in ("aarch64", "armv7l", "ppc64le")],
)
def test_operators_agree_on_other_machines(recipe, arch, cpu, theirs, tmp_path):
    wheel = build(
        tmp_path, recipe, f"--arch={arch}", python="3.13" if arch == "riscv64" else "3.11"
    )
    assert "results agree" in emulate(wheel, cpu, tmp_path, OPERATORS, "ours.npz", theirs)


@pytest.mark.skipif(PYTHON != "3.11", reason="PyPI's wheels end at 3.11")
def test_patched_kernels_agree_with_the_stock_wheel(tmp_path):
    def outputs(name, wheel):
        Site(tmp_path / name, wheel, "numpy<2").run(HERE / "patched_kernels.py", "out.json")
        return json.loads((tmp_path / "out.json").read_text())

    ours = outputs("ours", build(tmp_path, "lite-2.14"))
    stock = outputs("stock", "tflite-runtime==2.14.0")
    assert ours["mean"] == stock["mean"]
    for mine, theirs in zip(ours["dynamic_range"], stock["dynamic_range"], strict=True):
        assert math.dist(mine, theirs) < 0.03 * math.hypot(*theirs)


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [("cortex-a53", []), ("neoverse-n1", ["sdot", "fmla.8h"]), ("max", ["smmla", "fmla.8h"])],
)
def test_an_arm_cpu_is_given_its_own_instructions(cpu, expected, tmp_path):
    """QEMU lists each instruction that it comes to run."""
    wheel = build(tmp_path, "lite-2.22", "--arch=aarch64")
    emulate(
        wheel, cpu, tmp_path, HERE / "lite_arm_kernels.py", qemu=("-d", "in_asm", "-D", "trace")
    )
    listed = re.findall(r"(?m)^0x\w+:  (\w{8}) ", (tmp_path / "trace").read_text())
    assert listed
    words = {int(each, 16) for each in listed}
    found = [n for n, (mask, bits) in INSTRUCTIONS.items() if any(w & mask == bits for w in words)]
    assert found == expected
