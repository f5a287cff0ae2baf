import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pypi_simple import ProjectPage

from tfwheels.files import locked, sha256
from tfwheels.store.cache import Store
from tfwheels.wheelhouse.distribution import Distribution, read_distributions
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.publish import index
from tfwheels.wheelhouse.receipt import Receipt, Trial


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".json")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_each_variant_is_only_on_its_own_index(run, make, install):
    make(requires_dist="helper"), make(version="2.0+x86.64.v3", requires_dist="helper")
    make("helper", "3.1")
    run("index", "--out", "out")
    for folder, version in (("out", "1.0"), ("out/variant.x86.64.v3", "2.0+x86.64.v3")):
        files = install("pip install --upgrade demo", Path(folder).absolute().as_uri())
        assert files == {"demo.py": f"VERSION = '{version}'\n", "helper.py": "VERSION = '3.1'\n"}


def test_edits_share_one_address_where_pip_takes_the_newest(run, make, install):
    for mark in ("patched.ffffffff", "patched.20261230.ffffffff", "patched.20261231.0000aaaa"):
        run("index", "--out", "out", "--wheel", make(version=f"1.0+{mark}"))
    assert "0000aaaa" in install("pip install demo", Path("out").absolute().as_uri())["demo.py"]
    assert not list(Path("out").glob("variant.*"))


def test_earlier_wheels_stay_with_their_receipts(run, make):
    last_night = make()
    run("index", "--out", "out")
    last_night.unlink(), Path(f"{last_night}.receipt.json").unlink()
    make(version="2.0")
    assert "Removed" not in run("index", "--out", "out").stderr
    page = ProjectPage.from_html("demo", Path("out/demo/index.html").read_text())
    assert [each.version for each in page.packages] == ["1.0", "2.0"]
    assert run("index", "--wheelhouse", "out/demo", "--out", "copy").returncode == 0


def test_an_earlier_wheel_that_has_failed_since_is_yanked(run, make):
    make()
    run("index", "--out", "out")
    make(passed=False).unlink(), make(version="0.9")
    assert "is yanked" in run("index", "--out", "out").stderr
    page = ProjectPage.from_html("demo", Path("out/demo/index.html").read_text())
    assert {each.version: each.is_yanked for each in page.packages} == {"0.9": False, "1.0": True}


def test_pages_give_hashes_and_requires_python_as_text(make, monkeypatch):
    wheel = make("My.Demo", requires_python='>=3.6,<4,==="><script>')
    monkeypatch.setattr(index, "admit", lambda *_, **__: read_distributions([wheel])[0])
    index.write_site(Wheelhouse(wheel.parent), [wheel], Path("out"), None, print, prune=False)
    text = Path("out/my-demo/index.html").read_text()
    (file,) = ProjectPage.from_html("my-demo", text).packages
    assert (file.filename, file.digests) == (wheel.name, {"sha256": sha256(wheel)})
    assert file.requires_python == '>=3.6,<4,==="><script>' and "<script>" not in text
    assert file.metadata_digests == {"sha256": sha256(Path(f"out/my-demo/{wheel.name}.metadata"))}
    assert '<a href="my-demo/">' in Path("out/index.html").read_text()


def test_pruning_follows_the_wheelhouse_and_spares_other_files(run, make):
    gone = [make("gone"), make("edited"), make(version="1.0+avx2")]
    make()
    run("index", "--out", "out")
    first = snapshot("out")
    run("index", "--out", "out")
    assert snapshot("out") == first

    theirs = {"gone/notes.txt": b"mine", "edited/index.html": b"mine now"}
    for name, data in theirs.items():
        Path("out", name).write_bytes(data)
    for wheel in gone:
        wheel.unlink()
    make("added")
    assert (
        "Removed out/gone/gone-1.0-py3-none-any.whl" in run("index", "--out=out", "--prune").stderr
    )
    run("index", "--out", "fresh")
    assert snapshot("out") == snapshot("fresh") | theirs
    assert not Path("out/variant.avx2").exists()


def test_overwrites_no_file_that_it_did_not_write(run, make):
    make()
    Path("site").mkdir()
    Path("site/index.html").write_text("My home page")
    done = run("index", "--out", "site")
    assert done.returncode == 1 and "site/index.html is not a file that tfwheels" in done.stderr
    assert snapshot("site") == {"index.html": b"My home page"}


def test_a_wheel_that_was_already_in_place_is_never_removed(run, make):
    wheel = make(folder="out/demo")
    assert run("index", "--out", "out", "--wheel", wheel).returncode == 0
    assert run("index", "--out", "out", "--wheel", make("other"), "--prune").returncode == 0
    assert wheel.exists()


def test_goes_on_after_an_interruption(run, make, monkeypatch):
    make("a"), make("b")
    run("index", "--out", "out")
    make("a", "2.0"), make("b", "2.0")
    copy = Distribution.copy

    def interrupted(entry, destination):
        if entry.name == "b":
            raise KeyboardInterrupt
        copy(entry, destination)

    with monkeypatch.context() as patched:
        patched.setattr(Distribution, "copy", interrupted)
        assert run("index", "--out", "out").returncode == 130
    make("a", "3.0"), make("b", "2.0", code="# never served, so it may change")
    run("index", "--out", "out"), run("index", "--out", "fresh")
    assert snapshot("out") == snapshot("fresh")


def test_its_record_cannot_name_a_file_outside(run, make):
    wheel = make()
    run("index", "--out", "out")
    record = Path("out/.tfwheels-index.json")
    files = {f"../wheelhouse/{wheel.name}": [sha256(wheel)]}
    record.write_text(json.dumps(json.loads(record.read_text()) | {"files": files}))
    assert "outside its folder" in run("index", "--out", "out").stderr
    assert wheel.exists()


