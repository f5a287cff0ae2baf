"""`doctor`, on mirrors, engines and a binfmt_misc of the tests' own."""

import json
import os
import platform
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from serving import Files, serving, serving_folder

from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK
from tfwheels.run.preflight import binfmt, distribution, engine, sources
from tfwheels.store.cache import Store
from tfwheels.target import find_arch

LITE = ("lite-2.14", "--arch=aarch64", "--python=3.11")
FULL = ("2.6", "--arch=aarch64", "--python=3.8", "--engine=docker", "--image=ours")
ORIGINS = ("conda", "debian", "github", "pypi")
STATIC = shutil.which("qemu-aarch64-static")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """An empty file for each that lite's lock names."""
    root = tmp_path_factory.mktemp("mirror")
    for file in LOCK.read(catalog.find("lite-2.14").lock_path).files:
        (path := root / file.origin / file.path).parent.mkdir(parents=True, exist_ok=True)
        path.touch()  # The server's listing of a folder is a simple index.
    with serving_folder(root) as url:
        yield root, {f"TFWHEELS_{each.upper()}_MIRROR": f"{url}/{each}" for each in ORIGINS}


@pytest.fixture
def programs(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    for name in ("git", "qemu-aarch64", "qemu-x86_64"):
        (folder / name).symlink_to("/bin/true")
    (folder / "timeout").symlink_to(shutil.which("timeout"))
    return folder


@pytest.fixture
def doctor(in_process, mirror, programs, tmp_path, monkeypatch):
    monkeypatch.setattr(Store, "free_space", lambda _: 10**12)
    monkeypatch.setattr(binfmt, "TABLE", tmp_path / "binfmt")
    on_distribution(monkeypatch, "debian")

    def run(*arguments, **env):
        own = {"PATH": programs, "TFWHEELS_CACHE": tmp_path / "cache", "no_proxy": "127.0.0.1"}
        return in_process(*arguments, env=mirror[1] | own | env)

    def checks(*arguments, **env):
        done = run("doctor", *arguments, "--json", **env)
        report = json.loads(done.stdout)
        assert report["ready"] == (done.returncode == 0)
        return {each["subject"]: each for each in report["checks"]}

    checks.run = run
    return checks


def on_distribution(monkeypatch, names, version=""):
    name, _, like = names.partition(" ")
    release = {"ID": name, "ID_LIKE": like, "VERSION_ID": version}
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)
    monkeypatch.setattr(os, "getuid", lambda: 1000)


def problems(checks):
    return {name: each for name, each in checks.items() if each["outcome"] == "problem"}


def docker(programs, **answers):
    """Each subcommand's shell code. The others fail."""
    cases = "".join(f"{name}) {code};;\n" for name, code in answers.items())
    (programs / "docker").write_text(f'#!/bin/sh\ncase "$1" in\n{cases}*) exit 1;;\nesac\n')
    (programs / "docker").chmod(0o755)


def register(tmp_path, interpreter, flags="POF", state="enabled"):
    (table := tmp_path / "binfmt").mkdir(exist_ok=True)
    (table / "status").write_text("enabled\n")
    (table / "qemu").write_text(f"{state}\ninterpreter {interpreter}\nflags: {flags}\noffset 0\n")


def test_a_machine_that_is_ready_is_told_so_and_left_as_it_was(doctor, tmp_path):
    done = doctor.run("doctor", *LITE)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (
        0,
        "Ready to build lite-2.14 for aarch64.",
    )
    assert {"qemu", "disk", "memory", "conda", "debian", "pypi"} <= doctor(*LITE).keys()
    assert [each.name for each in tmp_path.iterdir()] == ["bin"]


@pytest.mark.parametrize(
    ("words", "recipe"),
    [("", "lite-2.22"), ("--python 3.9 3.10", "lite-2.22"), ("--python 3.8 3.9 2.6", "2.6")],
)
def test_the_recipe_may_be_left_out(doctor, words, recipe):
    assert json.loads(doctor.run("doctor", *words.split(), "--json").stdout)["recipe"] == recipe


