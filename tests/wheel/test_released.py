"""Wheels from the package index. Each tag is auditwheel's, unless a test says otherwise."""

import threading
from dataclasses import replace
from wsgiref.simple_server import make_server

import pypiserver
import pytest
from wheel_builders import pip_install, released, verified_members

from tfwheels.executor import Host
from tfwheels.target.preset import preset
from tfwheels.target.probe import ProbedCpu
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.check import check
from tfwheels.wheel.rename import rename
from tfwheels.wheel.repair import repair

pytestmark = pytest.mark.slow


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
        ("io-0.29.0", "linux_x86_64", [], ["needs-tensorflow", "optional-library"]),
        ("cpu-2.6.5", "manylinux_2_12_x86_64", [], ["size"]),
        ("tensorflow-1.15.5", "manylinux_2_12_x86_64", ["protobuf-cap"], ["size"]),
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
    mended = repair(path, tmp_path, Host())
    assert mended.name == "tflite_runtime-2.12.0-cp39-cp39-manylinux_2_34_aarch64.whl"
    assert check(mended).findings == ()


def test_numpy_1_19_1_has_six_libraries_that_need_small_pages():
    [finding] = check(released("numpy-1.19.1")).findings
    assert (finding.severity, len(finding.members)) == ("error", 6)
    assert finding.message.startswith("6 libraries cannot load on a kernel with 64 KiB pages")


def test_tensorflow_2_10_1_for_aarch64_is_a_stub():
    [finding] = check(released("stub-2.10.1")).findings
    assert finding.message.endswith("no code, which pulls in tensorflow-cpu-aws==2.10.1.")


def test_tensorflow_aarch64_2_7_4_has_a_true_tag_but_no_numpy_cap():
    report = check(released("aarch64-2.7.4"))
    assert report.platform == "manylinux_2_17_aarch64"
    assert [(f.found, f.allowed) for f in report.errors] == [("numpy>=1.14.5", "numpy<2")]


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


def on(wheel, *, board=None, arch=None, os=None, python=None):
    verdict = check(wheel, against=preset(board=board, arch=arch, os=os, python=python)).verdict
    return verdict.outcome, *verdict.reasons


def test_grpcio_1_56_0_needs_a_libstdcxx_that_auditwheel_does_not_see(tmp_path):
    path = released("grpcio-1.56.0")
    [finding] = check(path).errors
    assert (finding.found, finding.allowed) == ("GLIBCXX 3.4.21", "GLIBCXX 3.4.19")
    assert "__cxx11" in finding.message
    assert on(path, board="graviton2", os="centos-7", python="3.9")[0] == "will not import"
    assert on(path, board="graviton2", os="rhel-9") == ("works",)
    assert repair(path, tmp_path, Host()).name.endswith("-manylinux_2_24_aarch64.whl")


def test_grpcio_for_plain_armv7l_needs_a_recent_glibc():
    path, pi = released("grpcio-armv7l"), {"board": "raspberry-pi-4-32bit", "python": "3.11"}
    assert on(path, os="alpine", **pi) == ("will not import", "machine-c-library")
    assert on(path, os="bullseye", **pi) == ("will not import", "machine-symbol-version")
    assert on(path, os="bookworm", **pi) == ("works",)
    assert "PyPI" not in check(path).warnings[0].message


def test_the_plug_ins_of_tensorflow_io_are_left_alone(tmp_path):
    path = released("io-0.29.0")
    assert repair(path, tmp_path, Host()).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("os", "board", "outcome"),
    [
        ("focal", "raspberry-pi-5", "works"),
        ("bookworm", "raspberry-pi-5", "will not import"),
        ("bookworm", "raspberry-pi-4", "works"),
        ("rhel-8", "altra", "will not import"),
    ],
)
def test_numpy_1_19_1_works_where_pages_are_small(os, board, outcome):
    assert on(released("numpy-1.19.1"), board=board, os=os, python="3.8")[0] == outcome


@pytest.fixture
def index(tmp_path):
    (tmp_path / "served").mkdir()
    app = pypiserver.app(
        roots=[tmp_path / "served"], authenticate=[], password_file=".", disable_fallback=True
    )
    with make_server("127.0.0.1", 0, app) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize(
    ("key", "requirement"),
    [
        ("tflite-2.12-aarch64", "numpy<2,>=1.19.2"),
        ("tflite-2.14-aarch64", "numpy<2,>=1.23.2"),
        ("tflite-2.14-armv7l", "numpy<2,>=1.23.2"),
        ("aarch64-2.7.4", "numpy<2,>=1.14.5"),
        ("tensorflow-1.15.5", "protobuf<3.21,>=3.6.1"),
    ],
)
def test_repair_makes_an_uncapped_wheel_fit_to_publish(tfwheels, tmp_path, index, key, requirement):
    def requirements(wheel):
        with Wheel(wheel) as opened:
            return set(map(str, opened.requires))

    path = released(key)
    publish = ("publish", "--allow-untested", f"--repository-url={index}")
    login = {"TWINE_USERNAME": "any", "TWINE_PASSWORD": "any", "no_proxy": "127.0.0.1"}
    assert "is uncapped" in tfwheels(*publish, path, env=login).stderr
    assert tfwheels("repair", path).stderr == ""
    [result] = (tmp_path / "wheelhouse").glob("*.whl")
    assert requirements(result) - requirements(path) == {requirement}
    assert len(requirements(result)) == len(requirements(path))
    assert tfwheels(*publish, env=login).returncode == 0
    assert (tmp_path / "served" / result.name).read_bytes() == result.read_bytes()


def test_a_wheel_generated_for_a_new_protobuf_gets_no_cap(tmp_path):
    assert not check(released("litert-2.1.5")).errors
    members = verified_members(repair(released("litert-2.1.5"), tmp_path, Host()))
    assert b"<3.21" not in members["ai_edge_litert-2.1.5.dist-info/METADATA"][0]


def test_a_wheel_renamed_to_what_it_cannot_be_imported_as_is_not_sound(tmp_path):
    renamed = rename(released("tflite-2.14-armv7l"), tmp_path, name="ai-edge-litert")
    assert "import-name" in [finding.kind for finding in check(renamed).findings]


@pytest.mark.parametrize(
    ("system", "outcome"), [("bookworm", "works"), ("trixie", "will not import")]
)
def test_a_wheel_that_asks_for_an_executable_stack_fails_from_glibc_2_41(system, outcome):
    path = released("ctranslate2-4.5.0")
    assert on(path, arch="x86_64", os=system, python="3.11")[0] == outcome


def test_numpy_2_4_needs_more_than_a_core_2():
    def verdict(*flags):
        machine = preset(board=None, arch="x86_64", os="bookworm", python="3.11")
        cpu = ProbedCpu("A test CPU", 2, ("cx16", "lahf_lm", "pni", "ssse3", *flags))
        return check(released("numpy-2.4.1"), against=replace(machine, cpu=cpu)).verdict.outcome

    assert (verdict(), verdict("popcnt", "sse4_1", "sse4_2")) == ("will not import", "works")
