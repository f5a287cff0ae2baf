"""Bundles are made with a network, and built from with none and an empty cache."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from dataclasses import replace

import pytest
import standin
from miniature_full import ERAS, Mirror, archive
from miniature_lite import SOURCE, Site, receipts, steps_run
from serving import serving_folder

from tfwheels import Dependency
from tfwheels.bundle.archive import Bundle
from tfwheels.files import remove, sha256
from tfwheels.steps.requirements import READ_SETUP

UNPLUGGED = ("unshare", "-rn", "sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && "$@"', "sh")
ONE = ("--python=3.12", "--arch=x86_64")


def make(site, out, *flags):
    command = [sys.executable, "-m", "tfwheels", "bundle", "mini", *ONE, f"--out={out}", *flags]
    printed = subprocess.check_output(command, env=site.env, text=True)
    assert sha256(out) in printed
    return out


@pytest.fixture(scope="module")
def bundled(site):
    yield (out := make(site, site.root / "bundle é.tar"))
    out.unlink()


@pytest.fixture
def far(site, tmp_path):
    """Builds on a machine with the recipe, and no network, cache or Debian mirror."""
    if subprocess.run([*UNPLUGGED, "true"]).returncode:
        pytest.skip("a machine with no network needs a user namespace, and ip")
    (tmp_path / "apt.conf").write_text(f'Dir::Etc "{tmp_path}"; Dir::State "{tmp_path}";')
    env = {name: value for name, value in site.env.items() if not name.endswith("_MIRROR")}
    env |= {"TFWHEELS_CACHE": str(tmp_path / "cache"), "APT_CONFIG": str(tmp_path / "apt.conf")}

    def build(*flags, recipe="mini", status=0, recipes=site.recipes):
        command = [*UNPLUGGED, sys.executable, "-m", "tfwheels", "build", recipe, *flags]
        options = {"cwd": tmp_path, "capture_output": True, "text": True}
        done = subprocess.run(command, env=env | {"TFWHEELS_RECIPES": str(recipes)}, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    yield build
    remove(tmp_path / "cache")


@pytest.mark.proof
def test_a_bundle_is_all_that_a_build_needs(bundled, far, tmp_path):
    assert "Missing, from debian" in far("--offline", status=1).stderr
    done = far(f"--bundle={bundled}", "--offline")

    (receipt,) = receipts(tmp_path / "wheelhouse").values()
    assert (receipt["status"], receipt["build"]["sources"]) == ("passed", "debian")
    assert "--python 3.12: the bundle's" in done.stderr
    assert "To download" not in done.stderr
    carried = {file.sha256 for file in Bundle.open(bundled).manifest.lock.files}
    inputs = receipt["build"]["inputs"]
    assert carried == {each["sha256"] for each in inputs if not each["name"].startswith("patch:")}

    assert "package 3.12" in steps_run(far(*ONE, "--offline", "--name=other"))
    lacking = far("--python=3.6", "--offline", status=1).stderr
    assert "python-3.6" in lacking and "bazel-6" not in lacking


def test_a_bundle_names_no_address_or_folder(bundled, site):
    with tarfile.open(bundled) as tar:
        manifest = tar.extractfile("manifest.json").read().decode()
    assert "://" not in manifest and str(site.cache) not in manifest


def test_a_dry_run_reads_only_the_manifest(bundled, far, tmp_path):
    planned = json.loads(far(f"--bundle={bundled}", "--offline", "--dry-run", "--json").stdout)
    assert (planned["pythons"], planned["sources"]) == (["3.12"], "debian")
    assert planned["download_bytes"] == 0
    assert not (tmp_path / "cache").exists()


def test_offline_lists_all_that_an_empty_cache_lacks(far):
    done = far(*ONE, "--offline", "--sources=upstream", status=1)
    for missing in ("bazel-6.5.0", "numpy-2.0.2", "v0.1.0.tar.gz", "external repositories"):
        assert missing in done.stderr
    assert steps_run(done) == []
    assert "which commit HEAD is" in far("--offline", "--ref=HEAD", status=1).stderr
    assert "need a network" in far("--offline", "--unit-tests=//:all", status=1).stderr


def shortened(bundled, path):
    """With its first file damaged, and cut off in the second."""
    with tarfile.open(bundled) as tar, bundled.open("rb") as file:
        first, second = tar.getmembers()[2:4]
        data = bytearray(file.read(second.offset_data + 1))
    data[first.offset_data] ^= 1
    path.write_bytes(data)
    return f"--bundle={path}"


def test_damage_and_gaps_are_listed_at_once(bundled, far, site, tmp_path):
    recipes = shutil.copytree(site.recipes, tmp_path / "recipes")
    shutil.copy(site.root / "smoke.py", tmp_path)
    lock = recipes / "locks/mini.json"
    (kernels,) = (f for f in Bundle.open(bundled).manifest.lock.files if "kernels" in f.name)
    lock.write_text(lock.read_text().replace(kernels.sha256, kernels.sha256[::-1]))
    done = far(shortened(bundled, tmp_path / "cut.tar"), "--offline", recipes=recipes, status=1)

    assert done.stderr.count("  - ") == 3
    assert "is damaged: its SHA-256" in done.stderr
    assert "cut.tar: it is truncated, and lacks" in done.stderr
    assert "Missing, from debian: kernels_1.orig.tar.gz\n" in done.stderr
    assert steps_run(done) == []


def test_a_bundle_for_another_build_is_refused_for_every_reason(bundled, far, tmp_path):
    flags = [shortened(bundled, tmp_path / "cut.tar"), "--offline", "--arch=aarch64"]
    flags += ["--python=3.11", "--sources=upstream"]
    errors = far(*flags, recipe="lite-2.14", status=1).stderr
    reasons = ["the recipe mini, not lite-2.14", "--arch x86_64, not aarch64", "is truncated"]
    reasons += ["--python 3.12, not 3.11", "--sources debian, not upstream", "is damaged"]
    assert [reason for reason in reasons if reason not in errors] == []
    assert "mini at 0.1.0, not at v2" in far(flags[0], "--ref=v2", status=1).stderr
    assert "No such file or directory: absent.tar" in far("--bundle=absent.tar", status=1).stderr
    assert not (tmp_path / "cache").exists()


def test_what_stops_a_bundle_is_listed_before_any_download(site, tfwheels, tmp_path):
    flags = ["--out", tmp_path, "--python=2.7", "--image=localhost/a@sha256:0", "--engine=podman"]
    done = tfwheels("bundle", "mini", *flags, env=site.env)
    assert done.returncode == 1
    for reason in ("Python 2.7 is not in", "is not a file", "named by its digest"):
        assert reason in done.stderr
    flags = ["--out=b.tar", "--arch=aarch64", "--mode=native", "--sources=upstream"]
    assert "runs aarch64 programs" in tfwheels("bundle", "mini", *flags, env=site.env).stderr
    assert "Add --out" in tfwheels("bundle", "mini", env=site.env).stderr


def test_requirements_are_read_as_setuptools_would(tmp_path):
    (tmp_path / "setup.py").write_text(
        "from setuptools.command.install import install\n"
        "from setuptools.dist import Distribution\n"
        "from setuptools import find_packages, setup\n"
        "class Binary(Distribution): pass\n"
        "setup(packages=find_packages(), install_requires=['six', ['gast', 'h5py']])"
    )
    command = [sys.executable, "-I", "-S", "-c", READ_SETUP, "setup.py"]
    assert subprocess.check_output(command, cwd=tmp_path) == b'requires: ["six", "gast", "h5py"]\n'


@pytest.mark.proof
def test_upstream_sources_travel_as_bazels_repository_cache(site, far, tmp_path):
    path = make(site, tmp_path / "upstream.tar", "--sources=upstream")
    (entry,) = Bundle.open(path).manifest.repositories
    assert entry.sha256 == sha256(next(site.root.glob("mirror/**/kernels_1.*")))
    far(f"--bundle={path}", "--offline")
    assert receipts(tmp_path / "wheelhouse")["3.12"]["status"] == "passed"
    path.unlink()

    for folder in ("work", "results", f"downloads/bazel/content_addressable/{entry.key}"):
        remove(tmp_path / "cache" / folder)
    done = far(*ONE, "--offline", status=1)
    assert "--sources upstream: the cache has them" in done.stderr
    assert "Bazel's cache lacks @kernels." in done.stderr
    assert "compile 3.12" not in steps_run(done)


@pytest.mark.proof
def test_no_bundle_is_made_that_would_not_be_enough(tfwheels, tmp_path, monkeypatch):
    """Bazel never finds in its cache a download that has no checksum."""
    source = shutil.copytree(SOURCE, tmp_path / "source")
    workspace = source / "tree/WORKSPACE"
    kernels = tmp_path / "mirror/debian/pool/main/k/kernels/kernels_1.orig.tar.gz"
    text = workspace.read_text().replace('sha256 = "%KERNELS_SHA256%",', "")
    workspace.write_text(text.replace("%KERNELS_URL%", kernels.as_uri()))  # http needs a checksum.
    monkeypatch.setattr("miniature_lite.SOURCE", source)
    with serving_folder(tmp_path / "mirror") as url:
        site = Site(tmp_path, url)
        done = tfwheels("bundle", "mini", *ONE, "--sources=upstream", "--out=b.tar", env=site.env)
    assert "would not be enough" in done.stderr and "lacks @kernels" in done.stderr
    assert not (tmp_path / "b.tar").exists()
    assert not list(site.cache.glob("work/*"))


@pytest.fixture
def stranger():
    """The plain user at another site, whose Podman has no image."""
    bench, user = standin.Bench.cleared(), standin.user()
    there = replace(user, home=user.home / f"far-{standin.WORKER}")
    shutil.copytree(user.home / ".config", there.home / ".config")
    (there.home / "run").mkdir()
    user.give(there.home)
    yield bench, there
    pauses = [int(path.read_text()) for path in there.home.glob("run/libpod/tmp/pause.pid")]
    for pid in pauses:  # It holds the namespace of that site's Podman.
        os.kill(pid, signal.SIGKILL)
    user.run("podman", "unshare", "rm", "-rf", there.home, bench.folder)


@pytest.mark.proof
def test_a_full_build_with_a_ref_an_sdist_a_repository_and_an_image(stranger, request):
    (bench, there), user, program = stranger, standin.user(), standin.installed_tfwheels()
    image, tag = standin.image(), f"localhost/bundled:{standin.WORKER}"
    user.run("podman", "tag", image, tag)
    request.addfinalizer(lambda: user.run("podman", "untag", image, tag))

    setup = "from setuptools import setup\nsetup(name='miniature-tool', version='1.0', "
    setup += "py_modules=['miniature_tool'], install_requires=['six'])"
    project, sdist = bench.folder / "index/miniature-tool", "miniature_tool-1.0.tar.gz"
    project.mkdir(parents=True)
    files = {"setup.py": setup, "miniature_tool.py": "import six"}
    (project / sdist).write_bytes(archive("miniature_tool-1.0", files))
    (project / "index.html").write_text(f'<a href="{sdist}">{sdist}</a>')
    mirror, era = Mirror(bench.folder / "mirror"), ERAS["2.4"]
    era = replace(era, requires="numpy miniature-tool")
    mirror.release(era, dependencies=(Dependency("miniature-tool"),))
    commit = mirror.commit(era, "refs/heads/master")
    user.give(bench.folder)

    out, recipes = bench.folder / "full.tar", {"TFWHEELS_RECIPES": mirror.root / "recipes"}
    env = {"TFWHEELS_CACHE": bench.cache, "TFWHEELS_GITHUB_MIRROR": mirror.root.as_uri()}
    env |= {"PIP_EXTRA_INDEX_URL": project.parent.as_uri(), **recipes}
    flags = ["--engine=podman", f"--image={tag}", "--python=3.10", "--ref=master", f"--out={out}"]
    print(user.run(program, "bundle", "mini", *flags, env=env).stdout)
    manifest = Bundle.open(out).manifest
    assert (manifest.ref.commit, len(manifest.repositories)) == (commit, 1)
    assert not bench.logs("compile")
    for served in (project.parent, mirror.root / "tensorflow", mirror.root / "bazelbuild"):
        shutil.rmtree(served)

    assert there.run("podman", "images", "--quiet").stdout == ""
    unplugged = ("podman", "unshare", UNPLUGGED[0], "-n", *UNPLUGGED[2:], program, "build", "mini")
    done = there.run(*unplugged, f"--bundle={out}", "--offline", "--json", env=recipes)
    tool, tensorflow = json.loads(done.stdout)["wheels"]
    assert tool["wheel"] == "miniature_tool-1.0-py3-none-any.whl"
    assert tensorflow["wheel"].startswith("tensorflow_x86_64-2.4.4.dev")
    assert (tool["status"], tensorflow["status"]) == ("passed", "passed")
    assert tensorflow["build"]["image"] == tag

    flags = ["--offline", "--json", "--name=other", *flags[:-1]]  # The cache is now enough.
    again = json.loads(there.run(*unplugged, *flags, env=recipes).stdout)["wheels"][1]
    assert again["wheel"].startswith("other-2.4.4.dev") and again["status"] == "passed"
