"""Whatever is done in whatever order, only tested bytes ship."""

import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from wheel_builders import make_elf, make_wheel

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.wheel.check import PYPI_SIZE_LIMIT
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.gate import Policy, admit
from tfwheels.wheelhouse.receipt import BENCH_TRIAL, Receipt, Trial

HOUSE = Path("wheelhouse")


@pytest.fixture
def verbs(run, server, password):
    """Both ways out. Each gives the command's result, and the hashes that have left by it."""

    def index(out="out"):
        return run("index", "--out", out, "--allow-untested"), set(
            map(sha256, Path(out).rglob("*.whl"))
        )

    def publish(*flags):
        done = run("publish", "--repository-url", server.url, *flags)
        return done, set(map(sha256, server.root.iterdir()))

    return index, publish


def try_out(wheel, passed, meanwhile=lambda: None, **facts):
    def run(copy):
        meanwhile()
        return (Trial("smoke test on this machine", passed, facts),)

    Path("scratch").mkdir(exist_ok=True)
    return Wheelhouse(HOUSE).test(wheel, run, Path("scratch"))


def drop_a_file(make, run):
    with zipfile.ZipFile(wheel := make(), "a") as archive:
        archive.writestr("unlisted.py", "")
    try_out(wheel, True)


def claim_a_false_tag(make, run):
    elf = make_elf(versions=[("libc.so.6", "GLIBC_2.34")])
    try_out(make_wheel(HOUSE, {"a.so": elf}), True)


def download_twice(make, run):
    make().rename(HOUSE / "demo-1.0-py3-none-any (1).whl")


def fail_and_move(make, run):
    make(passed=False).rename(HOUSE / "demo-1.0-1-py3-none-any.whl")


def fail_and_rename(make, run):
    assert run("rename", "--wheel", make(passed=False), "--name", "other").returncode == 0


def fail_rebuild_and_restore(make, run):
    failed = make(passed=False).read_bytes()
    wheel = make(code="# mended")
    Path(f"{wheel}.receipt.json").unlink()
    wheel.write_bytes(failed)


def replace_during_the_test(make, run):
    wheel = make(passed=None)
    try_out(wheel, True, lambda: shutil.copy(make(code="# broken", folder="other"), wheel))


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (drop_a_file, "RECORD does"),
        (claim_a_false_tag, "its true tag"),
        (download_twice, "(1).whl"),
        (fail_and_move, "failed its tests"),
        (fail_and_rename, "inherited from demo-1.0"),
        (fail_rebuild_and_restore, "failed its tests"),
        (replace_during_the_test, "has changed since its receipt"),
    ],
)
def test_both_verbs_refuse(verbs, make, run, steps, cause):
    steps(make, run)
    index, publish = verbs
    for done, left in (index(), publish("--allow-untested")):
        assert (done.returncode, left) == (1, set())
        assert cause in done.stderr


def test_a_pass_clears_only_its_own_machines_failure(verbs, make):
    wheel, (_, publish) = make(passed=None), verbs
    try_out(wheel, False, host="Raspberry Pi 3", time="1")
    receipt = try_out(wheel, True, host="EPYC", glibc="2.36", time="2")
    assert (receipt.status, [test.passed for test in receipt.tests]) == ("failed", [False, True])
    assert "host Raspberry Pi 3" in publish()[0].stderr
    assert try_out(wheel, True, host="Raspberry Pi 3", glibc="2.31", time="3").status == "passed"
    assert publish()[1] == {sha256(wheel)}


def test_an_edited_wheel_is_cleared_by_its_own_test(verbs, make, run):
    fail_and_rename(make, run)
    (wheel,) = Wheelhouse(HOUSE).wheels()
    assert try_out(wheel, True, host="another").tests == (
        Trial("smoke test on this machine", True, {"host": "another"}),
    )
    assert verbs[1]()[1] == {sha256(wheel)}


def test_a_wheel_from_elsewhere_leaves_its_namesakes_receipt_alone(make):
    ours, theirs = make(), make(code="# theirs", folder="elsewhere", passed=None)
    before = Wheelhouse(HOUSE).receipt(ours)
    try_out(theirs, False)
    assert Wheelhouse(HOUSE).receipt(ours) == before
    assert Wheelhouse(HOUSE).history(theirs, sha256(theirs)).status == "failed"


def test_a_build_replaces_only_a_wheel_of_our_own(make):
    house, new = Wheelhouse(HOUSE), make(code="# new", folder="cache")
    theirs = make().read_bytes()
    with pytest.raises(Error, match="was not built by tfwheels"):
        house.add(new, Receipt.of(new))
    assert (HOUSE / new.name).read_bytes() == theirs
    make(pythons=("3.9",))
    assert house.add(new, Receipt.of(new)).read_bytes() == new.read_bytes()


