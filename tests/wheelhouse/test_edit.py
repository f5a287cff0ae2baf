import functools
import json
from dataclasses import replace

import pytest
from wheel_builders import make_elf, make_tensorflow, make_wheel

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.wheel.rename import rename
from tfwheels.wheelhouse.edit import apply_edit
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import Actions, Build, Machine, Receipt, Trial

TAG = "cp39-cp39-manylinux2014_aarch64"
BUILD = Build(
    recipe="2.6",
    version="2.6.5",
    arch="aarch64",
    python="3.9",
    requested_pythons=("3.9",),
    sources="upstream",
    bazel="3.7.2",
    inputs=(),
    flags=(),
    machine=Machine("x86_64", "A CPU", 2, 10**9, "Linux"),
    steps=(),
    actions=Actions(1, 0),
)


@pytest.fixture
def house(tmp_path):
    return Wheelhouse(tmp_path / "wheelhouse")


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def vouch_for(wheel, **changes):
    receipt = replace(Receipt.of(wheel, (Trial("smoke", passed=True),), BUILD), **changes)
    Wheelhouse(wheel.parent).record(wheel, receipt)
    return receipt


def test_check_fails_on_errors_but_not_on_warnings(tfwheels, house):
    make_wheel(house.path, {"a\x1b[2J\n.so": make_elf(rpath="/build")})
    done = tfwheels("check")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 5)
    assert "1 warning; consistent with manylinux_2_17_aarch64" in done.stdout
    assert "found:   /build\n" in done.stdout and "\x1b" not in done.stdout

    (house.path / "a-1-py3-none-any.whl").write_text("Not Found")
    make_wheel(house.path, {"a.so": make_elf(align=4096)}, name="z")
    done = tfwheels("check", "--json")
    wheels = json.loads(done.stdout)["wheels"]
    assert done.returncode == 1
    assert [(each["passed"], each["findings"][0]["kind"]) for each in wheels] == [
        (False, "unreadable"),
        (True, "leaked-rpath"),
        (False, "page-alignment"),
    ]


def test_check_against_a_probed_machine(tfwheels, tmp_path):
    wheel = make_wheel(tmp_path, tag="cp36-cp36m-linux_s390x")
    (tmp_path / "m.json").write_text(tfwheels("probe").stdout, encoding="utf-16")  # PowerShell's.
    done = tfwheels("check", "--wheel", wheel, "--against", "m.json")
    assert done.returncode == 1
    assert "pip will refuse it on that machine: the wheel is for s390x" in done.stdout


def test_rename_goes_past_a_bad_wheel_and_leaves_dependencies_alone(tfwheels, house):
    make_tensorflow(house.path)
    for name in ("h5py", "tflite_runtime"):
        make_wheel(house.path, {f"{name}/__init__.py": b""}, name=name)
    (house.path / "bad-1-py3-none-any.whl").write_text("")

    for flags, name in [((), "tensorflow_aarch64"), (("--name", "tensorflow"), "tensorflow")]:
        done = tfwheels("rename", *flags)
        assert (done.returncode, done.stderr.count("error: wheelhouse/bad-1")) == (1, 1)
        names = [wheel.name.partition("-")[0] for wheel in house.wheels()]
        assert names == ["bad", "h5py", name, "tflite_runtime"]
        assert len(snapshot(house.path)) == 5  # One receipt, and nothing left over.
    assert len(list(house.path.glob("originals/**/tensorflow-*.whl"))) == 1


def test_a_name_goes_to_tflite_runtime_where_there_is_no_tensorflow(tfwheels, house):
    for name in ("numpy", "tflite_runtime"):
        make_wheel(house.path, {f"{name}/__init__.py": b""}, name=name)
    assert tfwheels("rename", "--name", "lite").returncode == 0
    assert [wheel.name for wheel in house.wheels()] == [
        f"lite-1.0-{TAG}.whl",
        f"numpy-1.0-{TAG}.whl",
    ]


@pytest.mark.parametrize(
    ("verb", "result"),
    [
        ("rename", "tensorflow_aarch64-2.6.5-cp39-cp39-linux_aarch64.whl"),
        ("repair", f"tensorflow-2.6.5-{TAG}.manylinux_2_17_aarch64.whl"),
    ],
)
def test_a_dry_run_names_the_result_and_a_wheel_outside_stays(tfwheels, tmp_path, verb, result):
    wheel = make_tensorflow(tmp_path / "é x", {"a.so": make_elf()}, tag="cp39-cp39-linux_aarch64")
    before, out = snapshot(wheel.parent), tmp_path / "out é"
    arguments = (verb, "--wheel", wheel, "--wheelhouse", out)
    assert f"{out / result} (dry run: " in tfwheels(*arguments, "--dry-run").stdout
    assert not out.exists()
    assert tfwheels(*arguments).stdout == f"{wheel} -> {out / result}\n"
    assert sorted(snapshot(out)) == [result, f"{result}.receipt.json"]
    assert snapshot(wheel.parent) == before


def test_a_library_path_must_be_a_folder(tfwheels, house):
    make_wheel(house.path)
    done = tfwheels("repair", "--library-path", ".", "--library-path", "absent")
    assert (done.returncode, done.stderr.startswith("error: absent is not a folder")) == (1, True)


@pytest.mark.parametrize(("changes", "build"), [({}, BUILD), ({"sha256": "0" * 64}, None)])
def test_new_bytes_are_untested_and_keep_only_their_own_build(house, changes, build):
    wheel = make_tensorflow(house.path)
    vouch_for(wheel, **changes)
    result = apply_edit(house, wheel, rename, print)
    receipt = house.receipt(result)
    assert (receipt.status, receipt.build, receipt.sha256) == ("untested", build, sha256(result))
    assert sorted(snapshot(house.path)) == [result.name, f"{result.name}.receipt.json"]


def test_unchanged_bytes_keep_their_receipt(house, tmp_path):
    wheel = make_tensorflow(tmp_path, name="tensorflow-aarch64")
    receipt = vouch_for(wheel)
    inside = apply_edit(house, wheel, rename, print)
    before = snapshot(house.path)
    assert apply_edit(house, inside, rename, print) is None
    assert (house.receipt(inside), snapshot(house.path)) == (receipt, before)


def test_a_result_that_was_tested_stays_tested_when_made_again(house, tmp_path):
    wheel = make_tensorflow(tmp_path)
    receipt = vouch_for(apply_edit(house, wheel, rename, print))
    assert house.receipt(apply_edit(house, wheel, rename, print)) == receipt


def test_a_different_wheel_is_never_overwritten(house):
    make_tensorflow(house.path, {"a.py": b""})
    other = make_tensorflow(house.path, name="tensorflow-cpu")
    before = snapshot(house.path)
    with pytest.raises(Error, match="which is a different wheel"):
        apply_edit(house, other, functools.partial(rename, name="tensorflow"), print)
    assert snapshot(house.path) == before
