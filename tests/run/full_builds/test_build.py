"""`build` of full TensorFlow, from the recipe to a published index, around a fake Bazel."""

import json
import platform
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from miniature_lite import steps_run
from packaging.tags import Tag
from serving import serving_folder

from tfwheels.files import sha256
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.create import write_wheel

HOST = "--engine=host"
PROJECT = f"tensorflow_{platform.machine()}"


def receipts(tmp_path):
    found = (tmp_path / "wheelhouse").glob(f"{PROJECT}-*.receipt.json")
    return {it["build"]["python"]: it for it in (json.loads(path.read_text()) for path in found)}


def sbom(tmp_path, receipt):
    with zipfile.ZipFile(tmp_path / "wheelhouse" / receipt["wheel"]) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".cdx.json"))
        return json.loads(archive.read(name))


def calls(tmp_path):
    return [line for it in tmp_path.glob("cache/work/*/bazel/calls") for line in it.open()]


@pytest.mark.parametrize(
    ("recipe", "target"),
    [
        ("configured", ":build_pip_package"),
        ("hermetic", ":build_pip_package"),
        ("wheel-rule", ":wheel"),
    ],
)
def test_each_python_gets_a_named_repaired_and_tested_wheel(run, tmp_path, recipe, target):
    steps = steps_run(run("build", recipe, HOST))
    assert ("test h5py for 3.10" in steps[: steps.index("compile 3.9")]) == (recipe == "configured")
    made = receipts(tmp_path)
    assert made.keys() == {"3.9", "3.10"}
    for python, receipt in made.items():
        wheel, tag = tmp_path / "wheelhouse" / receipt["wheel"], python.replace(".", "")
        assert f"-cp{tag}-cp{tag}-manylinux2014_" in wheel.name
        assert (receipt["status"], receipt["sha256"]) == ("passed", sha256(wheel))
        listed = json.dumps(sbom(tmp_path, receipt))
        assert "zlib-1.tar.gz" in listed and "zlib/LICENSE" in listed and "incomplete" not in listed
    assert made["3.10"]["build"]["actions"] == {"run": 2, "reused": 38}
    compiles = [line for line in calls(tmp_path) if "--build_event_json_file" in line]
    assert [line.strip().endswith(target) for line in compiles] == [True, True]
    assert "# To install tensorflow-" in run("index", "--out=site").stdout
    assert len(list(tmp_path.glob("site/*/*.whl"))) == 2 + (recipe == "configured")


def test_a_repeat_runs_nothing_and_damage_is_mended_without_a_compile(run, tmp_path):
    build = ("build", "hermetic", HOST, "--python=3.9")
    run(*build)
    before = receipts(tmp_path)["3.9"]
    assert steps_run(run(*build)) == []
    for path in tmp_path.glob(f"cache/results/test-*/out/{before['wheel']}"):
        path.write_bytes(b"PK")
    assert "compile 3.9" not in (steps := steps_run(run(*build))) and "test 3.9" in steps
    assert receipts(tmp_path)["3.9"]["sha256"] == before["sha256"]


def test_one_pythons_failure_leaves_the_others_wheel(run, tmp_path):
    done = run("build", "hermetic", HOST, "--bazel-flag=--define=fault=3.9", status=1)
    assert "expected ';'" in done.stderr
    assert {key: it["status"] for key, it in receipts(tmp_path).items()} == {"3.10": "passed"}


@pytest.mark.parametrize("fault", ["dependency", "requirement"])
def test_what_fails_for_the_last_python_does_so_before_any_compile(run, tmp_path, fault):
    done = run("build", f"bad-{fault}", HOST, status=1)
    assert "stops before its compile" in done.stderr
    step = "build late for" if fault == "dependency" else "resolve the requirements of"
    assert f"{step} 3.10:" in done.stderr and f"{step} 3.9:" not in done.stderr
    assert not any(each.startswith("compile") for each in steps_run(done))


def test_a_failed_survey_costs_only_the_bill_of_materials(run, tmp_path):
    done = run("build", "hermetic", HOST, "--python=3.9", "--bazel-flag=--define=fault=query")
    assert "warning: The bill of materials is incomplete" in done.stderr
    assert (receipt := receipts(tmp_path)["3.9"])["status"] == "passed"
    assert sbom(tmp_path, receipt)["compositions"] == [{"aggregate": "incomplete"}]


