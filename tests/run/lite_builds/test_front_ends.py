"""Builds through nox, and through an installed tfwheels."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from miniature_lite import CHECKOUT, receipts

BIN = Path(sys.executable).parent


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **{"cwd": CHECKOUT} | options)


def test_a_new_recipe_file_is_a_session_that_runs_only_by_name(site):
    sessions = run(BIN / "nox", "--list", env=site.env).stdout
    assert "- build-mini" in sessions and "* build-" not in sessions
    assert "runs only by name" in run(BIN / "nox", "-k", "mini", env=site.env).stderr


def test_nox_takes_paths_from_where_it_was_typed(first, site, tmp_path):
    command = (BIN / "nox", "-f", CHECKOUT / "noxfile.py", "-s", "build-mini")
    assert run(*command, cwd=tmp_path, env=site.env).returncode == 0
    assert set(receipts(tmp_path / "wheelhouse")) == {"3.6", "3.12"}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout(first, site, tmp_path, origin):
    copy, target = tmp_path / "copy", tmp_path / "installed"
    for name in ("src", "recipes", "patches"):
        shutil.copytree(CHECKOUT / name, copy / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, copy)
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", cwd=copy, check=True)
        (requirement,) = copy.glob("dist/*.whl")
    else:
        git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run(*git, *arguments, cwd=copy, check=True)
        requirement = f"git+{copy.as_uri()}"
    options = ("--no-deps", "--no-index", "--no-build-isolation", "--target", target)
    run(sys.executable, "-m", "pip", "install", *options, requirement, check=True)
    shutil.rmtree(copy)
    assert {path.name.partition("-")[0] for path in target.iterdir()} == {"bin", "tfwheels"}

    installed = sorted(target.rglob("*"))
    env = site.env | {"PYTHONPATH": str(target), "PYTHONDONTWRITEBYTECODE": "1"}
    options = {"cwd": tmp_path, "env": env, "check": True}
    plan = run(target / "bin/tfwheels", "build", "lite-2.14", "--dry-run", "--json", **options)
    assert json.loads(plan.stdout)["provisional"] == []
    assert "patch @ruy" in plan.stdout
    run(target / "bin/tfwheels", "build", "mini", **options)
    assert set(receipts(tmp_path / "wheelhouse")) == {"3.6", "3.12"}
    assert sorted(target.rglob("*")) == installed