@pytest.mark.parametrize("verb", [("repair",), ("rename", "--name", "other")])
def test_an_edit_keeps_the_original_of_a_wheel_that_we_did_not_build(make, run, verb):
    with zipfile.ZipFile(wheel := make(), "a") as archive:
        archive.writestr("unlisted.py", "")
    theirs = wheel.read_bytes()
    assert "The original is kept" in run(*verb, "--wheel", wheel).stderr
    assert [each.read_bytes() for each in HOUSE.glob("originals/*/*")] == [theirs]


def test_bench_fails_a_wheel_but_cannot_pass_one(make):
    wheel, house = make(passed=None), Wheelhouse(HOUSE)

    def bench(agrees, time):
        trial = Trial(BENCH_TRIAL, agrees, {"time": time})
        return house.note(wheel, Receipt.of(wheel, (trial,))).status

    assert (bench(True, "1"), bench(False, "2")) == ("untested", "failed")
    assert (try_out(wheel, True, time="3").status, bench(True, "4")) == ("failed", "passed")


def test_pypi_counts_in_mebibytes():
    assert PYPI_SIZE_LIMIT == 104_857_600


def test_an_unreadable_wheelhouse_is_named(make, tmp_path):
    make().parent.chmod(0)
    # In a namespace with no user mapped, even root is held to permissions.
    if subprocess.run(["unshare", "-U", "true"]).returncode:
        pytest.skip("needs a user namespace")
    command = ["unshare", "-U", sys.executable, "-m", "tfwheels", "check"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    HOUSE.chmod(0o755)
    assert "Permission denied: wheelhouse" in said


@pytest.mark.parametrize("seed", range(6))
def test_no_sequence_ships_what_it_should_not(verbs, make, run, server, seed):
    """The model is a table of verdicts, by hash and machine, that knows nothing of receipts."""
    chance, (index, publish) = random.Random(seed), verbs
    verdicts, seen, served = {}, [], {}

    def failed(digest):
        return False in verdicts.get(digest, {}).values()

    def build():
        made = make(code=f"# {chance.randrange(3)}", folder="built", passed=None)
        seen.append(made.read_bytes())
        (HOUSE / made.name).unlink(missing_ok=True)
        return Wheelhouse(HOUSE).add(made, Receipt.of(made))

    def replace(wheel):
        wheel.write_bytes(chance.choice(seen))

    for clock in range(100, 140):
        wheel = chance.choice(Wheelhouse(HOUSE).wheels() or [build()])
        verb = chance.choice(["build", "rename", "move", "replace", "drop", *["test", "ship"] * 4])
        if verb == "build":
            build()
        elif verb == "replace":
            replace(wheel)
        elif verb == "drop":
            wheel.unlink()
        elif verb == "move":
            wheel.replace(wheel.with_name(wheel.name.replace("1.0-py3", "1.0-1-py3")))
        elif verb == "rename":
            run("rename", "--wheel", wheel, "--name", chance.choice(["demo", "other"]))
            seen += [each.read_bytes() for each in Wheelhouse(HOUSE).wheels()]
        elif verb == "test":
            host, passed = chance.choice("aab"), chance.random() < 0.75
            verdicts.setdefault(sha256(wheel), {})[host] = passed
            meddle = (lambda it=wheel: replace(it)) if chance.random() < 0.2 else lambda: None
            try_out(wheel, passed, meddle, host=host, time=str(clock))
        else:
            for path in server.root.iterdir():
                path.unlink()
            _, uploaded = publish()
            assert all(digest in verdicts and not failed(digest) for digest in uploaded)
            assert not any(map(failed, index(f"fresh{clock}")[1]))
            assert not any(map(failed, publish("--allow-untested")[1]))
            index()
            for path in Path("out").rglob("*.whl"):
                assert served.setdefault(path.name, sha256(path)) == sha256(path)

    # Refusing everything would not do.
    shutil.rmtree(HOUSE)
    try_out(wheel := build(), True)
    for path in server.root.iterdir():
        path.unlink()
    assert publish()[1] == {sha256(wheel)}


def test_the_gate_of_pypi_is_open_to_the_raspberry_pis_plain_tag(make):
    policy, wheel = Policy(for_pypi=True), make(tag="py3-none-linux_armv7l")
    assert admit(Wheelhouse(HOUSE), [wheel], policy, lambda _: None, refusal="")
