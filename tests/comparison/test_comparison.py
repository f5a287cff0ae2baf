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

APART = """\
--- a/tensorflow/lite/core/subgraph.cc
+++ b/tensorflow/lite/core/subgraph.cc
@@ -15,0 +16 @@
+#define TFLITE_USE_SIMPLE_MEMORY_PLANNER
"""
# XNNPACK loads whole vectors at a tensor's end, and drops the excess. The arena has room for that.
READS_AHEAD = re.compile(
    r"xnnpack\n.*Invalid read .* is ([\d,]+ bytes inside|\d bytes after) [^\n]* alloc'd",
    re.S,
)


class Comparison:
    def __init__(self, peer, models):
        self.peer, self.cases = peer, peer.folder.with_name(f"cases-{models}")
        if not self.cases.exists():
            peer.run(HERE / "make_cases.py", self.cases, str(models))

    def judge(self, ours, *options):
        if not (theirs := self.cases.with_suffix(".theirs")).exists():
            self.peer.run(RUN, self.cases, theirs)
        print(said := self.peer.run(HERE / "judge.py", self.cases, ours, theirs, *options))
        assert int(re.search(r"(\d+) both refused", said)[1]) > 500


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("peer") / "site", PEER)


@pytest.mark.parametrize("models", [pytest.param(SAMPLE, marks=pytest.mark.ci), ALL])
def test_it_computes_and_refuses_as_the_peer_does(models, peer, tmp_path):
    comparison = Comparison(peer, models)
    Site(tmp_path / "site", build(tmp_path, "lite-2.22")).run(RUN, comparison.cases, "ours")
    comparison.judge(tmp_path / "ours")


def test_the_c_library_does_as_the_wheel_does(peer, tmp_path):
    comparison = Comparison(peer, SAMPLE)
    site = Site(tmp_path / "site", build(tmp_path, "lite-2.22", "--c-library"))
    site.run(RUN, comparison.cases, "ours", "--one-process")
    shutil.unpack_archive(*tmp_path.glob("*.tar.gz"), tmp_path / "c")
    (library,) = (tmp_path / "c").rglob("*.so")
    print(said := site.run(HERE / "c_library.py", library, comparison.cases, "ours"))
    assert "refused" in said


def test_the_older_release_gives_no_wrong_answer(peer, tmp_path):
    comparison = Comparison(peer, 14)
    Site(tmp_path / "site", build(tmp_path, "lite-2.14")).run(RUN, comparison.cases, "ours")
    comparison.judge(tmp_path / "ours", "--older")


@pytest.mark.parametrize("arch", ["aarch64", "armv7l", "ppc64le", "riscv64"])
def test_on_other_machines(arch, peer, tmp_path):
    comparison, python = Comparison(peer, SAMPLE), "3.13" if arch == "riscv64" else "3.11"
    wheel = build(tmp_path, "lite-2.22", f"--arch={arch}", python=python)
    emulate(wheel, None, tmp_path, RUN, comparison.cases, tmp_path / "ours", "--one-process")
    comparison.judge(tmp_path / "ours", *["--no-xnnpack"] * (arch == "ppc64le"))


@pytest.mark.skipif(not shutil.which("valgrind"), reason="Valgrind is not installed")
def test_nothing_is_read_or_written_out_of_bounds(peer, tmp_path):
    """Tensors share one arena, within which Valgrind sees nothing. So each gets its own block."""
    (patch := tmp_path / "apart.patch").write_text(APART)
    site = Site(tmp_path / "site", build(tmp_path, "lite-2.22", f"--patch={patch}"))
    valgrind = ("valgrind", "-q", "--error-limit=no", "--undef-value-errors=no", "--log-fd=1")
    cases = Comparison(peer, ALL).cases
    log = site.run(RUN, cases, "ours", "--one-process", under=valgrind, PYTHONMALLOC="malloc")
    runs = (each.partition("\n") for each in log.split("case "))
    reports = [f"{name}\n{it}" for name, _, said in runs for it in re.split(r"== \n", said)]
    ours = [each for each in reports if "_pywrap_tensorflow" in each and "dlopen" not in each]
    (tmp_path / "reports").write_text("\n".join(ours))
    assert [each for each in ours if not READS_AHEAD.search(each)] == []
