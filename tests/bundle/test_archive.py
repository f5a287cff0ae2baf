"""A bundle file gives back what went in, and says all that is wrong with it."""

import hashlib
import io
import json
import random
import tarfile
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfwheels.bundle import archive
from tfwheels.bundle.archive import Bundle
from tfwheels.bundle.manifest import MANIFEST, Image, Manifest, Ref, RepositoryEntry
from tfwheels.errors import Error
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import File, Lock, Solution, WantConda
from tfwheels.run.locks import merged
from tfwheels.store.cache import Store

STORED = Path(__file__).parents[1] / "stored/bundle-1.json"
COMMIT = hashlib.sha1(b"commit").hexdigest()


def digest(data):
    return hashlib.sha256(data).hexdigest()


def tar_of(*members):
    """Of names or headers, each with its bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name, data in members:
            header = tarfile.TarInfo(name) if isinstance(name, str) else name
            header.size = len(data)
            tar.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def opening(manifest):
    checksum = f"{digest(manifest)}  manifest.json\n".encode()
    return ("manifest.json", manifest), ("manifest.sha256", checksum)


def blobs(*contents):
    return [(f"sha256/{digest(data)}", data) for data in contents]


FILES = {
    "conda:linux-64/zip-3.0-0.conda": b"zip",
    f"github:tensorflow/tensorflow/archive/{COMMIT}.tar.gz": b"tree",
    "pypi:six/six-1.0-py3-none-any.whl": b"six",
}
EXTERNAL, IMAGE = b"external", b"image"
CONTENTS = (*FILES.values(), EXTERNAL, IMAGE)
SAMPLE = Manifest(
    recipe="mini",
    version="2.4.4",
    arch="x86_64",
    cpu="x86-64-v3",
    builder="x86_64",
    pythons=("3.10",),
    sources="upstream",
    ref=Ref("v2.4.4", COMMIT),
    image="localhost/standin:1",
    images=(Image("localhost/standin:1", digest(b"id"), digest(IMAGE), len(IMAGE)),),
    repositories=(
        RepositoryEntry(
            f"sha256/{digest(EXTERNAL)}", digest(EXTERNAL), 8, (f"id-{digest(b'url')}",)
        ),
    ),
    lock=Lock(
        (Solution(WantConda("linux-64", ("zip",)).key, ("conda:linux-64/zip-3.0-0.conda",)),),
        tuple(File(name, digest(data), len(data)) for name, data in FILES.items()),
    ),
)
HEAD = opening(MANIFEST.dumps(SAMPLE).encode())
SOUND = tar_of(*HEAD, *blobs(*CONTENTS))


def images(store):
    return {SAMPLE.images[0]: store.root / "image"}


def unpack(folder, data):
    """The faults, and what the store then holds."""
    (folder / "b.tar").write_bytes(data)
    store = Store(folder / "cache")
    opened = Bundle.open(folder / "b.tar")
    faults = [each.message for each in opened.unpack(store, images(store))]
    assert faults == [each.message for each in opened.faults()]
    assert (folder / "b.tar").read_bytes() == data
    assert {path.name for path in folder.iterdir()} <= {"b.tar", "cache"}
    files = [path for path in store.root.rglob("[!.]*") if path.is_file()]
    return faults, {path.read_bytes() for path in files} - {b"", b"{}"}


def test_a_bundle_of_version_1_opens(tmp_path):
    data = tar_of(*opening(STORED.read_bytes()), *blobs(*CONTENTS))
    assert unpack(tmp_path, data) == ([], set(CONTENTS))
    manifest, store = Bundle.open(tmp_path / "b.tar").manifest, Store(tmp_path / "cache")
    (file,) = manifest.lock.get(WantConda("linux-64", ("zip",)))
    assert store.slot("downloads", file.key).done
    assert manifest.ref == Ref("v2.4.4", COMMIT)
    (entry,) = store.repositories.glob("*/*")
    assert (archive.repository(entry),) == manifest.repositories


def test_what_is_written_is_a_tar_file_with_the_same_bytes_each_time(tmp_path):
    unpack(tmp_path, SOUND)
    store = Store(tmp_path / "cache")
    for name in ("é 1.tar", "é 2.tar"):
        archive.write(tmp_path / name, SAMPLE, store, images(store))
    assert (tmp_path / "é 1.tar").read_bytes() == (tmp_path / "é 2.tar").read_bytes()
    with tarfile.open(tmp_path / "é 1.tar") as tar:
        members = [(each.name, tar.extractfile(each).read()) for each in tar]
    assert members == [*HEAD, *blobs(*CONTENTS)]


def test_a_damaged_cache_leaves_the_earlier_bundle_alone(tmp_path):
    unpack(tmp_path, SOUND)
    store = Store(tmp_path / "cache")
    (wheel,) = store.root.rglob("out/*.whl")
    wheel.write_bytes(b"ten")
    with pytest.raises(Error, match=r"copy of six-1\.0-py3-none-any\.whl is damaged"):
        archive.write(tmp_path / "b.tar", SAMPLE, store, images(store))
    assert unpack(tmp_path, SOUND) == ([], set(CONTENTS))  # And the bundle mends the cache.


def test_two_names_may_have_the_same_bytes(tmp_path):
    twins = Lock(files=tuple(File(f"debian:{name}", digest(b"x")) for name in "ab"))
    manifest = replace(SAMPLE, lock=twins, images=(), repositories=())
    unpack(tmp_path, tar_of(*opening(MANIFEST.dumps(manifest).encode()), *blobs(b"x")))
    found = {path.name: path.read_bytes() for path in tmp_path.glob("cache/downloads/*/out/*")}
    assert found == {"a": b"x", "b": b"x"}


def test_every_fault_is_listed_at_once_and_the_rest_is_taken(tmp_path):
    link = tarfile.TarInfo(f"sha256/{digest(EXTERNAL)}")
    link.type, link.linkname = tarfile.SYMTYPE, "../../outside"
    members = [("../outside", b"!"), (str(tmp_path / "x")[:99], b"!"), (link, b"")]
    members += [(f"sha256/{digest(b'zip')}", b"zap"), *blobs(b"six", b"six", IMAGE)]
    faults, held = unpack(tmp_path, tar_of(*HEAD, *members))

    assert held == {b"six", IMAGE}
    expected = [
        "member '../outside' is not in its manifest",
        "is not in its manifest",
        f"{link.name} is no plain file",
        f"zip-3.0-0.conda is damaged: its SHA-256 is {digest(b'zap')}",
        "six-1.0-py3-none-any.whl is there twice",
        f"it lacks {COMMIT}.tar.gz, Bazel's download",
    ]
    for fault, text in zip(faults, expected, strict=True):
        assert fault.startswith("b.tar: ") and text in fault


def test_a_truncated_bundle_names_all_that_was_cut_off(tmp_path):
    (fault,), held = unpack(tmp_path, SOUND[: SOUND.rindex(EXTERNAL) + 3])
    assert "it is truncated, and lacks Bazel's download" in fault
    assert fault.endswith("the image localhost/standin:1.")
    assert held == set(FILES.values())


def test_a_bad_header_costs_only_its_own_member(tmp_path):
    nested = (f"sha256/{digest(b'tree')}", tar_of(("inner", b"!")))
    data = tar_of(*HEAD, nested, *blobs(b"zip", b"six", EXTERNAL, IMAGE))
    faults, held = unpack(tmp_path, data.replace(nested[0].encode(), bytes(len(nested[0]))))
    assert faults == [f"b.tar: it lacks {COMMIT}.tar.gz."]
    assert held == set(CONTENTS) - {b"tree"}


@pytest.mark.parametrize("size", [-512, -1, 2**70])
def test_an_impossible_size_is_a_fault(tmp_path, size):
    header = tarfile.TarInfo(f"sha256/{digest(b'zip')}")
    header.size = size
    start = SOUND.index(header.name.encode() + b"\0")
    data = SOUND[:start] + header.tobuf(tarfile.GNU_FORMAT) + SOUND[start + 512 :]
    faults, held = unpack(tmp_path, data)
    assert "zip-3.0-0.conda" in faults[0] and b"zip" not in held


def test_a_flood_of_strays_is_cut_short(tmp_path):
    faults, _ = unpack(tmp_path, tar_of(*HEAD, *((f"{n}", b"") for n in range(1000))))
    assert len(faults) == archive.MAX_STRAYS + 2


def edited(old, new):
    text = MANIFEST.dumps(SAMPLE)
    assert old in text
    return tar_of(*opening(text.replace(old, new).encode()))


REFUSED = {
    "empty": (b"", "is not a bundle"),
    "other tar": (tar_of(("README", b"!")), "is not a bundle"),
    "cut": (SOUND[:900], "manifest is truncated or damaged"),
    "flipped": (SOUND.replace(b'"3.10"', b'"3.11"'), "manifest is truncated or damaged"),
    "huge": (tar_of(("manifest.json", bytes(archive.MAX_MANIFEST + 1))), "more than 4.0 MB"),
    "newer": (edited('"format_version": 2', '"format_version": 3'), "has bundle format 3"),
    "file name": (edited("six/six-1.0-py3-none-any.whl", "six/.."), "'pypi:six/..' is not a name"),
    "origin": (edited("pypi:", "ftp:"), "is not a name"),
    "hash": (edited(digest(b"six"), "../../x"), "'../../x' is not a name"),
    "key": (edited('"sha256/', '"../'), "is not a name"),
    "id": (edited('"id-', '"../id-'), "is not a name"),
    "image": (edited("localhost/standin:1", "--privileged"), "is not a name"),
}


@pytest.mark.parametrize(("data", "expected"), REFUSED.values(), ids=REFUSED)
def test_a_file_with_no_sound_manifest_is_named(tmp_path, data, expected):
    with pytest.raises(Error, match=expected) as raised:
        unpack(tmp_path, data)
    assert "b.tar" in raised.value.message
    assert not (tmp_path / "cache").exists()


@given(at=st.integers(0, SOUND.rindex(IMAGE) + 4), byte=st.none() | st.binary(max_size=2))
def test_no_damage_passes_unseen(tmp_path_factory, at, byte):
    data = SOUND[:at] if byte is None else SOUND[:at] + byte + SOUND[at + 1 :]
    folder = tmp_path_factory.mktemp("damage")
    try:
        faults, held = unpack(folder, data)
    except Error as error:
        assert "b.tar" in error.message
        return
    assert Bundle.open(folder / "b.tar").manifest == SAMPLE
    assert held <= set(CONTENTS)
    assert faults or held == set(CONTENTS)


def test_memory_does_not_grow_with_a_member_or_a_header(tmp_path):
    large = random.Random(0).randbytes(10**6) * 20
    lock = Lock(files=(File("debian:large", digest(large)),))
    manifest = replace(SAMPLE, lock=lock, images=(), repositories=())
    extended = tarfile.TarInfo("extended")
    extended.type = tarfile.XHDTYPE
    head = opening(MANIFEST.dumps(manifest).encode())
    (tmp_path / "b.tar").write_bytes(tar_of(*head, (extended, large), *blobs(large)))
    store = Store(tmp_path / "cache")

    tracemalloc.start()
    (fault,) = Bundle.open(tmp_path / "b.tar").unpack(store, {})
    archive.write(tmp_path / "b.tar", manifest, store, {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "'extended' is not in its manifest" in fault.message
    assert peak < len(large) / 4


def test_every_locked_name_may_go_in_a_bundle():
    for entry in catalog.entries().values():
        lock = merged(*entry.locks)
        text = MANIFEST.dumps(replace(SAMPLE, lock=lock))
        assert len(json.loads(text)["lock"]["files"]) == len(lock.files)
        assert MANIFEST.loads(text.encode(), entry.name).lock == lock
