"""The check before the compile, and dry runs."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from miniature_lite import steps_run

from tfwheels.cli.progress import Lines
from tfwheels.errors import Problems
from tfwheels.machine import Machine
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.run.build import Outcome, build
from tfwheels.run.choose import choose
from tfwheels.run.runner import running
from tfwheels.store.cache import Store
from tfwheels.wheelhouse.folder import Wheelhouse

GB = 10**9


def test_one_check_lists_everything_that_is_wrong(site, tmp_path, request):
    request.addfinalizer(lambda: site.patch("patched"))
    site.patch("patched", old="something else")
    (tmp_path / "git").symlink_to(shutil.which("git"))
    (tmp_path / "file").touch()
    flags = [
        "--python",
        "3.5",
        "--python",
        "3.12",
        "--jobs",
        "many",
        "--bazel-flag=--config=monolith",
    ]
    done = site.build(tmp_path / "file", *flags, env={"PATH": str(tmp_path)}, status=1)
    for expected in (
        "Python 3.5 is not in the recipe",
        "--jobs many is not valid",
        "qemu-x86_64 is not installed",
        "is not a folder that you can write to",
        "name.patch does not apply",
        "Did you mean monolithic?",
    ):
        assert expected in done.stderr
    assert done.stderr.count("remedy:") == 6
    assert not [step for step in steps_run(done) if step.startswith(("configure", "compile"))]


def test_too_little_memory_and_disk_are_refused_before_any_download(tmp_path, monkeypatch):
    monkeypatch.setenv("TFWHEELS_CACHE", str(tmp_path))
    monkeypatch.setattr(Store, "free_space", lambda _: GB)
    entry, small = catalog.find("lite-2.14"), replace(Machine.here(), memory=2 * GB)
    with running("test", Lines()) as runner, pytest.raises(Problems) as raised:
        runner.machine = small
        request = choose(entry, entry.recipe, Options(), small)
        build(request, Wheelhouse(tmp_path), runner, Outcome(request))
    memory, disk = (error.message for error in raised.value.errors)
    assert "2.5 GB of memory for one compiler; there is 2.0 GB" in memory
    assert "1.0 GB free" in disk
    assert not (tmp_path / "downloads").exists()


@pytest.mark.parametrize(("cores", "gigabytes", "jobs"), [(2, 24, 2), (64, 16, 10), (4, 3, 1)])
def test_jobs_are_sized_from_cores_and_memory(cores, gigabytes, jobs):
    entry = catalog.find("lite-2.14")
    machine = replace(Machine.here(), cores=cores, memory=gigabytes * GB)
    assert choose(entry, entry.recipe, Options(), machine).jobs == jobs


def test_the_dry_run_shows_the_steps_that_then_run(site, tmp_path):
    flags = ("--python", "3.6", "--name", "planned")
    steps = json.loads(site.build(tmp_path, *flags, "--dry-run", "--json").stdout)["steps"]
    assert not list(tmp_path.iterdir())
    assert [s["name"] for s in steps if s["pending"]] == steps_run(site.build(tmp_path, *flags))


@pytest.mark.parametrize("name", catalog.entries())
def test_every_recipe_plans_with_no_network_and_writes_nothing(name, tmp_path):
    if subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("turning the network off needs a user namespace")
    command = ["unshare", "-rn", sys.executable, "-m", "tfwheels", "build", name, "--arch=aarch64"]
    env = {"TFWHEELS_CACHE": str(tmp_path / "cache"), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(
        [*command, "--dry-run", "--json"], env=env, cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    plan = json.loads(done.stdout)
    assert (plan["recipe"], plan["arch"]) == (name, "aarch64")
    assert {f"compile {python}" for python in plan["pythons"]} <= {s["name"] for s in plan["steps"]}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["lite-2.4"], "remedy: Choose from: 1.14, 1.15, 2.0, "),
        (["1.5"], "remedy: Choose from: 1.14, 1.15, 2.0, "),
        (["lite-2.14", "--arch", "arch64"], "Did you mean aarch64?"),
        (["lite-2.14", "--sources", "debain"], "Did you mean debian?"),
        (["2.6", "--arch", "aarch64", "--engine", "host"], "needs a container"),
        (["2.6", "--sources", "debian"], "names no sources from Debian"),
    ],
)
def test_a_wrong_choice_gets_a_remedy(tfwheels, arguments, expected):
    done = tfwheels("build", *arguments, "--dry-run")
    assert done.returncode == 1
    assert expected in done.stderr and "remedy:" in done.stderr
