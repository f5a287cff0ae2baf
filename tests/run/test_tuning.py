"""A wheel that needs more than its architecture's baseline says so, however the flags arrive."""

import json

import pytest

BUILD_PATCH = "--- a/{0}\n+++ b/{0}\n@@ -1 +1,2 @@\n a\n+{1}\n"


@pytest.fixture
def plan(in_process):
    def run(*flags):
        done = in_process("build", *flags, "--dry-run", "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), done.stderr

    return run


@pytest.mark.parametrize(
    ("arch", "flag", "is_marked"),
    [
        ("x86_64", "--copt=-mavx2", True),
        ("x86_64", "--cxxopt=-march=haswell", True),
        ("x86_64", "--per_file_copt=.*@-O3,-mfma", True),
        ("aarch64", "--copt=-march=armv8.2-a+dotprod", True),
        ("aarch64", "--copt=-mcpu=cortex-a76", True),
        ("ppc64le", "--copt=-mcpu=power9", True),
        ("x86_64", "--copt=-mtune=haswell", False),
        ("x86_64", "--copt=-march=x86-64", False),
        ("x86_64", "--copt=-mno-avx", False),
        ("aarch64", "--copt=-O3", False),
    ],
)
def test_by_a_flag(plan, arch, flag, is_marked):
    _, said = plan("lite-2.14", f"--arch={arch}", f"--bazel-flag={flag}")
    assert ("their version has +custom." in said) == is_marked


@pytest.mark.parametrize(
    ("file", "line", "is_marked"),
    [
        ("tensorflow/lite/BUILD", 'copts = ["-mavx2"],', True),
        ("tensorflow/lite/BUILD", "# Never -mavx2.", False),
        ("README.md", "Try -mavx2.", False),
    ],
)
def test_by_a_patch(plan, tmp_path, file, line, is_marked):
    (tmp_path / "mine.patch").write_text(BUILD_PATCH.format(file, line))
    _, said = plan("lite-2.14", "--arch=x86_64", "--patch=mine.patch")
    assert ("their version has +custom." in said) == is_marked


def test_each_architecture_that_is_named_is_planned(plan):
    plans, _ = plan("lite-2.14", "--arch=aarch64", "--arch=armv7l", "--arch=aarch64")
    assert [each["arch"] for each in plans] == ["aarch64", "armv7l"]


def test_another_flag_given_twice_is_refused(in_process):
    done = in_process("build", "lite-2.14", "--dry-run", "--jobs=1", "--jobs=2")
    assert done.returncode == 1 and "--jobs is given twice" in done.stderr
