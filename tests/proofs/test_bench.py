"""`bench` on PyPI's own TensorFlow, and on the six models that its converter makes."""

import pytest
from miniature_lite import TOOLS
from wheel_builders import pip, released

from tfwheels.bench.results import BENCH

pytestmark = pytest.mark.proof


@pytest.fixture(autouse=True)
def cache(monkeypatch):
    monkeypatch.setenv("TFWHEELS_CACHE", str(TOOLS))


def download(requirement, folder):
    wanted = ("--python-version=3.11", "--only-binary=:all:", requirement)
    pip("download", "--no-deps", f"--dest={folder}", *wanted)
    return next(folder.glob("*.whl"))


def test_training_is_timed_checked_and_profiled(tfwheels, tmp_path):
    wheel = download("tensorflow-cpu==2.14.1", tmp_path)
    done = tfwheels("bench", "--wheel", wheel, "--profile", "--rounds=1", "--out=tf.json")
    assert done.returncode == 0, done.stderr
    (group,) = BENCH.read(tmp_path / "tf.json").groups
    stock, ours = group.wheels
    assert stock.wheel == wheel.name
    assert ours.timings[0].batch == 128 and ours.timings[0].agreement.holds
    for profile in (stock.profile, ours.profile):
        assert list((tmp_path / profile.folder).glob("plugins/profile/*/*.xplane.pb"))
        assert "Conv2D" in next(iter(profile.ops))
        assert profile.input_seconds > profile.step_seconds / 10_000  # The work, not its dispatch.
        # On one thread nothing overlaps, so more than the step would mean counting twice.
        assert profile.input_seconds + sum(profile.ops.values()) <= profile.step_seconds
    compared = tfwheels("compare", "--result=tf.json")
    for text in (done.stdout, compared.stdout, (tmp_path / "comparison.html").read_text()):
        assert "examples/s" in text and "input pipeline" in text


@pytest.mark.parametrize(
    ("key", "unbuilt"),
    [("tensorflow-1.15.5", "gast==0.2.2"), ("cpu-2.6.5", "termcolor==1.1.0 wrapt==1.12.1")],
)
def test_the_same_workload_trains_on_old_releases(tfwheels, tmp_path, key, unbuilt, monkeypatch):
    monkeypatch.setenv("WRAPT_INSTALL_EXTENSIONS", "false")  # Then it fits any Python.
    pip("wheel", "--no-cache-dir", f"--wheel-dir={tmp_path / 'wheelhouse'}", *unbuilt.split())
    done = tfwheels("bench", "--wheel", released(key), "--rounds=1")
    assert done.returncode == 0, done.stderr
    assert "examples/s" in done.stdout and " agree " in done.stdout


def test_the_six_models_are_made_once(tfwheels, tmp_path):
    download("tflite-runtime==2.14.0", tmp_path / "wheelhouse")
    for first in (True, False):
        done = tfwheels("bench", "--rounds=1", "--out=six.json", env={"TFWHEELS_CACHE": "cache"})
        assert done.returncode == 0, done.stderr
        assert ("make the six models" in done.stderr) == first
    (group,) = BENCH.read(tmp_path / "six.json").groups
    assert len(group.stock.timings) == 12
    assert {each.model: each.precision for each in group.stock.timings[:6]} == {
        f"{network}-{precision}": precision
        for network in ("mobilenet-v2", "transformer")
        for precision in ("float", "dynamic-range", "int8")
    }
