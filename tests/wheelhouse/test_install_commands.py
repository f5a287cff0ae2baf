"""Each printed command installs our bytes, though the main index has namesakes of them."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from serving import serving_folder

from tfwheels.cli import summaries
from tfwheels.machine import Machine
from tfwheels.run.build import Outcome
from tfwheels.target import Target, find_arch
from tfwheels.wheelhouse.distribution import read_distributions
from tfwheels.wheelhouse.install_commands import script

OURS = {"demo.py": "VERSION = '1.0'\n# ours", "helper.py": "VERSION = '3.1'\n# ours"}


@pytest.fixture
def pypi(run, make, install):
    """It has namesakes of our wheels, and newer ones. The user has installed its demo 1.0."""
    for name, version in (("demo", "1.0"), ("demo", "9"), ("helper", "3.1"), ("helper", "9")):
        make(name, version, code="# theirs", folder="theirs")
    run("index", "--wheelhouse", "theirs", "--out", "pypi")
    with serving_folder(Path("pypi").absolute()) as url:
        assert "theirs" in install("pip install demo==1.0", url)["demo.py"]
        yield url


@pytest.fixture
def ours(make):
    return [make(requires_dist="helper", code="# ours"), make("helper", "3.1", code="# ours")]


def test_those_of_index(run, ours, install, pypi):
    assert install(run("index", "--out", "my índex (1)").stdout, pypi) == OURS


def test_those_of_publish(run, ours, install, pypi, server, password):
    said = run("publish", "--repository-url", server.url).stdout
    assert install(said[said.index("#") :], pypi) == OURS


@pytest.mark.parametrize("verb", ["index", "publish"])
def test_a_dependency_that_went_out_earlier(run, ours, install, pypi, server, password, verb):
    to = "--out=site" if verb == "index" else f"--repository-url={server.url}"
    said = [run(verb, to, "--wheel", wheel).stdout for wheel in reversed(ours)][-1]
    assert install(said[said.index("#") :], pypi) == OURS


def test_a_list_of_files_is_not_taken_for_an_empty_index(run, make, server, password):
    run("publish", "--repository-url", server.url, "--wheel", make())
    other = make(code="# other", folder="other")
    done = run(
        "publish", other, f"--repository-url={server.url}", f"--index-url={server.url}packages/"
    )
    assert "no simple index" in done.stderr and "Uploading" not in done.stderr


def test_those_of_build(ours, make, install, pypi, capsys):
    make(version="1.0+x86.64.v3"), make(tag=f"py3{sys.version_info.minor}-none-any")
    request = SimpleNamespace(target=Target(find_arch(Machine.here().arch)))
    summaries.show_install(Outcome(request, wheels={"3.11": ours, "3.9": [None]}), ours[0].parent)
    _, venv, *commands = capsys.readouterr().err.replace("venv/bin/", "").splitlines()
    assert venv == "  python3 -m venv venv" and "3.9" not in str(commands)
    assert install("\n".join(commands), pypi) == OURS


def test_each_wheel_gets_the_dependencies_of_its_own_python_and_machine(make):
    tags = [f"cp3{it}-cp3{it}-linux_{arch}" for it in (9, 10) for arch in ("aarch64", "x86_64")]
    wheels = [make(tag=tag, requires_dist=["H5py~=3.1", "plots; extra == 'a'"]) for tag in tags]
    wheels += [make("h5py", "3.1", tag=tag, requires_dist="six") for tag in tags]
    wheels += [make("h5py", "4.0", tag=tags[0]), make("six"), make("plots")]
    lines = list(script(read_distributions(wheels)[0], lambda dist: dist.filename))
    assert lines[0] == "# To install demo 1.0, for Python 3.9, on aarch64:"
    assert [re.findall(r"@ (\S+)'", line) for line in lines[2::3]] == [
        *([f"demo-1.0-{it}.whl", f"h5py-3.1-{it}.whl", "six-1.0-py3-none-any.whl"] for it in tags),
        ["plots-1.0-py3-none-any.whl"],
    ]


def test_only_the_newest_edit_of_a_release_gets_commands(make):
    marks = ("", "+patched.20261231.ff", "+patched.20270101.0a", "+avx2.patched.20261231.ff")
    dists = read_distributions([make(version=f"1.0{mark}") for mark in marks])[0]
    comments = list(script(dists, lambda dist: dist.filename))[::3]
    assert {line.split()[4] for line in comments} == {f"1.0{it}:" for it in marks if it != marks[1]}
