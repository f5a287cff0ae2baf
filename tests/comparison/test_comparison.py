"""Our real wheels beside ai-edge-litert, on every builtin operator, with right and wrong shapes."""

import re
import shutil
from pathlib import Path

import pytest
from real_lite import PEER, Site, build, emulate

pytestmark = pytest.mark.proof

HERE = Path(__file__).parent
RUN = HERE / "run_cases.py"
SAMPLE, ALL = 5, 42  # Models for each operator.


class Comparison:
    def __init__(self, peer, models):
        self.peer, self.cases = peer, peer.folder.with_name(f"cases-{models}")
        self.theirs = self.cases.with_suffix(".theirs")
        if not self.theirs.exists():
            peer.run(HERE / "make_cases.py", self.cases, str(models))
            peer.run(RUN, self.cases, self.theirs)

    def judge(self, ours, *options):
        print(said := self.peer.run(HERE / "judge.py", self.cases, ours, self.theirs, *options))
        assert int(re.search(r"(\d+) both refused", said)[1]) > 500


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("peer") / "site", PEER)


@pytest.mark.parametrize("models", [pytest.param(SAMPLE, marks=pytest.mark.ci), ALL])
def test_it_computes_and_refuses_as_the_peer_does(models, peer, tmp_path):
    comparison = Comparison(peer, models)
    Site(tmp_path / "site", build(tmp_path, "lite-2.22")).run(RUN, comparison.cases, "ours")
    comparison.judge(tmp_path / "ours")


def test_the_older_release_gives_no_wrong_answer(peer, tmp_path):
    comparison = Comparison(peer, ALL)
    Site(tmp_path / "site", build(tmp_path, "lite-2.14")).run(RUN, comparison.cases, "ours")
    comparison.judge(tmp_path / "ours", "--older")


@pytest.mark.parametrize("arch", ["aarch64", "armv7l", "ppc64le", "riscv64"])
def test_on_other_machines(arch, peer, tmp_path):
    comparison, python = Comparison(peer, SAMPLE), "3.13" if arch == "riscv64" else "3.11"
    wheel = build(tmp_path, "lite-2.22", f"--arch={arch}", python=python)
    emulate(wheel, None, tmp_path, RUN, comparison.cases, tmp_path / "ours", "--one-process")
    comparison.judge(tmp_path / "ours")


@pytest.mark.skipif(not shutil.which("valgrind"), reason="Valgrind is not installed")
def test_nothing_is_read_or_written_out_of_bounds(peer, tmp_path):
    comparison, site = Comparison(peer, ALL), Site(tmp_path / "site", build(tmp_path, "lite-2.22"))
    valgrind = ("valgrind", "-q", "--undef-value-errors=no", "--log-file=log")
    site.run(RUN, comparison.cases, "ours", "--one-process", under=valgrind, PYTHONMALLOC="malloc")
    reports = re.split(r"(?m)^==\d+== $", (tmp_path / "log").read_text())
    assert [each for each in reports if "_pywrap_tensorflow" in each and "dlopen" not in each] == []
