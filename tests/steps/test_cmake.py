"""What a CMake build promises without compiling: its plan, its refusals, its workspace."""

import json
import os
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tfwheels import cmake
from tfwheels.steps.assemble import Assemble, write_texts
from tfwheels.steps.base import Part
from tfwheels.steps.c_library import PUBLIC, PackLibrary
from tfwheels.steps.cmake import lay
from tfwheels.steps.results import Results
from tfwheels.store.cache import Store


@pytest.fixture
def results():
    return Results(Store.default())


def folder(results, texts):
    step = Assemble(title="", texts=texts)
    write_texts(results.path(step), texts)
    return step


def planned(in_process, *flags):
    done = in_process("build", "lite-2.22", "--dry-run", "--json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("arch", ["aarch64", "x86_64"])
def test_every_python_and_the_c_library_share_one_locked_configuration(in_process, arch):
    plan = planned(in_process, f"--arch={arch}", "--c-library")
    (configure,) = [step["key"] for step in plan["steps"] if step["kind"] == "configure"]
    compiles = [step for step in plan["steps"] if step["kind"] == "compile"]
    assert len(compiles) == len(plan["pythons"]) + 2  # With the schema.
    assert all(configure in step["needs"] for step in compiles)
    assert plan["steps"][-1]["name"] == "test libtensorflowlite_c"
    assert plan["provisional"] == []
    assert sum("unpack chromium" in step["name"] for step in plan["steps"]) == 1


@pytest.mark.parametrize(
    ("arch", "platform", "pythons"),
    [
        ("armv7l", "manylinux_2_17_armv7l", ["3.9", "3.11", "3.13", "3.14"]),
        ("ppc64le", "manylinux_2_17_ppc64le", ["3.11", "3.14"]),
        ("riscv64", "manylinux_2_31_riscv64", ["3.13", "3.14"]),
    ],
)
def test_a_machine_gets_its_oldest_glibc_and_debians_pythons(in_process, arch, platform, pythons):
    assert planned(in_process, f"--arch={arch}")["pythons"] == pythons
    assert platform in in_process("build", "lite-2.22", f"--arch={arch}", "--dry-run").stdout


def test_python_3_14_is_tested_on_the_oldest_glibc_that_has_a_numpy(in_process):
    names = [step["name"] for step in planned(in_process, "--python=3.14")["steps"]]
    assert "install glibc 2.28 (x86_64)" in names


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("lite-2.22 --bazel=7.4.1", "does not take --bazel."),
        ("lite-2.22 --bazel-flag=--copt=-g", "does not take --bazel-flag."),
        ("lite-2.22 --unit-tests=//a:b", "does not take --unit-tests."),
        ("lite-2.22 --ref=master", "give its folder to --source"),
        ("lite-2.22 --sources=upstream", "only the sources that its recipe names"),
        ("lite-2.22.1", "only the sources that its recipe names"),
        ("lite-2.14 --arch=riscv64", "only lite-2.22"),
        ("2.20 --arch=riscv64", "Build lite-2.22"),
        ("lite-2.14 --c-library", "Build lite-2.22"),
        ("2.14 --c-library", "Build lite-2.22"),
    ],
)
def test_what_it_cannot_do_is_refused(in_process, arguments, said):
    done = in_process("build", *arguments.split(), "--dry-run")
    assert done.returncode and said in done.stderr


@pytest.mark.parametrize(
    ("version", "suffix"), [("2.22.0.dev20260518", "-dev20260518"), ("2.22.0", "")]
)
def test_the_library_is_told_its_version(version, suffix):
    numbers = ["-DTF_MAJOR=2", "-DTF_MINOR=22", "-DTF_PATCH=0"]
    assert cmake.version_flags(version) == [*numbers, f"-DTF_SUFFIX={suffix}"]


def test_only_a_file_that_differs_is_dated_anew_even_if_it_is_an_old_one(results, tmp_path):
    before = folder(results, {"same": "1", "edited": "1", "gone/file": "1", "kind": "1"})
    after = folder(results, {"same": "1", "edited": "2", "kind/file": "1"})
    for step, dropped in ((before, {"other": Part(before)}), (after, {}), (before, {})):
        for path in (*tmp_path.rglob("*"), *results.path(step).rglob("*")):
            os.utime(path, (1, 1))
        lay(tmp_path, {"tree": Part(step), **dropped}, results)
        assert contents(tmp_path / "tree") == step.texts
        assert (tmp_path / "tree/edited").stat().st_mtime > 1
    assert (tmp_path / "tree/same").stat().st_mtime == 1
    assert not (tmp_path / "other").exists()


def contents(root):
    return {str(it.relative_to(root)): it.read_text() for it in root.rglob("*") if it.is_file()}


def test_the_archive_has_what_its_headers_include_and_no_date(results, tmp_path):
    headers = {f"tensorflow/lite/{name}.h": '#include "tensorflow/a.h"\n' for name in PUBLIC}
    headers |= {"tensorflow/a.h": '#include "tensorflow/b.h"\n', "tensorflow/b.h": ""}
    tree = folder(results, {**headers, "tensorflow/unused.h": "", "LICENSE": ""})
    compiled = folder(results, {"lib.so": "", "licences/ruy/LICENSE": ""})
    library = Part(compiled, "lib.so")
    step = PackLibrary(
        title="", name="top", library=library, tree=tree, texts={}, has_xnnpack=False
    )
    step.run(SimpleNamespace(out=tmp_path, results=results))
    with tarfile.open(archive := Path(tmp_path, step.filename)) as tar:
        others = {"top/lib/lib.so", "top/licenses/LICENSE", "top/licenses/ruy/LICENSE"}
        assert {*tar.getnames()} == {f"top/include/{name}" for name in headers} | others
        assert {(each.mtime, each.uname) for each in tar} == {(0, "")}
    assert archive.read_bytes()[4:8] == bytes(4)
