import io
import os
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfwheels.errors import Error
from tfwheels.store import archives

FILE, SYMLINK, HARDLINK = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


def make(path, *members, mode="w:gz"):
    """Members are a name, a type, and the contents or the link's target."""
    with tarfile.open(path, mode) as tar:
        for name, kind, value in members:
            info = tarfile.TarInfo(name)
            info.type, info.mode = kind, 0o755 if name.endswith(".sh") else 0o444
            info.size, info.linkname = (len(value), "") if kind == FILE else (0, value)
            tar.addfile(info, io.BytesIO(value.encode()))
    return path


def test_files_modes_and_links_come_out_without_the_top_folder(tmp_path):
    members = [("top/a b/é.sh", FILE, "one"), ("top/soft", SYMLINK, "a b/é.sh")]
    members += [("top/hard", HARDLINK, "top/a b/é.sh")]
    archives.unpack(make(tmp_path / "a.tar.gz", *members), out := tmp_path / "out")
    assert [(out / name).read_text() for name in ("a b/é.sh", "soft", "hard")] == ["one"] * 3
    assert (out / "a b/é.sh").stat().st_mode & 0o100


def test_only_the_named_folders_are_taken(tmp_path):
    archive = make(tmp_path / "a.tar.gz", ("top/a/x", FILE, ""), ("top/ab/x", FILE, ""))
    archives.unpack(archive, tmp_path / "out", ["a"])
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a"]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ([("top/../../x", FILE, "")], "points outside"),
        ([("/x", FILE, "")], "points outside"),
        ([("top/link", SYMLINK, "../x")], "points outside"),
        ([("top/a/up", SYMLINK, ".."), ("top/link", SYMLINK, "a/up/..")], "points outside"),
        ([("top/link", SYMLINK, ".."), ("top/link/x", FILE, "")], "twice"),
        ([("top/hard", HARDLINK, "../a.tar.gz")], "points outside"),
        ([("top/x", FILE, "1"), ("top/./x", FILE, "2")], "twice"),
        ([("top/pipe", tarfile.FIFOTYPE, "")], "device or a pipe"),
    ],
)
def test_an_unsafe_member_gets_one_line(tmp_path, members, cause):
    with pytest.raises(Error, match=rf"^a\.tar\.gz: .*{cause}.*$"):
        archives.unpack(make(tmp_path / "a.tar.gz", *members), tmp_path / "out")
    assert {path.name for path in tmp_path.iterdir()} == {"a.tar.gz", "out"}


def test_a_zip_member_outside_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        zipped.writestr("../x", "")
    with pytest.raises(Error, match="points outside"):
        archives.unpack(tmp_path / "a.zip", tmp_path / "out", strip=0)


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_BYTES", "unpacks to"), ("MAX_MEMBERS", "members")]
)
def test_limits(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(archives, limit, 1)
    archive = make(tmp_path / "a.tar.gz", ("top/a", FILE, "1"), ("top/b", FILE, "2"))
    with pytest.raises(Error, match=cause):
        archives.unpack(archive, tmp_path / "out")


@given(st.sampled_from(["w", "w:gz", "w:xz", "w:bz2"]), st.floats(0, 1), st.booleans())
def test_a_damaged_archive_is_refused_or_whole(mode, where, cut):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        members = [(f"top/{n}", FILE, str(7**n) * 20) for n in range(20)]
        data = bytearray(make(folder / "a.tar", *members, mode=mode).read_bytes())
        at = int(where * (len(data) - 1))
        data[at:] = b"" if cut else bytes([data[at] ^ 0xFF]) + data[at + 1 :]
        (folder / "a.tar").write_bytes(data)
        try:
            archives.unpack(folder / "a.tar", folder / "out")
        except Error as error:
            assert error.message.startswith("a.tar: ")
        else:
            assert len(list((folder / "out").iterdir())) == len(members)


PATHS = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join)


@given(st.lists(st.tuples(PATHS, st.sampled_from([FILE, SYMLINK, HARDLINK]), PATHS), max_size=5))
def test_nothing_is_written_outside_nor_left_pointing_there(members):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        archive = make(folder / "a.tar.gz", *((f"top/{n}", kind, v) for n, kind, v in members))
        with suppress(Error):
            archives.unpack(archive, folder / "out")
        assert {path.name for path in folder.iterdir()} == {"a.tar.gz", "out"}
        for path in (folder / "out").rglob("*"):
            assert Path(os.path.realpath(path)).is_relative_to(folder / "out")


def test_what_macos_adds_to_an_archive_is_left_out(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("__MACOSX/top/._BUILD", "top/BUILD", ".DS_Store"):
            archive.writestr(name, "")
    archives.unpack(tmp_path / "a.zip", tmp_path / "out", strip=0)
    assert [each.name for each in archives.top(tmp_path / "out").iterdir()] == ["BUILD"]
