"""Wheels from the package index. Each platform verdict is the one that auditwheel gives."""

import pytest
from wheel_builders import pip_install, released, verified_members

from tfwheels.executor import Host
from tfwheels.wheel.check import check
from tfwheels.wheel.rename import edit_requirements, rename
from tfwheels.wheel.repair import repair


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("key", "platform", "errors", "warnings"),
    [
        ("numpy-1.19.5", "manylinux_2_17_aarch64", [], []),
        ("tflite-2.14-armv7l", "manylinux_2_27_armv7l", ["numpy-cap"], []),
        ("cffi-i686", "manylinux_2_12_i686", [], []),
        ("cffi-ppc64le", "manylinux_2_17_ppc64le", [], []),
        ("cffi-s390x", "manylinux_2_17_s390x", [], []),
        ("markupsafe-riscv64", "manylinux_2_31_riscv64", [], []),
        ("markupsafe-musl", "musllinux_1_2_aarch64", [], []),
        ("addons", "linux_x86_64", [], ["needs-tensorflow"]),
        slow("cpu-2.6.5", "manylinux_2_12_x86_64", [], ["size"]),
        slow("tensorflow-1.15.5", "manylinux_2_12_x86_64", ["protobuf-cap"], ["size"]),
    ],
)
def test_verdict(key, platform, errors, warnings):
    report = check(released(key))
    assert report.platform == platform
    assert [finding.kind for finding in report.errors] == errors
    assert [finding.kind for finding in report.warnings] == warnings


def test_tflite_runtime_2_12_has_a_false_tag_and_no_cap_and_both_can_be_mended(tmp_path):
    path = released("tflite-2.12-aarch64")
    report = check(path)
    assert report.platform == "manylinux_2_34_aarch64"
    assert [(finding.found, finding.allowed) for finding in report.errors] == [
        ("CXXABI 1.3.13, GLIBC 2.34, GLIBCXX 3.4.29", "CXXABI 1.3.7, GLIBC 2.17, GLIBCXX 3.4.19"),
        ("numpy>=1.19.2", "numpy<2"),
    ]
    mended = repair(edit_requirements(path, tmp_path, ["numpy>=1.19.2,<2"]), tmp_path, Host())
    assert mended.name == "tflite_runtime-2.12.0-cp39-cp39-manylinux_2_34_aarch64.whl"
    assert check(mended).findings == ()


def test_numpy_1_19_1_has_six_libraries_that_need_small_pages():
    [finding] = check(released("numpy-1.19.1")).findings
    assert (finding.severity, len(finding.members)) == ("error", 6)
    assert finding.message.startswith("6 libraries cannot load on a kernel with 64 KiB pages")


def test_tensorflow_2_10_1_for_aarch64_is_a_stub():
    [finding] = check(released("stub-2.10.1")).findings
    assert finding.message.endswith("no code, which pulls in tensorflow-cpu-aws==2.10.1.")


@pytest.mark.slow
def test_tensorflow_aarch64_2_7_4_has_a_true_tag_but_no_numpy_cap():
    report = check(released("aarch64-2.7.4"))
    assert report.platform == "manylinux_2_17_aarch64"
    assert [(f.found, f.allowed) for f in report.errors] == [("numpy>=1.14.5", "numpy<2")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "tag"),
    [
        ("tensorflow-1.5.1", "cp36-cp36m-manylinux2014_x86_64.manylinux_2_17_x86_64"),
        ("tensorflow-1.15.5", "cp37-cp37m-manylinux2010_x86_64.manylinux_2_12_x86_64"),
        ("cpu-2.6.5", "cp39-cp39-manylinux2010_x86_64.manylinux_2_12_x86_64"),
    ],
)
def test_tensorflow_is_renamed_and_repaired(tmp_path, key, tag):
    def files(wheel):
        members = verified_members(wheel).items()
        return sorted((hash(data), mode) for name, (data, mode) in members if "-info/" not in name)

    path = released(key)
    renamed = rename(path, tmp_path)
    result = repair(renamed, tmp_path, Host())
    assert result.name == f"tensorflow_x86_64-{key.partition('-')[2]}-{tag}.whl"
    assert files(path) == files(renamed) == files(result)
    assert (pip_install(result, tmp_path / "site") / "tensorflow/__init__.py").is_file()
