import hashlib
import os
import shutil

import pytest

from tfwheels.store.cache import AREAS, Store

STEP = f"install-{'0' * 20}"
DOWNLOAD = f"{hashlib.sha256(b'data').hexdigest()[:32]}-a.tar.gz"


def put(path, text="data"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def released_cache(root):
    """One of each thing that tfwheels 0.1.0 kept."""
    put(root / "locks/cache"), put(root / "locks/work-lite-2.14-aarch64-debian")
    records = [f"downloads/{DOWNLOAD}/record.json", f"results/{STEP}/record.json"]
    files = [
        f"downloads/{DOWNLOAD}/out/a.tar.gz",
        "downloads/bazel/content_addressable/sha256/0123/file",
        "downloads/repodata/0123abcd.info.json",
        f"results/{STEP}/out/a.whl",
        f"sources/{STEP}/out/unfinished",
        "work/lite-2.14-aarch64-debian/bazel/DO_NOT_BUILD_HERE",
        "logs/20260101-120000-lite-2.14-77/001-compile-3.9.log",
    ]
    return [put(root / name, "{}") for name in records] + [put(root / name) for name in files]


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "cache")
    with store.in_use(lambda: None):
        for area in ("downloads", "work"):
            slot = store.slot(area, "one")
            slot.path.mkdir(parents=True)
            (slot.path / "file").write_bytes(b"x" * 2_000_000)
            slot.path.chmod(0o555)
            slot.finish({})
    return store


@pytest.mark.parametrize(
    ("flags", "left"),
    [
        ([], [True, True]),
        (["--all", "--dry-run"], [True, True]),
        (["--area", "work"], [True, False]),
        (["--all"], [False, False]),
    ],
)
def test_clean_frees_only_what_is_named(tfwheels, store, flags, left):
    done = tfwheels("clean", *flags, env={"TFWHEELS_CACHE": store.root})
    assert done.returncode == 0 and "4.0 MB" in done.stdout
    assert [store.slot(area, "one").home.exists() for area in ("downloads", "work")] == left


def test_clean_leaves_a_cache_that_is_in_use(tfwheels, store):
    with store.in_use(lambda: None):
        done = tfwheels("clean", "--all", env={"TFWHEELS_CACHE": store.root})
    assert done.returncode == 1 and "A build is using the cache" in done.stderr
    assert store.slot("work", "one").done


def test_clean_leaves_a_folder_that_is_not_ours(tfwheels, tmp_path):
    (tmp_path / "work").mkdir()
    assert tfwheels("clean", "--all", env={"TFWHEELS_CACHE": tmp_path}).returncode == 1
    assert (tmp_path / "work").exists()


@pytest.mark.parametrize("linked", [False, True])
def test_clean_spares_the_users_own_files(tfwheels, tmp_path, linked):
    root = tmp_path / "home"
    root.mkdir()
    if linked:
        (tmp_path / "disk").mkdir()
        (root / "downloads").symlink_to(tmp_path / "disk")
    names = ["downloads/mine.pdf", "downloads/bazel/README", "downloads/repodata/repomd.xml"]
    names += ["work/thesis/record.json", "work/thesis/out/a", "work/tmp_backups/a", "logs/a.log"]
    theirs = [put(root / name) for name in names]
    with Store(root).in_use(lambda: None):
        ours = released_cache(root)
    done = tfwheels("clean", "--all", env={"TFWHEELS_CACHE": root})
    assert done.returncode == 0 and f"{root}/work/thesis" in done.stderr
    assert all(path.exists() for path in theirs) and not any(path.exists() for path in ours)
    assert (root / "downloads").is_symlink() == linked
    assert not (root / "CACHEDIR.TAG").exists()  # Backups would skip their files.


def test_the_first_releases_cache_is_made_again_and_wholly_cleaned(tmp_path):
    released_cache(tmp_path)
    store = Store(tmp_path)
    assert not store.slot("results", STEP).done and not store.slot("downloads", DOWNLOAD).done
    assert store.clean(list(AREAS)) == []
    assert [path.name for path in tmp_path.iterdir()] == ["locks"]


DAMAGE = {
    "truncated": lambda out: (out / "lib/a.so").write_text("da"),
    "overwritten": lambda out: (out / "lib/a.so").write_text("atad"),
    "deleted": lambda out: (out / "lib/a.so").unlink(),
    "link deleted": lambda out: (out / "link").unlink(),
    "emptied": shutil.rmtree,
    "record cut": lambda out: (out.parent / "record.json").write_text("{"),
    "list cut": lambda out: (out.parent / ".tfwheels-contents.json").write_text("{"),
}


@pytest.fixture
def slots(tmp_path):
    """A compiler, and a toolchain that links to it. Each call is as a new run sees them."""

    def slots(root=tmp_path / "cache"):
        return [Store(root).slot("tools", name) for name in (STEP, f"toolchain-{'1' * 20}")]

    compiler, toolchain = slots()
    for name in ("lib/a.so", "__pycache__/a.pyc", os.fsdecode(b"caf\xe9")):
        os.utime(put(compiler.path / name), (0, 0))
    (compiler.path / "link").symlink_to("lib/a.so")
    toolchain.path.mkdir(parents=True)
    (toolchain.path / "gcc").symlink_to(f"../../{STEP}/out")
    compiler.finish({}), toolchain.finish({})
    return slots


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_noticed_and_through_links_too(slots, damage):
    assert [slot.done for slot in slots()] == [True, True]
    DAMAGE[damage](slots()[0].path)
    assert [slot.done for slot in slots()] == [False, False]


def test_use_and_copying_are_no_damage(slots, tmp_path):
    put(slots()[0].path / "added"), put(slots()[0].path / "__pycache__/a.pyc", "rewritten")
    shutil.copytree(tmp_path / "cache", tmp_path / "copy", True, copy_function=shutil.copyfile)
    assert all(slot.done for slot in slots() + slots(tmp_path / "copy"))
