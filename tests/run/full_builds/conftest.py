"""Mirrors in a folder, with all that a build of full TensorFlow fetches. Nothing is downloaded.

Every step is the real one, as are uv, rattler and the wheel tools. Bazel is fake_bazel.py, and each
Python is this one under another name.
"""

import hashlib
import io
import json
import platform
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from miniature_full import ERAS, Mirror, archive, tree
from wheel_builders import make_elf, make_tensorflow, make_wheel

from tfwheels import Bazel, Dependency, Recipe, Release
from tfwheels.bazel import versions
from tfwheels.target import ARCHES

ARCH = ARCHES[platform.machine()]
PYTHONS = ("3.9", "3.10")
LAST = "python_version=='3.10'"

BACKEND = """
import shutil
def build_wheel(folder, *_, **__):
    return shutil.copy({wheel!r}, folder).rpartition("/")[2]
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
SOUND = b"import numpy\nANSWER = 42\n"
STALE = b"raise ImportError('compiled for another Python')\n"


def conda_channel(root):
    subdir = root / ARCH.conda_subdir
    subdir.mkdir(parents=True)
    records = {}
    for name, version in [("libstdcxx", "1"), *(("python", f"{each}.0") for each in PYTHONS)]:
        record = {"name": name, "version": version, "build": "0", "build_number": 0}
        record |= {"subdir": subdir.name}
        program = f"bin/{name}{version.removesuffix('.0')}"
        files = {"info/index.json": json.dumps(record), "info/files": program}
        files[program] = f'#!/bin/sh\nunset LD_LIBRARY_PATH\nexec "{sys.executable}" "$@"\n'
        with tarfile.open(path := subdir / f"{name}-{version}-0.tar.bz2", "w:bz2") as tar:
            for member, text in files.items():
                header = tarfile.TarInfo(member)
                header.size, header.mode = len(text.encode()), 0o755
                tar.addfile(header, io.BytesIO(text.encode()))
        records[path.name] = record | {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    (subdir / "repodata.json").write_text(json.dumps({"packages": records}))
    (root / "noarch").mkdir()
    (root / "noarch/repodata.json").write_text("{}")


def package_index(root):
    """h5py has only an sdist, so it is built. So has `late`, which fails."""
    pure = {"tag": "py3-none-any", "version": "1.0"}
    for name in ("numpy", "build", "setuptools", "wheel"):
        make_wheel(root / name, {f"{name}/__init__.py": b"__version__ = '1.0'"}, name=name, **pure)
    wheel = make_wheel(root.parent / "made", {"h5py/__init__.py": b""}, name="h5py", **pure)
    sdist = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND.format(wheel=str(wheel))}
    for name, files in {"h5py": sdist, "late": sdist | {"backend.py": "1 / 0"}}.items():
        (root / name).mkdir()
        (root / name / f"{name}-1.0.tar.gz").write_bytes(archive(f"{name}-1.0", files))
    for path in list(root.glob("*/*")):
        (path.parent / "index.html").write_text(f'<a href="{path.name}">{path.name}</a>')


def release(mirror, era, requires="numpy"):
    """The tag's archive, its Bazel, what that will "compile", and its recipe."""
    era = replace(era, bazel=Bazel(era.bazel.version), requires=requires)
    source = archive(f"tensorflow-{era.version}", tree(era))
    mirror.put(f"tensorflow/tensorflow/archive/v{era.version}.tar.gz", source)
    wheels = mirror.root / "compiled" / era.version
    for python in PYTHONS:
        tag = "cp" + python.replace(".", "")
        for kind, code in {"sound": SOUND, "stale": STALE}.items():
            make_tensorflow(
                wheels / kind / python,
                {"tensorflow/__init__.py": code, "tensorflow/_core.so": make_elf(ARCH.name)},
                version=era.version,
                tag=f"{tag}-{tag}-linux_{ARCH.name}",
                headers=[f"Requires-Dist: {each}" for each in requires.split()],
            )
    script = Path(__file__).with_name("fake_bazel.py").read_text()
    script = script.replace("@WHEELS@", str(wheels)).replace("@VERSION@", era.bazel.version)
    binary = versions.binary(era.bazel.version, ARCH.name).removeprefix("github:")
    mirror.put(binary, f"#!{sys.executable} -S\n{script}".encode())
    mirror.put("recipes/smoke.py", b"import tensorflow\nassert tensorflow.ANSWER == 42\n")
    return Recipe(
        source=Release(era.version),
        pythons=PYTHONS,
        arches=(ARCH.name,),
        bazel=era.bazel,
        tools=(),
        build_requires=("numpy==1.0",),
        smoke_test="smoke.py",
        disk_gb=1,
    )


@pytest.fixture(scope="session")
def mirrors(tmp_path_factory):
    root = tmp_path_factory.mktemp("mirrors")
    conda_channel(root / "conda")
    package_index(root / "pypi")
    github = Mirror(root / "github")
    # One of each way to choose a Python and to make the wheel. Each needs a Bazel of its own.
    configured, hermetic = release(github, ERAS["2.8"], "numpy h5py"), release(github, ERAS["2.14"])
    later = replace(ERAS["2.14"], version="2.15.0", bazel=Bazel("6.2.0"))
    ruled = replace(ERAS["2.20"], version="2.19.0", bazel=Bazel("7.4.1"))  # 2.20 needs Clang.
    recipes = {
        "configured": replace(configured, dependencies=(Dependency("h5py==1.0"),)),
        "hermetic": hermetic,
        "wheel_rule": release(github, ruled),
        "bad_dependency": replace(hermetic, dependencies=(Dependency(f"late==1.0; {LAST}"),)),
        "bad_requirement": release(github, later, f"absent;{LAST}"),
    }
    for name, recipe in recipes.items():
        github.recipe(name, recipe)
    served = {f"TFWHEELS_{it.upper()}_MIRROR": root / it for it in ("conda", "github", "pypi")}
    return served | {"TFWHEELS_RECIPES": github.root / "recipes"}


@pytest.fixture
def run(in_process, mirrors, tmp_path):
    """A verb, with those mirrors and a cache of its own."""

    def run(*arguments, status=0, **env):
        done = in_process(*arguments, env=mirrors | {"TFWHEELS_CACHE": tmp_path / "cache"} | env)
        assert done.returncode == status, done.stderr
        return done

    return run
