import pytest

from tfwheels.store.cache import Store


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
        (["--all", "--dry"], [True, True]),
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
