"""What users stored with a release opens, whole, in every later one."""

import json
from pathlib import Path

import pytest

from tfwheels.bench.results import BENCH
from tfwheels.bundle.manifest import MANIFEST
from tfwheels.errors import Error
from tfwheels.recipe.lock import (
    LOCK,
    Key,
    WantConda,
    WantDebs,
    WantFile,
    WantRelease,
    WantWheel,
    WantWheels,
)
from tfwheels.target import ARCHES, Target
from tfwheels.target.probe import MACHINE
from tfwheels.wheelhouse.receipt import RECEIPT

STORED = Path(__file__).parent / "stored"
FORMATS = {each.name: each for each in (BENCH, LOCK, MACHINE, MANIFEST, RECEIPT)}
PYPI, X86 = "pypi manylinux_2_17_x86_64 3.9", Target(ARCHES["x86_64"])


def as_in_version_1(kind, names, platform="", python="", source="", without=()):
    if kind.endswith(" packages"):
        return f"{' '.join(filter(None, [kind.split()[0], source, platform]))}: {', '.join(names)}"
    lead = {"wheels": [], "wheel or sdist": [kind, "of"], "wheels for tests": ["tests of"]}
    words = [*lead.get(kind, kind.split()[:1]), *names, *(f"-{name}" for name in without)]
    return f"pypi {platform} {python}: {' '.join(words)}"


def within(old, new):
    if isinstance(old, dict):
        return all(key == "format_version" or within(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return all(within(*pair) for pair in zip(old, new, strict=True))
    return old == new


@pytest.mark.parametrize("path", sorted(STORED.glob("*.json")), ids=lambda path: path.name)
def test_nothing_is_lost(path):
    format = FORMATS[path.stem.partition("-")[0]]
    old, new = json.loads(path.read_text()), json.loads(format.dumps(format.read(path)))
    if old["format_version"] == 1 and format in (LOCK, MANIFEST):
        lock = new.get("lock", new)
        lock["solutions"] = {as_in_version_1(**it["want"]): it["files"] for it in lock["solutions"]}
    assert within(old, new)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (
            "git tensorflow/tensorflow: HEAD",
            Key("commit", ("HEAD",), source="tensorflow/tensorflow"),
        ),
        (
            f"{PYPI}: tests of 0a1b",
            Key("wheels for tests", ("0a1b",), "manylinux_2_17_x86_64", "3.9"),
        ),
        (f"{PYPI}: oldest numpy>=1.19,<2", WantWheel("numpy>=1.19,<2", X86, "3.9", "oldest").key),
        (f"{PYPI}: wheel or sdist of h5py==3.1", WantRelease("h5py==3.1", X86, "3.9").key),
        (f"{PYPI}: six a<2 -h5py", WantWheels(("six", "a<2"), ("h5py",), X86, "3.9").key),
        ("conda linux-64: a >=1, <2, b", WantConda("linux-64", ("a >=1, <2", "b")).key),
        ("debian trixie armhf: a, b", WantDebs("trixie", "armhf", ("a", "b")).key),
    ],
)
def test_each_kind_of_key_in_a_lock_of_version_1_is_still_found(text, key):
    files = [{"name": "pypi:a/a.whl", "sha256": ""}]
    old = {"format": "tfwheels-lock", "format_version": 1, "files": files}
    assert LOCK.loads(json.dumps(old | {"solutions": {text: ["pypi:a/a.whl"]}}), "").get(key)


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_the_current_version_is_stored(format):
    assert (STORED / f"{format.name}-{format.version}.json").exists()


def test_a_stored_lock_still_answers_its_wants():
    lock = LOCK.read(STORED / "lock-1.json")
    assert lock.get(WantFile("github:tensorflow/tensorflow/archive/v2.14.1.tar.gz"))
    assert lock.get(WantConda("linux-64", ("sysroot_linux-64=2.17",)))
    assert lock.get(WantWheel("numpy==2.0.2", Target(ARCHES["x86_64"]), "3.9"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_opens(encoding):
    text = (STORED / "lock-1.json").read_text().replace("\n", "\r\n")
    assert LOCK.loads(text.encode(encoding), "lock") == LOCK.read(STORED / "lock-1.json")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", "not a sound lock file"),
        (b'{"format": "tfwheels-receipt"}', "not a lock file"),
        (b'{"format": "tfwheels-lock", "format_version": 99}', "has lock format 99"),
        (b'{"format": "tfwheels-lock", "format_version": 1, "files": [{}]}', "`name`"),
    ],
)
def test_anything_else_is_named(data, expected):
    with pytest.raises(Error, match=expected):
        LOCK.loads(data, "a.json")
