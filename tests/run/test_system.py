"""An image that is not one of our recipes' is read before the build is planned."""

import json
import shlex

import pytest

# Docker's client, as far as these use it.
DOCKER = """#!/bin/sh
case "$*" in
image*) echo sha256:{id} ;;
run*%u:%g*) echo 0:0 ;;
run*cstddef*) printf %s {macros} ;;
run*) printf %s {listing} ;;
esac
[ "$1" = run ] && for each; do case $each in --name=*) echo "${{each#*=}}"; echo 0 ;; esac; done
exit 0
"""


@pytest.fixture
def image(in_process, tmp_path):
    def run(*arguments, glibc=36, gcc=12, lacks=""):
        macros = {"__GNUC__": gcc, "__GLIBC_MINOR__": glibc, "_GLIBCXX_USE_CXX11_ABI": 1}
        said = "".join(f"#define {name} {value}\n" for name, value in macros.items())
        listing = f"aarch64\n/opt/python/cp39-cp39/bin/python\nlacks {lacks}\n"
        texts = {"macros": shlex.quote(said), "listing": shlex.quote(listing)}
        (tmp_path / "docker").write_text(DOCKER.format(id="0" * 64, **texts))
        (tmp_path / "docker").chmod(0o755)
        flags = ("--arch=aarch64", "--python=3.9", "--engine=docker", "--image=ours")
        return in_process(*arguments, *flags, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})

    return run


def test_its_gcc_builds_the_dependencies_and_ours_keeps_the_wheels_glibc(image):
    done = image("build", "2.6", "--dry-run", "--json")
    planned = json.loads(done.stdout)
    assert (planned["compiler"], planned["cxx_abi"]) == ("gcc 10", "old")
    assert "ours has glibc 2.36, and GCC 12 with the new C++ ABI" in done.stderr
    names = [step["name"] for step in planned["steps"]]
    assert "prepare GCC 12 for aarch64" in names
    assert "prepare libstdc++ 10 for manylinux_2_17_aarch64" in names
    assert any("manylinux_2_36_aarch64" in each for each in planned["provisional"])


def test_a_glibc_older_than_the_recipes_lowers_the_tag(image):
    done = image("build", "2.16", "--dry-run", glibc=17, gcc=10)
    assert done.stdout.startswith("2.16 for manylinux_2_17_aarch64")


def test_one_with_no_glibc_of_ours_is_refused(image):
    done = image("build", "2.6", "--dry-run", glibc=12)
    assert done.returncode == 1 and "does not have glibc 2.17 or later" in done.stderr


def test_doctor_names_a_program_that_it_lacks(image):
    assert "ours has no patchelf on its PATH" in image("doctor", "2.14", lacks="patchelf").stdout
    assert "patchelf" not in image("doctor", "2.6", lacks="patchelf").stdout