def test_every_problem_is_listed_at_once(doctor, programs, tmp_path, monkeypatch):
    monkeypatch.setattr(Store, "free_space", lambda _: 10**9)
    for name in ("git", "qemu-aarch64"):
        (programs / name).unlink()
    (tmp_path / "wheelhouse").touch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        flags = ("--jobs=many", f"--remote-cache=grpc://{address}")
        found = problems(doctor(*LITE, *flags, TFWHEELS_CONDA_MIRROR=f"http://me:s3cret@{address}"))
    assert found.keys() == {"flags", "git", "qemu", "disk", "wheelhouse", "conda", "remote-cache"}
    assert found["qemu"]["remedy"] == "Run `sudo apt install qemu-user-static`."
    assert "refused" in found["conda"]["message"] and "s3cret" not in str(found)


def test_the_dry_run_warns_of_the_same_and_asks_nothing_of_our_image(doctor, programs, tmp_path):
    (programs / "git").unlink()
    docker(programs, **{"*": f": > {tmp_path}/asked"})
    done = doctor.run("build", *FULL[:-1], "--dry-run")
    assert done.returncode == 0 and not (tmp_path / "asked").exists()
    assert "warning: git is not installed.\n  remedy: Run `sudo apt install git`" in done.stderr
    assert "of unknown size" in done.stdout and "0 kB" not in done.stdout


def test_a_dry_run_does_not_guess_the_bazel_of_a_ref(doctor):
    first, *rest = doctor.run("build", "git", "--dry-run").stdout.splitlines()
    assert "Bazel" not in first and rest[-1].startswith("not known yet: the version, Bazel")


def test_a_file_that_the_mirror_has_dropped_is_named(doctor, mirror, request):
    (path,) = mirror[0].glob("debian/**/chromium_*")
    path.unlink()
    request.addfinalizer(path.touch)
    assert path.name in problems(doctor(*LITE))["debian"]["message"]


def test_a_sign_in_page_is_no_mirror(doctor):
    class Portal(Files):
        def do_GET(self):
            self.send_error(200, explain="Sign in")

    with serving(Portal) as url:
        assert "sign in" in problems(doctor(*LITE, TFWHEELS_CONDA_MIRROR=url))["conda"]["message"]


def test_a_mirror_that_hangs_is_not_waited_for(doctor, monkeypatch):
    monkeypatch.setattr(sources, "_PATIENCE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        checks = doctor(*LITE, TFWHEELS_CONDA_MIRROR=f"http://127.0.0.1:{mute.getsockname()[1]}")
    assert checks["conda"]["message"].startswith("No answer in")


def test_offline_it_names_what_the_cache_lacks_and_asks_no_mirror(doctor):
    checks = doctor(*LITE, "--offline")
    assert problems(checks).keys() == {"inputs"} and checks.keys().isdisjoint(ORIGINS)


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("Cannot connect to the Docker daemon at unix:///x.", "sudo systemctl enable --now docker"),
        ("permission denied while trying to connect to the Docker", "usermod -aG docker"),
        ("exec: newuidmap: executable file not found in PATH", "sudo apt install uidmap"),
        ("no subuid ranges found for user in /etc/subuid", "--add-subuids"),
    ],
)
def test_an_engine_that_does_not_work(doctor, programs, said, remedy):
    docker(programs, info=f"echo '{said}'; exit 1")
    found = doctor(*FULL)["engine"]
    assert said in found["message"] and remedy in found["remedy"]


def test_an_engine_that_hangs(doctor, programs, monkeypatch):
    monkeypatch.setattr(engine, "_PATIENCE", 0.2)
    docker(programs, info="exec /bin/sleep 60")
    assert "no answer" in doctor(*FULL)["engine"]["message"]


