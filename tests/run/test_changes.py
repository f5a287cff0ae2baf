"""What --patch, --source, --bazel and --build-tag make of a plan. Nothing is compiled."""

import json
import shutil

import pytest
from packaging.version import Version

from tfwheels.cli.progress import Lines
from tfwheels.errors import Error
from tfwheels.machine import Machine
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.run import changes
from tfwheels.run.choose import choose
from tfwheels.run.runner import running
from tfwheels.steps.local_source import LocalSource
from tfwheels.target import cpus

PATCH = "--- a/configure.py\n+++ b/configure.py\n@@ -1 +1 @@\n-old\n+new\n"


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setenv("TFWHEELS_CACHE", str(tmp_path / "cache"))
    (root := tmp_path / "tree" / "tensorflow").mkdir(parents=True)
    (root / "tensorflow.bzl").write_text('VERSION = "2.14.0"\n')
    (root.parent / "configure.py").write_text("old\n")
    (tmp_path / "a.patch").write_text(PATCH)
    return root.parent


@pytest.fixture
def runner(tree):
    with running("test", Lines()) as runner:
        yield runner


def request(name="2.14", **options):
    entry = catalog.find(name)
    return choose(entry, entry.recipe, Options(**options), Machine.here()).request


def suited(runner, source, name="2.14"):
    asked = request(name, source=str(source))
    return changes.suited(asked, asked.recipe, runner)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--ref", "tree"], "--source tree"),
        (["--ref", "../elsewhere"], "--source ../elsewhere"),
        (["--ref", "a.patch"], "is a path"),
        (["--ref", "v2.14.0", "--source", "tree"], "Leave one of them out"),
        (["--source", "absent"], "no folder or file"),
        (["--source", "debian"], "--sources is another flag"),
        (["--source", "tree/tensorflow"], "no configure.py"),
        (["--source", "tree", "--wheelhouse", "tree/out"], "never written to"),
        (["--patch", "absent"], "No such file"),
        (["--patch", "tree"], "Is a directory"),
        (["--patch", "tree/configure.py"], "is not a patch"),
        (["--bazel", "6.5"], "--bazel 6.1.0"),
        (["--build-tag", "rc-1"], "Give a number"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(in_process, tree, flags, said):
    done = in_process("build", "2.14", "--dry-run", *flags)
    assert done.returncode == 1 and said in done.stderr


def test_a_folder_that_happens_to_have_a_branchs_name_does_not_hide_it(in_process, tree):
    (tree.parent / "nightly").mkdir()
    assert in_process("build", "2.14", "--dry-run", "--ref", "nightly").returncode == 0


@pytest.mark.parametrize(
    ("name", "flags", "bazel", "download"),
    [
        ("2.6.2", [], "3.7.2", "archive/v2.6.2.tar.gz"),
        ("2.6", ["--bazel=3.7.1"], "3.7.1", "bazel-3.7.1-linux-x86_64"),
        ("2.4", ["--bazel=3.7.2", "--arch=aarch64", "--mode=emulated"], "3.7.2", "3.7.2-linux-arm"),
        ("lite-2.14", ["--bazel=6.4.0"], "6.4.0", "bazel=6.4.0"),
    ],
)
def test_another_patch_release_or_bazel_is_fetched(in_process, tree, name, flags, bazel, download):
    done = in_process("build", name, "--dry-run", "--json", *flags)
    assert json.loads(done.stdout)["bazel"] == bazel and download in done.stdout


def test_the_mark_follows_a_patchs_text_however_it_is_saved(tree):
    plain, saved = tree.with_name("a.patch"), tree.with_name("b.diff")
    version = request(patches=[plain]).version
    for encoding in ("utf-8-sig", "utf-16"):
        saved.write_text(PATCH, encoding, newline="\r\n")
        assert request(patches=[saved]).version == version
    saved.write_text(PATCH.replace("new", "newer"))
    assert request(patches=[saved]).version != version != request().version


def test_a_changed_wheel_still_names_its_cpu(tree):
    version = Version(request(source=str(tree), cpu="cortex-a72").version)
    assert cpus.variant(version) == "cortex.a72" != version.local
    assert cpus.variant(Version(request(source=str(tree)).version)) == ""


def test_only_what_a_build_can_read_changes_a_trees_digest(tree):
    seen = [LocalSource.at(tree).key]
    for name in (".git/HEAD", "tensorflow/__pycache__/a.pyc", "env/pyvenv.cfg"):
        (tree / name).parent.mkdir()
        (tree / name).touch()
    (tree / "bazel-out").symlink_to(tree.parent)
    tree = tree.rename(tree.with_name("moved"))
    assert [LocalSource.at(tree).key] == seen
    file = tree / "configure.py"
    for edit in (lambda: file.write_text("odd\n"), lambda: file.chmod(0o755), file.unlink):
        edit()
        seen.append(LocalSource.at(tree).key)
    assert len(set(seen)) == 4


def test_a_copy_shares_no_file_with_the_tree_and_the_unedited_ones_with_the_last(tree, runner):
    (tree / "link").symlink_to(tree / "configure.py")
    copies = []
    for text in ("one", "two"):
        (tree / "configure.py").write_text(text)
        runner.ensure(step := LocalSource.at(tree))
        copies.append(runner.results.path(step))
    assert [(each / "link").read_text() for each in copies] == ["one", "two"]
    first, second = (each / "tensorflow/tensorflow.bzl" for each in copies)
    assert first.samefile(second) and not first.samefile(tree / "tensorflow/tensorflow.bzl")
    (tree / "outside").symlink_to(tree.with_name("a.patch"))
    with pytest.raises(Error, match="points outside"):
        LocalSource.at(tree)


def test_a_tree_that_is_edited_meanwhile_is_not_built_under_the_old_mark(tree, runner):
    step = LocalSource.at(tree)
    (tree / "configure.py").write_text("later")
    with pytest.raises(Error, match="changed while it was read"):
        runner.ensure(step)


@pytest.mark.parametrize(("kind", "top"), [("gztar", "tree"), ("zip", "tree"), ("xztar", None)])
def test_an_archive_gives_its_version_and_bazel(tree, runner, kind, top):
    (tree / ".bazelversion").write_text("6.2.0\n")
    (tree / "requirements_lock_3_10.txt").touch()
    archive = shutil.make_archive(tree.with_name("fork"), kind, tree.parent if top else tree, top)
    recipe = suited(runner, archive)
    assert (recipe.source.version, recipe.bazel.version) == ("2.14.0", "6.2.0")
    assert recipe.pythons == ("3.10",) != suited(runner, archive, "lite-2.14").pythons
    assert suited(runner, archive, "git").source.version == "2.14.0.dev0"
    with pytest.raises(Error, match=r"holds TensorFlow 2\.14\.0"):
        suited(runner, archive, "2.6")


@pytest.mark.parametrize(("stated", "built"), [("2.22.0", "2.22.0.dev20260518"), ("2.22.1",) * 2])
def test_a_snapshots_tree_is_not_taken_for_its_release(tree, runner, stated, built):
    (tree / "tensorflow/tensorflow.bzl").write_text(f'VERSION = "{stated}"\n')
    assert suited(runner, tree, "lite-2.22").source.version == built


def test_a_patch_of_ours_that_the_tree_has_already_is_left_out(tree, runner):
    entry, name = catalog.find("lite-2.14"), "lite-2.14-no-perl.patch"
    path, _, hunk = entry.patch(name).partition("+++ b/")[2].partition("\n")
    (tree / path).parent.mkdir(parents=True)
    lines = [line[1:] for line in hunk.splitlines(keepends=True) if line[0] in " +"]
    (tree / path).write_text("".join(lines))
    assert set(entry.recipe.patches) - set(suited(runner, tree, entry.name).patches) == {name}
