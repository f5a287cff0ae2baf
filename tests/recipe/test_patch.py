"""A patch is applied whole or refused. The real git and diff write the patches here."""

import difflib
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tfwheels.errors import Error
from tfwheels.executor import Host
from tfwheels.recipe import patch
from tfwheels.recipe.catalog import Entry

LINES = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- a/x\n", "@@ -1 +1 @@\n", "é\n"]))
LONG = "".join(f"line {number}\n" for number in range(1, 31))
BEFORE = {"BUILD": "top\n", "tf/BUILD": "top\n", "tf/a b.cc": LONG, "tf/old.h": "x\n" * 9}
BEFORE |= {"tf/gone": "gone\n", "tf/é.py": "1\n", "tf/dos.bat": "a\r\nb\r\n", "tf/tool": "#!\n"}
EDITS = {
    "tf/BUILD": "top\nmore\n",
    "tf/a b.cc": LONG.replace("line 2\n", "two\n").replace("28", "!"),
}
EDITS |= {"tf/é.py": "2", "tf/dos.bat": "a\r\nc\r\n", "tf/new/file.h": "new\n", "tf/gone": None}
GIT = "git -c user.name=a -c user.email=a@a.test"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).unlink() if text is None else (root / name).write_bytes(text.encode())
    return root


def snapshot(root):
    files = (it for it in root.rglob("*") if it.is_file() and ".git" not in it.parts)
    return {str(it.relative_to(root)): (it.read_bytes(), os.access(it, os.X_OK)) for it in files}


def apply(file, root):
    return patch.apply(patch.read(file), root, Host().run)


def shell(script, cwd):
    env = {"PATH": os.environ["PATH"], "HOME": str(cwd), "LC_ALL": "C.UTF-8"}
    return subprocess.run(script, shell=True, cwd=cwd, env=env, capture_output=True).stdout


@pytest.fixture
def trees(tmp_path):
    """`new` is a checkout with edits. `out` is to be patched, inside somebody's repository."""
    for name in ("old", "new", "out", "deep/er/old"):
        write(tmp_path / name, BEFORE)
    shell(f"git init; cd new; git init; git add .; {GIT} commit -m first", tmp_path)
    write(tmp_path / "new", EDITS)
    return tmp_path


RICH = "cd new; mv tf/old.h tf/moved.h; chmod +x tf/tool; printf '\\0\\1' > tf/x.bin; git add -A; "
SERIES = f"{GIT} commit -qm '- one' -m '+ two'; echo 3 > tf/é.py; {GIT} commit -qam again; "


@pytest.mark.parametrize("saved", ["as written", "on Windows"])
@pytest.mark.parametrize(
    "command",
    [
        RICH + "git diff --cached --binary",
        RICH + "git diff --cached --binary --no-prefix",
        RICH + "git -c diff.mnemonicPrefix=true diff --cached --binary -U0",
        RICH + SERIES + "git format-patch -2 --stdout",
        RICH + SERIES + "git log -2 --reverse --patch --binary --stat",
        "diff -urN -x .git old new",
        "diff -urN -x .git ./deep/er/old $PWD/new",
        "cd new; diff -urN -x .git ../old .",
    ],
)
def test_what_real_tools_write_is_applied_whole(trees, command, saved):
    text = shell(command, trees)
    if saved == "on Windows":
        text = text.decode().replace("\n", "\r\n").encode("utf-16")
    (trees / "p").write_bytes(text)
    assert apply(trees / "p", trees / "out") is None
    assert snapshot(trees / "out") == snapshot(trees / "new")


def test_one_file_beside_its_backup(trees):
    (trees / "p").write_bytes(
        shell("cd new; cp BUILD tf/BUILD.orig; diff -u tf/BUILD.orig tf/BUILD", trees)
    )
    assert apply(trees / "p", trees / "out") is None
    assert [(trees / "out" / it).read_text() for it in ("BUILD", "tf/BUILD")] == [
        "top\n",
        "top\nmore\n",
    ]


