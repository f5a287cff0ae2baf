import struct
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.tags import Tag
from wheel_builders import append, make_elf, make_tensorflow, make_wheel

from tfwheels.errors import Error
from tfwheels.wheel import archive
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.check import check
from tfwheels.wheel.rename import rename

METADATA = "{stem}.dist-info/METADATA"


def rewritten(wheel, change):
    wheel.write_bytes(change(wheel.read_bytes()))
    return wheel


def with_first_entry(wheel, offset, layout, value):
    """Forge one field of the table of contents."""
    data = bytearray(wheel.read_bytes())
    struct.pack_into(layout, data, data.index(b"PK\1\2") + offset, value)
    return rewritten(wheel, lambda _: data)


def with_link(folder, target):
    return make_wheel(folder, {"demo/link": target}, modes={"demo/link": 0o120777})


def test_reads_what_a_wheel_says_of_itself(tmp_path):
    headers = ["Requires-Python: >=3.7", "Requires-Dist: numpy (>=1.19)"]
    path = make_wheel(tmp_path / "é x", {"a/é.py": b"1"}, name="My_Demo", headers=headers)
    with Wheel(path) as wheel:
        assert (wheel.name, str(wheel.version), wheel.requires_python) == (
            "my-demo",
            "1.0",
            ">=3.7",
        )
        assert wheel.tags == {Tag("cp39", "cp39", "manylinux2014_aarch64")}
        assert wheel.requires == (Requirement("numpy>=1.19"),)
        assert wheel.metadata_bytes.startswith(b"Metadata-Version: 2.1\n")
        assert len(wheel.names) == 4
        assert wheel.read("a/é.py") == b"1"


BAD = {
    "truncated": lambda d: rewritten(make_wheel(d), lambda data: data[:-30]),
    "not a zip": lambda d: rewritten(make_wheel(d), lambda _: b"<html>404</html>"),
    "No such file": lambda d: d / "demo-1-py3-none-any.whl",
    "is not named": lambda d: make_wheel(d).rename(d / "demo-1.0-cp39-cp39-linux_x86_64-avx.whl"),
    "METADATA' is missing": lambda d: make_wheel(d, tamper={METADATA: None}),
    "no .dist-info": lambda d: append(d / "demo-1-py3-none-any.whl", "demo.py"),
    "several .dist-info": lambda d: append(make_wheel(d), "b-1.dist-info/METADATA"),
    "METADATA has no Version": lambda d: make_wheel(d, tamper={METADATA: b"Name: demo\n"}),
    "Name in METADATA is repeated": lambda d: make_wheel(d, headers=["Name: other"]),
    "METADATA is invalid": lambda d: make_wheel(d, headers=["Requires-Dist: numpy>>1"]),
    "'../x' points outside": lambda d: append(make_wheel(d), "../x"),
    "'/x' points outside": lambda d: append(make_wheel(d), "/x"),
    r"\\\\x' points outside": lambda d: append(make_wheel(d), "..\\x"),
    "purelib/../x' points outside": lambda d: append(make_wheel(d), "a.data/purelib/../x"),
    "purelib//x' points outside": lambda d: append(make_wheel(d), "a.data/purelib//x"),
    "symlink .* outside the wheel, to '/x'": lambda d: with_link(d, b"/x"),
    "symlink .* outside the wheel, to '../../x'": lambda d: with_link(d, b"../../x"),
    "'demo/__init__.py' is a duplicate": lambda d: append(make_wheel(d), "demo/__init__.py"),
    "'demo/./__init__.py' is a dupl": lambda d: append(make_wheel(d), "demo/./__init__.py"),
    "platlib/.* is a duplicate": lambda d: append(make_wheel(d), "a.data/platlib/demo/__init__.py"),
    "other than deflate": lambda d: append(make_wheel(d), "x", compress_type=zipfile.ZIP_BZIP2),
    "is encrypted": lambda d: with_first_entry(make_wheel(d), 8, "<H", 1),
    "METADATA' is damaged": lambda d: with_first_entry(make_wheel(d), 16, "<I", 0),
    "members overlap": lambda d: with_first_entry(make_wheel(d), 20, "<I", 10**6),
    "past the limit of 100.0 MB": lambda d: with_first_entry(make_wheel(d), 24, "<I", 10**9),
    "'demo/a.so' is a broken ELF": lambda d: make_wheel(d, {"demo/a.so": make_elf()[:280]}),
    "RECORD is not": lambda d: make_wheel(d, tamper={"{stem}.dist-info/RECORD": b"a,b\n"}),
    "WHEEL' is missing": lambda d: make_wheel(d, tamper={"{stem}.dist-info/WHEEL": None}),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_wheel_gets_one_line_with_its_name_and_the_cause(tmp_path, cause):
    path = BAD[cause](tmp_path)
    with pytest.raises(Error, match=cause) as caught:
        check(path)
    assert caught.value.message.startswith(f"{path}: ")
    assert "\n" not in caught.value.message
    assert caught.value.remedy


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_MEMBERS", "4 members"), ("MAX_UNPACKED", "unpacks")]
)
def test_limits(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(archive, limit, 3)
    with pytest.raises(Error, match=f"{cause}.* past the limit"):
        Wheel(make_wheel(tmp_path))


def test_a_symlink_may_point_inside(tmp_path):
    assert check(with_link(tmp_path, b"../other")).findings == ()


@given(st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), min_size=1, max_size=6))
def test_damage_anywhere_is_reported_or_harmless(tmp_path_factory, changes):
    folder = tmp_path_factory.mktemp("damaged")
    path = make_tensorflow(folder, {"tensorflow/a.so": make_elf()})
    data = bytearray(path.read_bytes())
    for position, byte in changes:
        data[position % len(data)] = byte
    path.write_bytes(data)
    for read in (check, lambda wheel: rename(wheel, folder / "out")):
        try:
            read(path)
        except Error as error:
            assert error.message.startswith(f"{path}: ")
    assert path.read_bytes() == data
    assert not list(folder.glob("out/.*"))
