"""The real lite-2.22: its wheel and its C library."""

import io
import json
import sys
import zipfile
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from real_lite import PEER, Site, build

pytestmark = pytest.mark.proof

PYTHON = f"3.{sys.version_info.minor}"
INTERFACE = """\
import inspect, json
from ai_edge_litert import interpreter, schema_py_generated as schema
found = {}
for name, it in vars(interpreter).items():
    if getattr(it, "__module__", "") == interpreter.__name__ and name[0] != "_":
        for member, each in (vars(it) if inspect.isclass(it) else {"": it}).items():
            if member[:1] != "_" or member == "__init__":
                found[name + member] = inspect.isfunction(each) and str(inspect.signature(each))
print(json.dumps([found, schema.BuiltinOperator.CONV_2D, dir(schema.ModelT)]))
"""
UNFUSED = """\
from ai_edge_litert.interpreter import Interpreter
for unfused in False, True:
    it = Interpreter("dense.tflite", experimental_disable_delegate_node_fusion=unfused)
    it.allocate_tensors()
    print(sum(each["op_name"] == "DELEGATE" for each in it._get_ops_details()))
"""


def test_the_wheel_is_small_portable_and_says_that_it_is_a_snapshot(tfwheels, tmp_path):
    flags = [f"--python={PYTHON}", "--c-library", f"--wheelhouse={tmp_path}"]
    built = json.loads(tfwheels("build", "lite-2.22", "--json", *flags).stdout)
    (wheel,) = built["wheels"]
    assert wheel["status"] == "passed"
    assert "-2.22.0.20260518-" in wheel["wheel"] and "manylinux_2_17_x86_64" in wheel["wheel"]
    with zipfile.ZipFile(wheel["path"]) as zipped:
        assert sum(each.file_size for each in zipped.infolist()) < 15 * 10**6
        assert any(name.endswith("/xnnpack/LICENSE") for name in zipped.namelist())
        (module,) = (zipped.read(name) for name in zipped.namelist() if name.endswith(".so"))
    imported = ELFFile(io.BytesIO(module)).get_section_by_name(".dynsym")
    assert all(map(imported.get_symbol_by_name, ("memcpy", "expf")))  # Not Zig's slow ones.
    (archive,) = built["archives"]
    assert Path(archive).name.startswith("libtensorflowlite_c-2.22.0.20260518-")


@pytest.mark.ci
def test_the_stand_in_has_the_interface_of_ai_edge_litert(tfwheels, tmp_path):
    wheel = build(tmp_path, "lite-2.22")
    assert not Path("/__init__.py").exists(), "flatc wrote outside its build folder"
    assert " passed " in tfwheels("test", "on-request").stdout
    ours = Site(tmp_path / "ours", wheel, *tmp_path.glob("on-request/*.whl"))
    peer = Site(tmp_path / "peer", PEER)
    ours.run(Path(__file__).with_name("lite_models.py"))
    assert ours.run("-c", INTERFACE) == peer.run("-c", INTERFACE)
    assert ours.run("-c", UNFUSED) == peer.run("-c", UNFUSED) == "1\n3\n"
    with pytest.raises(
        AssertionError, match=r"ImportError: .*not Google's. It has no CompiledModel"
    ):
        ours.run("-c", "from ai_edge_litert.compiled_model import CompiledModel")
