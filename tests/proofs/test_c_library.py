"""The real lite-2.22, as programmers in C and C++ use it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from real_lite import PEER, Site, build, workspace

pytestmark = [pytest.mark.proof, pytest.mark.ci]

PROGRAMS = Path(__file__).with_name("programs")
TANH_OF_A_HALF = "0.4621\n"
PROJECT = f"""\
cmake_minimum_required(VERSION 3.16)
project(infer C)
find_package(tensorflowlite_c 2.22 REQUIRED)
add_executable(infer {PROGRAMS}/infer.c)
target_link_libraries(infer tensorflowlite_c::tensorflowlite_c)
"""
CUSTOM = """\
import ctypes, numpy as np
from tflite_runtime import interpreter
ctypes.CDLL(interpreter._interpreter_wrapper.__file__, ctypes.RTLD_GLOBAL)
ctypes.CDLL("./libdouble.so", ctypes.RTLD_GLOBAL)
it = interpreter.InterpreterWithCustomOps(["RegisterDouble"], model_path="custom.tflite")
print(it.get_signature_runner()(in0=np.float32([[1, 2.5]]))["out0"])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has the wheel, the models, and the archive unpacked as lite/."""
    folder = tmp_path_factory.mktemp("built")
    Site(folder / "peer", PEER).run(PROGRAMS.with_name("lite_models.py"))
    build(folder, "lite-2.22", "--c-library")
    shutil.unpack_archive(*folder.glob("*.tar.gz"), folder / "unpacked")
    next((folder / "unpacked").iterdir()).rename(folder / "lite")
    return folder


def shell(script, folder):
    paths = {"PKG_CONFIG_PATH": "lite/lib/pkgconfig", "LD_LIBRARY_PATH": "lite/lib"}
    env = os.environ | paths | {"programs": str(PROGRAMS)}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_pkg_config_builds_a_program_and_a_delegate_for_it(folder):
    flags = "$(pkg-config --cflags --libs tensorflowlite_c)"
    shell(f"cc $programs/infer.c -o infer {flags}", folder)
    shell(f"cc -shared -fPIC $programs/negating_delegate.c -o negate.so {flags}", folder)
    assert shell("./infer tanh.tflite", folder) == TANH_OF_A_HALF
    assert shell("./infer tanh.tflite ./negate.so", folder) == "-0.5000\n"


def test_cmake_finds_it(folder):
    (folder / "CMakeLists.txt").write_text(PROJECT)
    shell("cmake -B build -DCMAKE_PREFIX_PATH=$PWD/lite && cmake --build build", folder)
    assert shell("LD_LIBRARY_PATH= build/infer tanh.tflite", folder) == TANH_OF_A_HALF


def test_each_header_is_c_and_each_function_in_them_is_there(folder):
    declared = set()
    for header in (folder / "lite/include").rglob("*.h"):
        shell(f"cc -fsyntax-only -xc -Ilite/include {header} -aux-info functions", folder)
        declared |= {
            *re.findall(r"extern [^(]*\b(TfLite\w+) \(", (folder / "functions").read_text())
        }
    with (folder / "lite/lib/libtensorflowlite_c.so").open("rb") as file:
        exported = {
            each.name for each in ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        }
    assert len(declared) > 200 and declared - exported == set()


def test_a_custom_operator_in_cxx_registers_with_the_wheel(folder):
    sources = workspace("x86_64") / "sources"
    headers = f"-I{sources}/tensorflow -I{sources}/flatbuffers/include -I{sources}/abseil-cpp"
    shell(f"c++ -std=c++17 -shared -fPIC {headers} $programs/double.cc -o libdouble.so", folder)
    (folder / "custom.py").write_text(CUSTOM)
    assert Site(folder / "ours", *folder.glob("*.whl")).run("custom.py") == "[[2. 5.]]\n"
