"""`new-recipe lite` on a small archive in the shape of Chromium's, with local mirrors."""

import hashlib
import io
import tarfile

import pytest

from tfwheels import Debian
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK

NAME = "chromium_900.0.1.2.orig.tar.xz"
POOL = f"c/chromium/{NAME}"
OLD = """\
from tfwheels import Debian, DebianSources, Recipe, Release, Repository

OLD = Debian("chromium_800.0.1.2.orig.tar.xz")
recipe = Recipe(
    product="tflite-runtime-cmake",
    source=Release("7.1.0.dev20300101"),
    pythons=("3.11",),
    arches=("x86_64",),
    proven={"x86_64": "compiled and run"},
    tools=("flatbuffers=1.2.3",),
    build_requires=("numpy==2.0.2",),
    patches=("fits.patch", "merged.patch"),
    debian=DebianSources(
        tensorflow=OLD,
        folder="third_party/tflite/src",
        repositories=(
            Repository("flatbuffers", OLD, folder="third_party/flat", patches=("stale.patch",)),
            Repository("fft2d", Debian("oourafft_1.0.orig.tar.gz")),
        ),
    ),
)
"""
VERSIONS = zip(("MAJOR", "MINOR", "REVISION"), (4, 5, 6), strict=True)
FILES = {
    "tflite/README.chromium": "Name: TensorFlow Lite\nDate: 2031-02-03\n",
    "tflite/src/tensorflow/tf_version.bzl": 'TF_VERSION = "7.2.0"\n',
    "tflite/src/one.cc": "a\nold\nz\n",
    "tflite/src/two.cc": "a\nnew\nz\n",
    "flat/one.cc": "a\nother\nz\n",
    "flat/include/flatbuffers/base.h": "".join(
        f"#define FLATBUFFERS_VERSION_{part} {number}\n" for part, number in VERSIONS
    ),
}


def write(path, files=FILES):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:xz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"chromium-900/third_party/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.fixture
def run(in_process, tmp_path):
    (own := tmp_path / "own").mkdir()
    (own / "lite_7_1.py").write_text(OLD)
    for name, file in {"fits": "one.cc", "merged": "two.cc", "stale": "one.cc"}.items():
        hunk = "@@ -1,3 +1,3 @@\n a\n-old\n+new\n z\n"
        (own / f"{name}.patch").write_text(f"Why.\n\n--- a/{file}\n+++ b/{file}\n{hunk}")
    env = {"TFWHEELS_RECIPES": own, "TFWHEELS_DEBIAN_MIRROR": tmp_path / "debian"}
    return lambda *words: in_process("new-recipe", *words, env=env)


@pytest.mark.parametrize(
    "place", [f"debian/pool/main/{POOL}", f"debian-security/pool/updates/main/{POOL}", f"my/{NAME}"]
)
def test_it_is_drafted_from_wherever_the_archive_lies(run, tmp_path, place):
    archive = write(tmp_path / place)
    done = run("lite", "--source", archive if place.startswith("my") else NAME)
    assert done.returncode == 0, done.stderr
    for line in ("fits.patch: applies", "merged.patch: already upstream", "stale.patch: conflicts"):
        assert line in done.stdout

    entry = catalog.Entry(tmp_path / "own/lite_7_2.py")
    recipe, (vendored, separate) = entry.recipe, entry.recipe.debian.repositories
    assert (recipe.source.version, recipe.proven) == ("7.2.0.dev20310203", {})
    assert (recipe.patches, recipe.tools) == (("fits.patch",), ("flatbuffers=4.5.6",))
    assert recipe.debian.tensorflow == vendored.archive == Debian(NAME) != separate.archive
    assert vendored.patches == ()
    locked = {file.name: file.sha256 for file in LOCK.read(entry.lock_path).files}
    assert locked[f"debian:pool/main/{POOL}"] == hashlib.sha256(archive.read_bytes()).hexdigest()


def test_a_later_snapshot_of_one_line_is_named_by_its_date(run, tmp_path):
    files = FILES | {"tflite/src/tensorflow/tf_version.bzl": 'TF_VERSION = "7.1.0"\n'}
    done = run("lite-7.1", "--source", write(tmp_path / NAME, files))
    assert "build lite-7.1.20310203" in done.stderr
    assert (tmp_path / "own/lite_7_1.py").read_text() == OLD


def test_a_library_that_has_moved_is_a_finding(run, tmp_path):
    files = {name: text for name, text in FILES.items() if name.startswith("tflite")}
    done = run("lite", "--source", write(tmp_path / NAME, files))
    assert done.returncode == 1 and "has no third_party/flat" in done.stderr


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["lite"], "archive of Chromium"),
        (["lite", "--source", "own"], "archive of Chromium"),
        (["lite", "--source", "chromium_1.orig.tar.xz"], "Cannot download"),
        (["lite-7.3", "--source", NAME], "holds lite-7.2, not lite-7.3"),
        (["lite", "--source", "chromium_2.orig.tar.xz"], "has no TensorFlow"),
    ],
)
def test_a_refusal_has_a_remedy_and_writes_nothing(run, tmp_path, words, expected):
    write(tmp_path / f"debian/pool/main/{POOL}")
    write(tmp_path / "debian/pool/main/c/chromium/chromium_2.orig.tar.xz", {"other": ""})
    before = sorted((tmp_path / "own").rglob("*"))
    done = run(*words)
    assert done.returncode == 1 and expected in done.stderr and "remedy:" in done.stderr
    assert sorted((tmp_path / "own").rglob("*")) == before


def test_a_newest_recipe_without_sources_is_named(run, tmp_path):
    (tmp_path / "own/lite_7_1.py").write_text(OLD.partition("    debian=")[0] + ")\n")
    done = run("lite", "--source", write(tmp_path / NAME))
    assert done.returncode == 1 and "lite_7_1.py names no sources" in done.stderr