def test_stale_headers_get_an_output_base_of_their_own(run, tmp_path):
    done = run("build", "hermetic", HOST, "--bazel-flag=--define=fault=headers")
    assert "3.10 does not import" in done.stderr
    assert [it["status"] for it in receipts(tmp_path).values()] == ["passed", "passed"]


def test_a_killed_compiler_halves_the_jobs(run, tmp_path):
    run("build", "hermetic", HOST, "--python=3.9", "--jobs=4", "--bazel-flag=--define=fault=memory")
    jobs = [word for line in calls(tmp_path) for word in line.split() if "--jobs" in word]
    assert jobs == ["--jobs=4", "--jobs=2", "--jobs=1"]


def test_a_bundle_builds_with_no_mirror_and_an_empty_cache(run, tmp_path):
    run("bundle", "configured", HOST, "--python=3.9", "--out=all.tar")
    gone = {f"TFWHEELS_{origin}_MIRROR": "/absent" for origin in ("CONDA", "GITHUB", "PYPI")}
    elsewhere = tmp_path / "elsewhere"
    run("build", "configured", "--bundle=all.tar", "--offline", TFWHEELS_CACHE=elsewhere, **gone)
    assert receipts(tmp_path)["3.9"]["status"] == "passed"


def test_no_log_or_receipt_has_a_mirrors_password(run, mirrors, tmp_path):
    with serving_folder(mirrors["TFWHEELS_PYPI_MIRROR"]) as url:
        index = url.replace("://", "://me:s3cr3t/x@")
        done = run("build", "hermetic", HOST, "--python=3.9", TFWHEELS_PYPI_MIRROR=index)
    kept = [*tmp_path.glob("cache/logs/*/*"), *tmp_path.glob("**/*.json")]
    assert "s3cr3t" not in done.stderr + done.stdout + "".join(map(Path.read_text, kept))


def test_the_pip_that_bazel_runs_uses_the_sites_index(run, tmp_path):
    """Only that index has a NumPy 1.0."""
    run("build", "hermetic", "--engine=host", "--python=3.9", "--bazel-flag=--define=fault=pip")
    (fetched,) = tmp_path.glob("cache/work/*/bazel/fetched/*")
    assert fetched.name == "numpy-1.0-py3-none-any.whl"
    assert not list(tmp_path.glob("cache/work/*/pip"))


def test_a_stand_in_satisfies_a_package_that_requires_tensorflow(run, tmp_path):
    built = json.loads(run("build", "hermetic", HOST, "--python=3.9", "--json").stdout)
    (stand_in,) = (tmp_path / each for each in built["stand_ins"])
    assert stand_in.parent == tmp_path / "wheelhouse/on-request"

    def rival(name, version, **metadata):
        (folder := tmp_path / "pypi").mkdir(exist_ok=True)
        tag, files = Tag("py3", "none", "any"), {f"{name}.py": b""}
        write_wheel(folder, name=name, version=version, tag=tag, metadata=metadata, files=files)

    def resolved(*asked):
        pip = [sys.executable, "-m", "pip", "download", "--isolated", "--no-index", "-fpypi"]
        pip += ["-fwheelhouse", "--python-version=3.9", "--only-binary=:all:", f"-d{len(asked)}"]
        subprocess.run([*pip, *asked], cwd=tmp_path, check=True)
        return {each.name for each in (tmp_path / str(len(asked))).iterdir()}

    rival("app", "1", **{"Requires-Dist": "tensorflow"}), rival("tensorflow", "1")
    with Wheel(tmp_path / built["wheels"][0]["path"]) as ours:
        for each in ours.requires:
            rival(each.name, next(iter(each.specifier.filter(["1.23.5", "3.19.6", "1"])), "1"))
    assert "tensorflow-1-py3-none-any.whl" in resolved("app")
    chosen = {name for name in resolved("app", stand_in) if name.startswith("tensorflow")}
    assert chosen == {stand_in.name, built["wheels"][0]["wheel"]}
    assert stand_in.name in run("index", "wheelhouse", stand_in, "--out=site").stdout