def test_with_no_engine_the_emulator_is_still_checked(doctor, tmp_path):
    register(tmp_path, "/usr/bin/qemu-arm-static")
    found = problems(doctor(*FULL))
    assert found["docker"]["remedy"] == "Run `sudo apt install docker.io`."
    assert found["emulator"]["message"].startswith("No emulator for aarch64")


@pytest.mark.parametrize(("status", "outcome"), [(0, "ok"), (1, "problem")])
def test_an_absent_image_is_looked_up_and_not_pulled(doctor, programs, tmp_path, status, outcome):
    docker(programs, info="", manifest=f"exit {status}", **{"run|pull": f": > {tmp_path}/pulled"})
    assert doctor(*FULL)["image"]["outcome"] == outcome
    assert not (tmp_path / "pulled").exists()


def test_an_image_that_runs_settles_the_emulator(doctor, programs, tmp_path):
    register(tmp_path, "/usr/bin/none")
    run = 'echo 0:0; echo aarch64; echo "${3#--name=}"; echo 0'  # An owner, uname, and a status.
    docker(programs, info="", image=f"echo {'a' * 64}", run=run)
    checks = doctor(*FULL)
    assert "emulator" not in checks and "has no Python 3.8" in checks["image"]["message"]


@pytest.mark.skipif(not STATIC, reason="needs qemu-user-static")
@pytest.mark.parametrize(
    ("program", "flags", "state", "said"),
    [
        (STATIC, "POF", "enabled", "/qemu-aarch64"),
        ("/bin/sh", "POF", "enabled", "dynamically linked"),
        (STATIC, "OC", "enabled", "without the F flag"),
        (STATIC, "POF", "disabled", "No emulator"),
    ],
)
def test_the_emulator(tmp_path, monkeypatch, program, flags, state, said):
    monkeypatch.setattr(binfmt, "TABLE", tmp_path / "binfmt")
    (tmp_path / "qemu-aarch64").symlink_to(program)
    register(tmp_path, tmp_path / "qemu-aarch64", flags, state)
    found = binfmt.check(find_arch("aarch64"))
    assert said in found.message and (found.outcome == "ok") == said.startswith("/")


def test_the_kernels_own_table_is_read():
    rule, table = Path("/usr/lib/binfmt.d/qemu-aarch64.conf"), binfmt.TABLE
    mounted = ["unshare", "-rm", "sh", "-ec"]
    mount = f"mount -t binfmt_misc none {table}"
    if not rule.exists() or subprocess.run([*mounted, mount]).returncode:
        pytest.skip("needs qemu-user-static, and a binfmt_misc of the user's own")
    code = "from tfwheels.run.preflight.binfmt import check; from tfwheels.target import ARCHES\n"
    code += "print(*(check(ARCHES[each]).outcome for each in ('aarch64', 'ppc64le')))"
    script = f'{mount}; cat {rule} > {table}/register; "$0" -c "$1"'
    said = subprocess.check_output([*mounted, script, sys.executable, code], text=True)
    assert said.split() == ["ok", "problem"]


@pytest.mark.parametrize(
    ("names", "version", "program", "remedy"),
    [
        ("raspbian debian", "12", "podman", "`sudo apt install podman`"),
        ("ubuntu debian", "24.04", "qemu-user-static", "apt install qemu-user-static`"),
        ("ubuntu debian", "26.04", "qemu-user-static", "apt install qemu-user qemu-user-binfmt`"),
        ("fedora", "42", "g++", "`sudo dnf install gcc-c++`"),
        ("rocky rhel centos fedora", "9", "docker", "--engine podman"),
        ("opensuse-leap suse opensuse", "15.6", "qemu-user-static", "zypper install qemu-linux"),
        ("manjaro arch", "", "patch", "`sudo pacman -S patch`"),
        ("nixos", "25.05", "patch", "your distribution's package of patch"),
    ],
)
def test_the_remedy_is_this_distributions(monkeypatch, names, version, program, remedy):
    on_distribution(monkeypatch, names, version)
    assert remedy in distribution.install(program)
