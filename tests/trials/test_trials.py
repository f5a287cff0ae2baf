"""A few trials, each fault that they have found, and the recipes against upstream's wheels."""

from dataclasses import replace

import pytest
from rehearsal import RELEASED
from trials import checks
from trials.cell import Cell, Failed
from trials.released import Released
from trials.run import try_cell, unpacked

from tfwheels import Compiler
from tfwheels.compilers import cxx_library
from tfwheels.plan.products import full
from tfwheels.recipe import catalog
from tfwheels.steps.toolchain import CxxLibrary

pytestmark = pytest.mark.proof


def in_ci(*values):
    return pytest.param(*values, marks=pytest.mark.ci)


@pytest.mark.parametrize(
    "cell", [in_ci(Cell("2.14", "x86_64")), in_ci(Cell("2.6", "ppc64le", "power9"))], ids=str
)
def test_a_cell_passes(cell, tmp_path):
    result = try_cell(cell, unpacked(cell, tmp_path), tmp_path)
    assert not result["failed"] and result["ran"]
    assert result["passed"] == [check.__name__ for check in checks.of(cell)]


@pytest.mark.parametrize(
    ("name", "arch"), [in_ci(*it) if it == ("2.14", "x86_64") else it for it in RELEASED]
)
def test_a_recipe_builds_as_upstream_built_its_wheel(name, arch):
    cell, (compiler, cxx_abi, libraries) = Cell(name, arch), Released(name, arch).facts()
    ours = cell.request.compiler
    assert ours.cxx_abi == cxx_abi
    assert (ours.name == compiler) != bool(ours.why), "a departure has a reason, and only that"

    flags = " ".join(cell.invocation.flags)
    if arch == "aarch64":
        asked = {"oneDNN", "ACL"} if "--config=mkl_aarch64" in flags else set()
        assert asked == libraries
    else:  # There the tree has oneDNN by default, unless a flag changes that.
        assert libraries == {"oneDNN"} and "mkl" not in flags


GCC_10 = {"compilers": (Compiler("gcc 10", cxx_abi="old"),)}
FAULTS = [
    in_ci("2.6", "ppc64le", None, {}, checks.kernels, "the complex product gives"),
    ("2.4", "ppc64le", None, {}, checks.kernels, "ambiguous template"),
    ("2.7", "ppc64le", None, {"arches": ("ppc64le",)}, checks.kernels, "float contraction gives"),
    ("2.14", "ppc64le", None, {}, checks.kernels, "error"),
    ("2.5", "aarch64", "cortex-a76", {"flags": ()}, checks.kernels, "a random half gives"),
    ("2.11", "aarch64", "cortex-a76", {"flags": ()}, checks.kernels, "register number out of"),
    ("2.10", "aarch64", "cortex-a76", {}, checks.depthwise, "cannot convert"),
    ("2.7", "x86_64", "x86-64-v4", {}, checks.kernels, "the cast of float to qint8 gives"),
    ("2.10", "x86_64", "x86-64-v4", {"flags": ()}, checks.kernels, "ambiguous template"),
    ("2.12", "x86_64", None, GCC_10, checks.custom_op, "undefined symbol"),
    ("2.22", "x86_64", None, GCC_10, checks.bitcode, "unrecognized command-line option"),
]


@pytest.mark.parametrize(("name", "arch", "cpu", "fields", "check", "said"), FAULTS)
def test_a_cell_fails_without_its_mend(name, arch, cpu, fields, check, said, monkeypatch, tmp_path):
    monkeypatch.setattr(full, "MENDS", ())
    monkeypatch.setattr(full.Full, "mistakes", lambda *_: ())
    cell = Cell(name, arch, cpu, replace(catalog.find(name).recipe, **fields))
    with cell.bench(tmp_path / "root") as bench:
        if not bench.can_run:
            pytest.skip("this machine has no AVX-512")
        with pytest.raises(Failed, match=said):
            check(bench, unpacked(cell, tmp_path))


def test_the_whole_cxx_library_would_break_the_tag(monkeypatch, tmp_path):
    monkeypatch.setattr(cxx_library, "restricted", lambda library, _: library)
    monkeypatch.setattr(CxxLibrary, "revision", 0)  # So that no build takes this for its own.
    with (
        Cell("2.14", "x86_64").bench(tmp_path / "root") as bench,
        pytest.raises(Failed, match=r"needs (GLIBCXX|CXXABI)|undefined"),
    ):
        checks.library(bench, None)