def test_bad_wheels_are_all_named_and_nothing_is_written(run, make):
    make(passed=False), make("broken").write_bytes(b"")
    make("one").rename("wheelhouse/another-1.0-py3-none-any.whl")
    said = run("index", "--out", "out").stderr
    assert all(cause in said for cause in ("failed its tests", "not a zip", "it is one 1.0"))
    assert not Path("out").exists()


@pytest.mark.parametrize(("flags", "message"), [((), "--out DIR"), (("--out", "o"), "no wheel")])
def test_missing_input(run, flags, message):
    done = run("index", *flags)
    assert done.returncode == 1 and message in done.stderr


@pytest.mark.parametrize("withdrawn", [False, True])
def test_a_name_that_was_served_never_gets_other_bytes(run, make, withdrawn):
    make("other")
    wheel = make()
    run("index", "--out", "out")
    if withdrawn:
        wheel.unlink()
        run("index", "--out", "out", "--prune")
    before = snapshot("out")
    make(code="# rebuilt")
    done = run("index", "--out", "out")
    assert (done.returncode, snapshot("out")) == (1, before)
    assert "was served with SHA-256" in done.stderr and "another version" in done.stderr
    make()
    assert run("index", "--out", "out").returncode == 0


def test_deleting_the_served_file_is_the_way_out(run, make):
    make()
    run("index", "--out", "out")
    wheel = make(code="# rebuilt")
    Path("out/demo", wheel.name).unlink()
    assert run("index", "--out", "out").returncode == 0
    assert Path("out/demo", wheel.name).read_bytes() == wheel.read_bytes()


def test_it_has_the_defaults_of_publish(run, make):
    Path(f"{make(passed=False)}.receipt.json").unlink()
    make("part", tag="cp39-cp39-manylinux2014_aarch64", pythons=("3.9", "3.10"))
    said = run("index", "--out", "out").stderr
    assert "is untested" in said and "lacks Python 3.10" in said and not Path("out").exists()
    assert run("index", "--out", "out", "--allow-untested", "--allow-partial").returncode == 0


def test_a_second_run_waits(make, tmp_path):
    make()
    (out := tmp_path / "out").mkdir()
    command = [sys.executable, "-m", "tfwheels", "index", "--out", out]
    with locked(out):
        second = subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL)
        assert any(b"Waiting for another run" in line for line in second.stderr)
        assert not any(out.iterdir())
    second.communicate()
    assert second.returncode == 0 and (out / "index.html").exists()


def test_ten_times_the_wheels_open_ten_times_the_files(run, make, monkeypatch):
    opened, counts, original = [], [], Path.open

    def counting(path, *arguments, **options):
        opened.append(path)
        return original(path, *arguments, **options)

    for count in (4, 40):
        for number in range(count):
            make(version=f"1.{number}", folder=f"house{count}")
        with monkeypatch.context() as patch:
            patch.setattr(Path, "open", counting)
            assert run("index", f"--wheelhouse=house{count}", f"--out=out{count}").returncode == 0
        counts.append(len(opened))
        opened.clear()
    assert counts[0] < counts[1] <= 10 * counts[0]


def fail(wheel, house):
    Wheelhouse(house, Store.default().failures).note(
        wheel, Receipt.of(wheel, (Trial.now("smoke", False, {}),))
    )


def test_a_failure_follows_the_bytes_into_every_folder(run, make):
    wheel = make()
    for name in ("copy", "bare"):
        shutil.copytree(wheel.parent, name)
    next(Path("bare").glob("*.json")).unlink()
    fail(wheel, Path("elsewhere"))
    assert Wheelhouse(wheel.parent).receipt(wheel).status == "failed"
    for name in ("copy", "bare"):
        done = run("index", "--wheelhouse", name, "--out=out", "--allow-untested")
        assert done.returncode == 1 and "failed its tests" in done.stderr


def test_a_served_wheel_that_fails_is_yanked_though_the_run_is_refused(run, make):
    wheel = make()
    shutil.copytree(wheel.parent, "older")
    run("index", "--out=out")
    fail(wheel, wheel.parent)
    assert run("index", "--out=out").returncode == 1
    assert "data-yanked" in Path("out/demo/index.html").read_text()
    shutil.rmtree(Store.default().failures)  # As on another machine.
    run("index", "--wheelhouse=older", "--out=out")
    assert "data-yanked" in Path("out/demo/index.html").read_text()


@pytest.mark.parametrize("out", ["", "https://me:s3cret@a.test/"])
def test_the_folder_must_be_a_path(run, make, out):
    make()
    done = run("index", f"--out={out}")
    assert done.returncode == 1 and "--out is given" in done.stderr and "s3cret" not in done.stderr


def test_the_c_library_is_served_and_kept_but_never_replaced(run, make):
    def archive(content, passed=True):
        (path := Path("wheelhouse/libtensorflowlite_c-1.0-linux_armv6l.tar.gz")).write_text(content)
        Wheelhouse(path.parent).record(path, Receipt.of(path, (Trial("C program", passed),)))
        return path

    make(), archive("broken", passed=False)
    assert "failed its test" in run("index", "--out", "out").stderr
    path = archive("sound")
    assert f"c.library/{path.name}" in run("index", "--out", "out").stderr
    assert f"{path.name}#sha256={sha256(path)}" in Path("out/c.library/index.html").read_text()
    assert "c.library" not in Path("out/index.html").read_text()
    archive("other")
    assert "was served with" in run("index", "--out", "out").stderr
    path.unlink()
    run("index", "--out", "out")
    assert Path("out/c.library", path.name).read_text() == "sound"
    run("index", "--out", "out", "--prune")
    assert not Path("out/c.library").exists()
