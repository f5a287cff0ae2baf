"""What a build leaves, with real Bazel on the miniature workspace."""

import io
import json
import zipfile

import pytest
from elftools.elf.elffile import ELFFile
from miniature_lite import receipts, steps_run

from tfwheels.files import sha256
from tfwheels.wheel.archive import Wheel

MODULE = "tflite_runtime/_pywrap_tensorflow_interpreter_wrapper.so"


def test_each_python_gets_a_manylinux2014_wheel_in_the_closing_table(first):
    wheelhouse, done = first
    wheels = sorted(wheelhouse.glob("*.whl"))
    assert [wheel.name for wheel in wheels] == [
        f"tflite_runtime-0.1.0-{tags}-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
        for tags in ("cp312-cp312", "cp36-cp36m")
    ]
    for wheel in wheels:
        (row,) = [line for line in done.stdout.splitlines() if wheel.name in line]
        assert row.split()[-2:] == ["passed", sha256(wheel)]


def test_wheels_run_without_avx_on_old_glibc_with_the_oldest_and_newest_numpy(first):
    for python, receipt in receipts(first[0]).items():
        facts = [test["facts"] for test in receipt["tests"]]
        assert {(each["cpu"], each["glibc"]) for each in facts} == {("Nehalem", "2.17")}
        assert all(each["python"].startswith(f"{python}.") for each in facts)
        majors = [each["numpy"].split(".")[0] for each in facts]
        assert majors == {"3.6": ["1", "1"], "3.12": ["1", "2"]}[python]


@pytest.mark.parametrize(("python", "numpy_2"), [("3.6", False), ("3.12", True)])
def test_the_numpy_requirement_follows_the_headers(first, python, numpy_2):
    with Wheel(first[0] / receipts(first[0])[python]["wheel"]) as wheel:
        (numpy,) = [r for r in wheel.requires if r.marker.evaluate({"python_version": python})]
    assert "1.19.5" in numpy.specifier and "1.18.5" not in numpy.specifier
    assert ("2.0.2" in numpy.specifier) == numpy_2


def test_no_build_path_is_left_in_the_module(first, site):
    for wheel in first[0].glob("*.whl"):
        module = zipfile.ZipFile(wheel).read(MODULE)
        tags = ELFFile(io.BytesIO(module)).get_section_by_name(".dynamic").iter_tags()
        assert not {"DT_RPATH", "DT_RUNPATH"} & {tag.entry.d_tag for tag in tags}
        assert bytes(site.cache) not in module


def test_the_second_python_reuses_the_compile(first):
    cold, second = (receipts(first[0])[python]["build"]["actions"] for python in ("3.6", "3.12"))
    assert cold["reused"] == 0
    assert second["run"] < cold["run"] / 2
    assert second["run"] + second["reused"] == cold["run"]


def test_the_receipt_accounts_for_the_build(first):
    receipt = receipts(first[0])["3.12"]
    build = receipt["build"]
    assert receipt["sha256"] == sha256(first[0] / receipt["wheel"])
    assert {"patch:name.patch", "debian:pool/main/k/kernels/kernels_1.orig.tar.gz"} <= {
        each["name"] for each in build["inputs"]
    }
    assert "--config=monolithic" in build["flags"]
    assert build["requested_pythons"] == ["3.6", "3.12"]
    assert build["machine"]["cores"] >= 1
    (compiling,) = [step for step in build["steps"] if step["name"] == "compile 3.12"]
    assert compiling["cpu_seconds"] > 0


def test_progress_is_plain_and_each_step_has_a_log(first, site):
    _, done = first
    assert "\x1b" not in done.stderr
    assert done.stderr.index("To download:") < done.stderr.index("start  ")
    (log,) = min((site.cache / "logs").glob("*-mini-*/*-compile-3.6.log")).parent.glob("*pile-3.6*")
    assert "Build completed successfully" in log.read_text()
    assert len(list(log.parent.iterdir())) >= len(steps_run(done))


def test_the_same_command_again_runs_nothing(first, site, tmp_path):
    done = site.build(tmp_path, "--json")
    assert steps_run(done) == []
    again = {each["wheel"]: each["sha256"] for each in json.loads(done.stdout)["wheels"]}
    assert again == {wheel.name: sha256(wheel) for wheel in first[0].glob("*.whl")}


def test_another_name_needs_no_compile(first, site, tmp_path):
    done = site.build(tmp_path, "--python", "3.12", "--name", "my-lite")
    assert steps_run(done) == [
        "package 3.12",
        "list the components of 3.12",
        "repair and check 3.12",
        "test 3.12",
    ]
    assert receipts(tmp_path)["3.12"]["wheel"].startswith("my_lite-0.1.0-")


def test_aarch64_from_upstream_runs_on_a_cortex_a53_or_is_marked_untested(site, tmp_path):
    flags = ["--arch", "arm64", "--sources", "upstream", "--python", "3.12", "--python", "3.6"]
    site.build(tmp_path, *flags)
    made = receipts(tmp_path)
    assert all("manylinux2014_aarch64" in each["wheel"] for each in made.values())
    assert (made["3.6"]["status"], made["3.6"]["tests"]) == ("untested", [])
    assert made["3.12"]["status"] == "passed"
    expected = {"cpu": "cortex-a53", "machine": "aarch64", "glibc": "2.17", "kernels": "plain"}
    assert all(test["facts"].items() >= expected.items() for test in made["3.12"]["tests"])
    with zipfile.ZipFile(tmp_path / made["3.12"]["wheel"]) as wheel:
        sbom = json.loads(wheel.read("tflite_runtime-0.1.0.dist-info/sboms/tfwheels.cdx.json"))
    archive = site.root / "mirror/debian/pool/main/k/kernels/kernels_1.orig.tar.gz"
    assert sbom["components"][0]["hashes"] == [{"alg": "SHA-256", "content": sha256(archive)}]
