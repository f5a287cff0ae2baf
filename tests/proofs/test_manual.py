"""The README's first commands and the how-tos, run as written on the real lite-2.22.

They share the user's cache, so only the first to run compiles.
"""

import json
import os
import re
import subprocess
import sys
import threading
import zipfile
from pathlib import Path
from wsgiref.simple_server import make_server

import board
import pypiserver
import pytest

pytestmark = pytest.mark.proof

CHECKOUT = Path(__file__).parents[2]
PASSWORD = "a long one, with $ in it"
VERSION = "2.22.0.20260518"


def blocks(page, heading):
    section = (CHECKOUT / page).read_text().partition(f"# {heading}\n")[2].partition("\n## ")[0]
    found = re.findall(r"(?ms)^```sh\n(.*?)^```", section)
    assert found, f"{page} has no commands under {heading}"
    return found


def how_to(page, heading):
    return blocks(f"docs/how-to/{page}.md", heading)


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    return board.system(tmp_path_factory.mktemp("board"))


@pytest.fixture
def shell(tmp_path):
    (tools := tmp_path / "bin").mkdir()

    def run(script, *wrapper, cwd=tmp_path, commands=None, **variables):
        for name, text in (commands or {}).items():
            (tools / name).write_text(f"#!/bin/sh\n{text}\n")
            (tools / name).chmod(0o755)
        path = f"{tools}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "BOARD": "pi@board"} | variables
        done = subprocess.run(
            [*wrapper, "sh", "-ec", script], cwd=cwd, env=env, stdout=subprocess.PIPE, text=True
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run


def receipt(wheelhouse):
    (path,) = wheelhouse.glob("*.receipt.json")
    return json.loads(path.read_text())


def installed(home):
    (folder,) = home.glob(f"lite/lib/python3.*/site-packages/tflite_runtime-{VERSION}.dist-info")
    return (folder / "WHEEL").read_text()


def test_the_readme(shell, system, tmp_path):
    first = blocks("README.md", "tfwheels")[0]
    shell(first, cwd=CHECKOUT, commands=board.commands(system, tmp_path / "pi"))
    assert "manylinux2014_aarch64" in installed(tmp_path / "pi")


def test_onto_a_raspberry_pi(shell, system, tmp_path):
    (script,) = how_to("board", "Build and install")
    said = shell(script, commands=board.commands(system, tmp_path / "pi"))
    assert "verdict: will install and import on raspberry-pi-4" in said
    assert "manylinux2014_aarch64" in installed(tmp_path / "pi")


def test_a_private_index_with_a_nightly_build(shell, tmp_path):
    script = "".join(how_to("private-index", "Upload to a server"))
    (served := tmp_path / "served").mkdir()
    app = pypiserver.app(
        roots=[served],
        authenticate=["update"],
        auther=lambda *login: login == ("builder", PASSWORD),
        disable_fallback=True,
    )
    table = tmp_path / "crontab"
    crontab = {"crontab": f'[ "$1" = -l ] || cat > {table}'}
    with make_server("127.0.0.1", 0, app) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        index = f"http://127.0.0.1:{server.server_port}/"
        first = shell(script, commands=crontab, INDEX=index, PASSWORD=PASSWORD)
        at_night = shell(table.read_text().split(maxsplit=5)[5], cwd="/", PATH="/usr/bin:/bin")
        server.shutdown()
    assert "Uploaded" in first and "Uploaded" not in at_night
    assert f"pip install 'tflite-runtime @ {index}" in at_night
    assert PASSWORD not in (tmp_path / "nightly/run").read_text() + first
    shell(*how_to("private-index", "Or write a folder"))
    assert (tmp_path / "site/tflite-runtime/index.html").exists()
    assert [each.name for each in served.iterdir()] == [
        receipt(tmp_path / "nightly/wheelhouse")["wheel"]
    ]


def test_an_offline_site(shell, tmp_path):
    (outside,) = how_to("power-offline", "Where there is a network")
    (inside,) = how_to("power-offline", "At the site")
    printed = shell(outside)
    said = shell(inside, "unshare", "--map-current-user", "--net")
    (tmp_path / "lite.tar").unlink()
    assert said.split()[0] in printed
    assert receipt(tmp_path / "wheelhouse")["status"] == "passed"


def test_a_patch_of_your_own(shell, tmp_path):
    (script,) = how_to("own-patch", "Make the patch and build")
    shell(script)
    made = receipt(tmp_path / "patched")
    assert made["status"] == "passed" and "+" in made["wheel"]
    assert any("threads.patch" in each["name"] for each in made["build"]["inputs"])
    with zipfile.ZipFile(tmp_path / "patched" / made["wheel"]) as wheel:
        assert b"num_threads=4," in wheel.read("tflite_runtime/interpreter.py")
