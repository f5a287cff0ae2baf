"""`test`, on wheels that we did not build."""

import json

import pytest
from packaging.tags import Tag
from wheel_builders import make_wheel, released

from tfwheels.files import sha256
from tfwheels.wheel.create import write_wheel
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import Receipt, Trial


def receipt(tmp_path, wheel):
    return json.loads((tmp_path / "wheelhouse" / f"{wheel.name}.receipt.json").read_text())


def wheel_of(folder, code, tag="cp312-cp312-manylinux2014_x86_64"):
    files = {"sample/__init__.py": code.encode()}
    tag = Tag(*tag.split("-"))
    return write_wheel(folder, name="sample", version="1", tag=tag, metadata={}, files=files)


def test_a_foreign_wheel_runs_under_qemu(tfwheels, site, tmp_path):
    code = "import os; assert os.uname().machine == 'aarch64'"
    wheel = wheel_of(tmp_path, code, "cp312-cp312-manylinux2014_aarch64")
    assert tfwheels("test", "--wheel", wheel, env=site.env).returncode == 0
    written = receipt(tmp_path, wheel)
    assert (written["status"], written["build"]) == ("passed", None)
    assert written["tests"][0]["facts"]["cpu"] == "cortex-a53"


def test_a_wheel_that_does_not_import_gets_a_failed_receipt(tfwheels, site, tmp_path):
    wheel = wheel_of(tmp_path, "raise SystemExit('no luck')")
    done = tfwheels("test", "--wheel", wheel, env=site.env)
    assert done.returncode == 1 and "no luck" in done.stderr
    assert receipt(tmp_path, wheel)["status"] == "failed"


def test_a_wheel_for_another_system_is_refused(tfwheels, site, tmp_path):
    wheel = wheel_of(tmp_path, "", "cp312-cp312-win_amd64")
    done = tfwheels("test", "--wheel", wheel, env=site.env)
    assert done.returncode == 1 and "not for Linux" in done.stderr
    assert not (tmp_path / "wheelhouse").exists()


def test_a_false_tag_fails_on_the_glibc_that_it_promises(tfwheels, site, tmp_path):
    wheel = released("tflite-2.12-aarch64")
    done = tfwheels("test", "--wheel", wheel, env=site.env)
    assert done.returncode == 1
    assert "not found" in done.stderr and "cause:" in done.stderr
    assert receipt(tmp_path, wheel)["status"] == "failed"


def test_the_receipt_is_for_the_bytes_that_ran(tfwheels, site, tmp_path):
    broken = wheel_of(tmp_path / "other", "raise SystemExit('broken')")
    wheel = tmp_path / broken.name
    ran = sha256(wheel_of(tmp_path, f"import shutil; shutil.copy('{broken}', '{wheel}')"))
    done = tfwheels("test", "--wheel", wheel, env=site.env)
    assert done.returncode == 1 and "was replaced during its test" in done.stderr
    assert receipt(tmp_path, wheel)["sha256"] == ran != sha256(wheel)


def test_a_package_may_print_anything(tfwheels, site, tmp_path):
    lines = ["facts: none", "facts: {", 'facts: {"a": [1]}', 'facts: {"cpu": "x", "glibc": "9"}']
    wheel = wheel_of(tmp_path, f"print(*{lines}, sep='\\n', end='')")
    assert tfwheels("test", "--wheel", wheel, env=site.env).returncode == 0
    facts = receipt(tmp_path, wheel)["tests"][0]["facts"]
    assert facts["cpu"] == "this machine" and facts["glibc"].startswith("2.")


def test_another_machines_failure_is_kept_and_shown(tfwheels, site, tmp_path):
    wheel = wheel_of(tmp_path, "")
    elsewhere = Trial("smoke test on this machine", False, {"host": "Raspberry Pi 3"})
    Wheelhouse(tmp_path / "wheelhouse").record(wheel, Receipt.of(wheel, (elsewhere,)))
    done = tfwheels("test", "--wheel", wheel, env=site.env)
    assert done.returncode == 1 and "host Raspberry Pi 3" in done.stderr
    assert [test["passed"] for test in receipt(tmp_path, wheel)["tests"]] == [False, True]


@pytest.mark.parametrize(
    ("code", "headers", "said"),
    [
        (b"raise SystemExit(0)", [], "exited with status 0 before the test's end"),
        (b"", ["Requires-Dist: numpy<0"], "numpy"),
    ],
)
def test_a_wheel_that_ends_early_or_does_not_install_has_failed(
    tfwheels, site, tmp_path, code, headers, said
):
    wheel = make_wheel(tmp_path, {"demo.py": code}, tag="cp312-cp312-linux_x86_64", headers=headers)
    assert said in tfwheels("test", wheel, env=site.env).stderr
    assert receipt(tmp_path, wheel)["status"] == "failed"


def test_a_dependency_is_found_beside_the_wheel(tfwheels, site, tmp_path):
    about = {"tag": "cp312-cp312-linux_x86_64", "version": "1.0"}
    make_wheel(tmp_path / "dist", {"only_here.py": b""}, name="only-here", **about)
    headers = ["Requires-Dist: only-here"]
    wheel = make_wheel(
        tmp_path / "dist", {"demo.py": b"import only_here"}, headers=headers, **about
    )
    assert tfwheels("test", wheel, env=site.env).returncode == 0