@pytest.mark.parametrize(
    ("command", "culprit"),
    [
        ("cd new; git diff | sed 's/^@@ -25/\\n&/'", "@@ -25"),
        ("cd new; git diff | sed 's/^+more/&\\n+extra/'", "+extra"),
        ("cd new; git diff | sed 's/^@@ -25/ &/'", " @@ -25"),
        ("cd new; git diff | sed 's/^@@ -25,6/@@ -25,7/'", "diff --git a/tf/dos.bat"),
        ("cd new; git diff | sed 's/^@@ -1 +1,2 @@/@ -1 +1,2 @/'", "@ -1 +1,2"),
        ("cd new; git diff | sed '/^ line 4/,$d'", " line 3"),
        (RICH + "git diff --cached", "Binary files"),
        ("diff -ur -x .git old new", "Only in old/tf"),
        ("printf '\\0' > new/BUILD; diff -urN -x .git old new", "Binary files"),
        ("cd new; git diff tf/BUILD; diff ../old/tf/é.py tf/é.py", "1c1"),
        ("cd new; diff ../old/tf/é.py tf/é.py; git diff tf/BUILD", "1c1"),
        ("diff -ur -x .git old new | sed 's/^Only in/Nur in/'", "Nur in old/tf"),
        ("touch new/A; diff -ur -x .git old new | sed 's/^Only in/Nur in/'", "Nur in new"),
        ("cd new; git diff; echo Binärdateien a/x und b/x sind verschieden.", "Binär"),
        ("diff -crN -x .git old new", "*" * 15),
    ],
)
def test_a_change_that_would_be_left_out_is_refused_at_its_line(trees, command, culprit):
    (trees / "p").write_bytes(text := shell(command, trees))
    number = next(n for n, it in enumerate(text.decode().split("\n"), 1) if it.startswith(culprit))
    with pytest.raises(Error, match=f"p, line {number}: "):
        patch.read(trees / "p")


def test_a_hunk_that_does_not_fit_is_named_and_nothing_changes(trees):
    (trees / "p").write_bytes(text := shell("cd new; git diff", trees))
    before = snapshot(write(trees / "out", {"tf/a b.cc": LONG.replace("27", "other")}))
    number = text.decode().partition("@@ -25")[0].count("\n") + 1
    assert f"the hunk at line {number} of the patch does not match tf/a b.cc" in apply(
        trees / "p", trees / "out"
    )
    assert snapshot(trees / "out") == before


def test_a_hard_link_to_the_original_is_not_written_through(trees):
    (trees / "p").write_bytes(shell("cd new; git diff", trees))
    before = snapshot(trees / "old")
    assert (
        apply(trees / "p", shutil.copytree(trees / "old", trees / "ln", copy_function=os.link))
        is None
    )
    assert snapshot(trees / "old") == before


def patched(files, text):
    with TemporaryDirectory() as folder:
        root = write(Path(folder, "root"), files)
        assert patch.apply(text, root, Host().run) is None
        return {path.name: path.read_bytes().decode() for path in root.iterdir()}


@given(LINES, LINES, st.integers(0, 3))
@example(["a\n", "\n", "b\n"], ["a\n", "\n", "c\n"], 3)
def test_each_file_keeps_its_own_line_ends(old, new, context):
    old, new = ["top\n", *old], ["first\n", *new]
    ends = {"dos": "\r\n", "unix": "\n"}
    diffs = (difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", n=context) for name in ends)
    before, after = (
        {name: "".join(lines).replace("\n", end) for name, end in ends.items()}
        for lines in (old, new)
    )
    assert patched(before, "".join(line for diff in diffs for line in diff)) == after


def test_mixed_ends_a_last_line_with_none_and_a_new_file():
    text = (
        "--- a/f\n+++ b/f\n@@ -1,5 +1,5 @@\n a\n-b\n+B\n c\n\n-d\n\\ No newline at end of file\n"
        "+D\n\\ No newline at end of file\n--- /dev/null\n+++ b/g\n@@ -0,0 +1 @@\n+new\n"
    )
    after = patched({"f": "a\r\nb\r\nc\n\r\nd"}, text)
    assert after == {"f": "a\r\nB\r\nc\n\r\nD", "g": "new\n"}


def test_the_files_in_a_folder_beside_a_recipes_patch_are_added_with_it(trees):
    (trees / "mine.patch").write_bytes(shell("cd new; git diff BUILD tf/BUILD", trees))
    write(trees / "mine.files", {"tf/new/kernel.cc": "int a;\n\n-- b\n"})
    text = Entry(trees / "recipe.py").patch("mine.patch")
    assert patch.apply(text, trees / "out", Host().run) is None
    assert (trees / "out/tf/new/kernel.cc").read_text() == "int a;\n\n-- b\n"
    assert (trees / "out/tf/BUILD").read_text() == "top\nmore\n"
