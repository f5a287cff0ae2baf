"""`bench` for real. "Our" wheels are PyPI's tflite-runtime under a new version, some spoiled."""

import subprocess
import sys
import zipfile
from unittest.mock import ANY

import pytest
from miniature_lite import TOOLS
from wheel_builders import make_tensorflow, make_wheel, pip, released

from tfwheels import payload
from tfwheels.bench.results import BENCH
from tfwheels.wheelhouse.folder import Wheelhouse

ENV = {"TFWHEELS_CACHE": TOOLS}
TAG = "cp311-cp311-manylinux2014_x86_64"

WRITES_MODELS = """
import runpy, sys, unittest.mock
sys.path.append("numpy")
sys.modules["tflite_runtime.interpreter"] = unittest.mock.Mock()
network = runpy.run_path(sys.argv[1])["network"]
for dtype in ("float32", "int8"):
    open(dtype + ".tflite", "wb").write(network(dtype))
"""

ONE_PERCENT_OFF = b"""
_get_tensor = Interpreter.get_tensor
Interpreter.get_tensor = lambda self, index: 1.01 * _get_tensor(self, index)
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The smoke test's small network, in two precisions."""
    folder = tmp_path_factory.mktemp("modèles and more")
    pip("install", "--no-compile", f"--target={folder / 'numpy'}", "numpy")
    script = payload.FOLDER / "smoke_tflite_runtime.py"
    subprocess.run([sys.executable, "-c", WRITES_MODELS, script], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def repack(tmp_path_factory):
    downloads = tmp_path_factory.mktemp("stock")
    wanted = ("--python-version=3.11", "--only-binary=:all:", "tflite-runtime==2.14.0")
    pip("download", "--no-deps", f"--dest={downloads}", *wanted)

    def repack(folder, version="2.14.1", appended=b""):
        with zipfile.ZipFile(next(downloads.iterdir())) as stock:
            names = [name for name in stock.namelist() if name.startswith("tflite_runtime/")]
            files = {name: stock.read(name) for name in names}
        files["tflite_runtime/interpreter.py"] += appended
        about = {"name": "tflite-runtime", "version": version, "tag": TAG}
        return make_wheel(folder, files, headers=["Requires-Dist: numpy<2"], **about)

    return repack


@pytest.mark.slow
def test_wheels_take_turns_with_the_stock_one(tfwheels, tmp_path, models, repack):
    turns = tmp_path / "turns"
    for name in "ab":
        repack(tmp_path / name, appended=f"\nopen({str(turns)!r}, 'a').write({name!r})".encode())
    wheels = [f"--wheel={each}" for each in sorted(tmp_path.glob("*/*.whl"))]
    model = models / "float32.tflite"
    done = tfwheels("bench", *wheels, "--model", model, "--rounds=4", "--threads=2", env=ENV)
    assert done.returncode == 0, done.stderr
    assert turns.read_text() == "abababba"
    (written,) = (tmp_path / "wheelhouse").glob("bench-*.json")
    bench = BENCH.read(written)
    (group,) = bench.groups
    assert [each.label for each in group.wheels] == [
        "stock 2.14.0",
        ANY,
        "2.14.1 (a)",
        "2.14.1 (b)",
    ]
    assert f"against {group.wheels[1].label}" in done.stdout and "ai-edge-litert" in done.stdout
    for (timing,) in (each.timings for each in group.wheels):
        assert len(timing.seconds) == len(timing.load_seconds) == 4 and timing.peak_bytes > 10**7
    assert f"on {bench.machine.cpu} (x86_64), Python 3.11, 2 threads" in done.stdout
    assert done.stdout.count("agree (0 <= 0.0001)") >= 2 and "mulated" not in done.stdout


@pytest.mark.slow
def test_a_wrong_answer_and_a_crash_are_findings(tfwheels, tmp_path, models, repack):
    house = tmp_path / "wheelhouse"
    repack(house, "2.14.1+off", ONE_PERCENT_OFF)
    repack(house, "2.14.1+dies", b"\nimport os; os.kill(os.getpid(), 4)")
    make_wheel(house)  # A dependency, which is passed over.
    done = tfwheels("bench", "--model", models, "--rounds=1", "--out=b.json", env=ENV)
    assert done.returncode == 1
    assert "On float32, " in done.stderr and "On int8, " not in done.stderr
    assert "failed on int8 (signal 4)" in done.stderr and "log: " in done.stderr
    *_, dies, off = BENCH.read(tmp_path / "b.json").groups[0].wheels
    assert not dies.timings
    assert {each.precision: each.agreement.holds for each in off.timings} == {
        "float": False,
        "int8": True,
    }
    (wrong,) = house.glob("*+off-*.whl")
    assert Wheelhouse(house).receipt(wrong).status == "failed"


@pytest.mark.slow
def test_a_later_release_is_held_against_the_successor(tfwheels, tmp_path, models, repack):
    wheel = repack(tmp_path, "2.22")
    model = models / "int8.tflite"
    done = tfwheels(
        "bench", "--wheel", wheel, "--model", model, "--rounds=1", "--threads=1,2", env=ENV
    )
    assert done.returncode == 0, done.stderr
    bench = BENCH.read(*(tmp_path / "wheelhouse").glob("bench-*.json"))
    assert [group.stock.label.split()[0] for group in bench.every_group] == ["ai-edge-litert"] * 2
    assert [group.threads for group in bench.further] == [2] and "2 threads" in done.stdout


@pytest.mark.slow
def test_a_foreign_wheel_is_labelled_as_emulated(tfwheels, models):
    wheel, model = released("tflite-2.14-armv7l"), models / "int8.tflite"
    done = tfwheels("bench", f"--wheel={wheel}", f"--model={model}", "--rounds=1", env=ENV)
    assert done.returncode == 0, done.stderr
    assert " emulated on " in done.stdout and "measure QEMU" in done.stdout
    assert "stock 2.14.0" in done.stdout and "agree (0 " in done.stdout


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--rounds=0", "--rounds cannot be '0'"),
        ("--threads=two", "--threads cannot be 'two'"),
        ("--model=missing.tflite", "no such model"),
        ("--model=wheelhouse", "no such model"),
        ("--model=notes.txt", "not a TensorFlow Lite model"),
        ("--model=a --model=b", "have the same name"),
        ("--profile", "--profile needs tflite-runtime 2.22.0.20260518 or later"),
        ("--wheelhouse=full --profile", "needs TensorFlow 2.3 or later, not 2.1.0"),
        ("--wheelhouse=full --model=a", "--model is for tflite-runtime"),
        ("--wheelhouse=others", "No wheel in others is TensorFlow"),
        (f"--wheel=others/demo-1.0-{TAG}.whl", "neither TensorFlow nor tflite-runtime"),
        ("--out=notes.txt", "would be lost"),
        ("--out=a", "is not a file"),
        ("--out=notes.txt/b.json", "notes.txt"),
    ],
)
def test_bad_input_is_refused_before_any_work(in_process, tmp_path, flags, expected):
    make_wheel(tmp_path / "wheelhouse", {"tflite_runtime/__init__.py": b""}, tag=TAG)
    make_wheel(tmp_path / "others", tag=TAG)
    make_tensorflow(tmp_path / "full", version="2.1.0", tag=TAG)
    (tmp_path / "notes.txt").write_text("Keep this.")
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.tflite").write_bytes(b"\0\0\0\0TFL3")
    done = in_process("bench", *flags.split(), env={"TFWHEELS_CACHE": tmp_path / "cache"})
    assert done.returncode == 1 and expected in done.stderr and "remedy: " in done.stderr
    assert not (tmp_path / "cache").exists()
    assert (tmp_path / "notes.txt").read_text() == "Keep this."
