"""A bundle settles the flags that were left open, and refuses those that it cannot serve."""

from dataclasses import replace

import pytest

from tfwheels.bundle import archive
from tfwheels.bundle.archive import Bundle
from tfwheels.bundle.manifest import Manifest
from tfwheels.bundle.supply import BundleSupply
from tfwheels.cli import main
from tfwheels.errors import Problems
from tfwheels.machine import Machine
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import Lock
from tfwheels.run.submission import Submission
from tfwheels.store.cache import Store

MANIFEST = Manifest(
    recipe="lite-2.14",
    version="2.14.1",
    arch="aarch64",
    builder="x86_64",
    pythons=("3.10", "3.11"),
    sources="debian",
    lock=Lock(),
)


@pytest.fixture
def choose(tmp_path, monkeypatch):
    monkeypatch.setenv("TFWHEELS_CACHE", str(tmp_path / "cache"))

    def choose(manifest=MANIFEST, **flags):
        archive.write(tmp_path / "b.tar", manifest, Store.default(), {})
        machine, bundle = replace(Machine.here(), arch="x86_64"), Bundle.open(tmp_path / "b.tar")
        return Submission(
            catalog.find("lite-2.14"), Options(**flags), BundleSupply(bundle), machine
        ).choices

    return choose


def test_what_is_left_open_is_the_bundles(choose):
    choices = choose()
    request = choices.request
    assert (request.target.arch.name, request.pythons) == ("aarch64", ("3.10", "3.11"))
    for flag in ("--python 3.10, 3.11", "--arch aarch64", "--sources debian"):
        assert f"{flag}: the bundle's" in choices.reasons
    assert choose(pythons=["3.11"]).request.pythons == ("3.11",)


@pytest.mark.parametrize(
    ("bundled", "flags", "expected"),
    [
        ({}, {"arch": "x86_64"}, "--arch aarch64, not x86_64"),
        ({}, {"pythons": ["3.9"]}, "--python 3.10, 3.11, not 3.9"),
        ({}, {"ref": "v2"}, "at 2.14.1, not at v2"),
        ({"builder": "aarch64"}, {}, "compilers run on aarch64, not x86_64"),
    ],
)
def test_another_build_is_refused(choose, bundled, flags, expected):
    with pytest.raises(Problems) as raised:
        choose(replace(MANIFEST, **bundled), **flags)
    assert any(expected in each.message for each in raised.value.errors)


@pytest.mark.parametrize("flags", ["lite-2.14 --sources=upstream", "2.14 --engine=host"])
def test_no_bundle_is_begun_that_needs_foreign_programs(flags, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TFWHEELS_CACHE", str(tmp_path / "cache"))
    other = "x86_64" if Machine.here().arch == "aarch64" else "aarch64"
    with pytest.raises(SystemExit):
        main(["bundle", *flags.split(), f"--arch={other}", "--mode=native", f"--out={tmp_path}/b"])
    assert f"runs {other} programs" in capsys.readouterr().err
