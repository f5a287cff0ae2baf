"""The miniature workspace, built with real Bazel in real containers."""

import io
import re
import shutil
import signal
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import standin
import standin_image
import standin_power
from elftools.elf.elffile import ELFFile
from miniature_full import ERAS, Mirror
from standin import in_image

from tfwheels import Bazel, Compiler, Flags, Git
from tfwheels.files import remove

pytestmark = pytest.mark.proof

SMALL = ("3.6", "3.10")
KERNEL_ACTIONS = 6 + 7 + 1  # Generating, compiling and linking libtensorflow_framework.

AS_DOCKER = """#!/bin/sh
case $1 in
run) shift; exec podman run --userns=keep-id --passwd=false "$@" ;;
*) exec podman "$@" ;;
esac
"""

COMPILE_SH = f"""set -ex
[ "$EXTRA_BAZEL_ARGS" = --host_javabase=@local_jdk//:jdk ]
which python python3 zip unzip
"$JAVA_HOME/bin/javac" -version
echo 'class A {{ public static void main(String[] a) {{}} }}' > A.java && javac A.java && java A
echo 'int main() {{}}' > a.cc && g++ a.cc && ./a.out
mkdir output && cat > output/bazel <<'END' && chmod +x output/bazel
{standin_image.BAZEL_LAUNCHER}END
"""

# Makes x86_64 an architecture that Bazel has no binaries for, as ppc64le is.
NO_BINARIES = "from tfwheels.bazel import versions; versions._BINARIES.clear()"


@pytest.fixture
def bench():
    return standin.Bench.cleared()


@pytest.fixture
def mirror(bench):
    return Mirror(bench.folder / "mirror")


def build_info(bench, receipt):
    """What an action saw of its surroundings while the wheel was compiled."""
    with zipfile.ZipFile(bench.folder / receipt["path"]) as wheel:
        lines = wheel.read("tensorflow/build_info.txt").decode().splitlines()
    return dict(line.split(" ", 1) for line in lines)


def python_of(receipt):
    assert receipt["status"] == "passed"
    (trial,) = receipt["tests"]
    return trial["facts"]["python"].rpartition(".")[0]


def assert_one_shared_compile(wheels, pythons):
    assert [python_of(each) for each in wheels] == list(pythons)
    first, *later = (each["build"]["actions"] for each in wheels)
    print("actions:", first, *later)
    assert first["reused"] == 0
    for actions in later:
        assert actions["reused"] >= KERNEL_ACTIONS
        assert 0 < actions["run"] <= first["run"] - KERNEL_ACTIONS


def test_the_stand_in_lacks_what_manylinux_lacks():
    script = "for tool in $*; do command -v $tool > /dev/null && echo $tool; done; true"
    tools = ["apt-get", "bazel", "dpkg", "g++", "java", "python", "python3", "which", "yum", "zip"]
    argv = ["podman", "run", "--rm", standin.image(), "sh", "-c", script, "sh", *tools]
    assert standin.user().run(*argv).stdout.split() == ["g++", "which"]


@pytest.mark.ci
def test_a_build_is_shared_offline_and_owned_by_the_user(bench, mirror):
    mirror.release(ERAS["2.4"], pythons=SMALL)
    wheels = bench.build("mini", *in_image()).wheels

    assert_one_shared_compile(wheels, SMALL)
    assert build_info(bench, wheels[0])["interfaces"] == "lo"
    made = [*bench.folder.rglob("*"), *(bench.cache / "work").rglob("*")]
    assert {path.lstat().st_uid for path in made} == {standin.user().uid}

    compiles = bench.logs("compile")
    again = bench.build("mini", *in_image()).wheels
    assert [each["sha256"] for each in again] == [each["sha256"] for each in wheels]
    assert bench.logs("compile") == compiles


@pytest.mark.parametrize("era", ERAS.values(), ids=ERAS)
def test_every_era_compiles_once_for_all_its_pythons(era, bench, mirror):
    mirror.release(era)
    wheels = bench.build("mini", *in_image()).wheels

    assert_one_shared_compile(wheels, era.pythons)
    for receipt in wheels:
        assert receipt["wheel"].startswith(f"tensorflow_x86_64-{era.version}-cp3")
        assert "manylinux_2_17_x86_64" in receipt["wheel"]
        assert receipt["build"]["bazel"] == (era.bazel.conda or era.bazel.version)


def test_under_a_uid_with_no_name(bench, mirror):
    """Docker's daemon keeps the user's uid and gives it no name. So does Podman, when told to."""
    docker = bench.folder / "bin/docker"
    docker.parent.mkdir()
    docker.write_text(AS_DOCKER)
    docker.chmod(0o755)
    env = {"PATH": f"{docker.parent}:{standin.user().env['PATH']}"}
    mirror.release(ERAS["1.15"])
    image = f"--image={standin.image()}"
    (wheel,) = bench.build("mini", "--engine=docker", image, "--python=3.6", env=env).wheels

    assert python_of(wheel) == "3.6"
    info = build_info(bench, wheel)
    assert (info["uid"], info["named"]) == (str(standin.user().uid), "no")


@pytest.fixture
def docker(bench):
    """The settings by which Docker's own client reaches Podman's service."""
    if not (client := shutil.which("docker")):
        pytest.skip("Docker's client is not installed")
    socket = bench.folder / "docker.sock"
    with standin.user().start("podman", "system", "service", "-t0", f"unix://{socket}") as service:
        while not socket.exists():
            assert service.poll() is None
            time.sleep(0.1)
        yield {"DOCKER_HOST": f"unix://{socket}", "PATH": f"{Path(client).parent}:/usr/bin:/bin"}
        service.terminate()


def test_dockers_own_client_crosses_a_build_and_names_a_missing_image(bench, mirror, docker):
    mirror.release(ERAS["2.8"], pythons=("3.9",))
    flags = ("mini", "--engine=docker", "--arch=aarch64")
    (wheel,) = bench.build(*flags, f"--image={standin.image('aarch64')}", env=docker).wheels

    assert (python_of(wheel), wheel["build"]["engine"]) == ("3.9", "docker")
    assert build_info(bench, wheel)["interfaces"] == "lo"
    made = (bench.cache / "work").rglob("*")
    assert {path.lstat().st_uid for path in made} == {standin.user().uid}

    refused = bench.build(*flags, "--image=localhost/No-Such", env=docker)
    assert "must be lowercase" in refused.errors and "--help" not in refused.errors


def needed(bench, receipt):
    """The libraries that each binary is linked to, and whether it imports each symbol."""
    found = {}
    with zipfile.ZipFile(bench.folder / receipt["path"]) as wheel:
        for name in (name for name in wheel.namelist() if ".so" in name):
            elf = ELFFile(io.BytesIO(wheel.read(name)))
            tags = elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
            symbols = elf.get_section_by_name(".dynsym").iter_symbols()
            imported = {each.name: each["st_shndx"] == "SHN_UNDEF" for each in symbols}
            found[name] = ({tag.needed for tag in tags}, imported)
    return found


@pytest.mark.ci
def test_a_crossed_wheel_is_linked_as_the_images_own_compiler_links_it(bench, mirror):
    mirror.release(replace(ERAS["2.4"], archiver="tar -cf"), tools=())
    flags = (*in_image("aarch64"), "--python=3.9")
    run = bench.build("mini", *flags, "--mode=emulated", "--wheelhouse=emulated")
    (emulated,) = run.wheels
    assert "QEMU runs the compiler" in run.errors
    assert emulated["wheel"].startswith("tensorflow_aarch64-2.4.4-cp39-cp39-")
    assert "manylinux_2_17_aarch64" in emulated["wheel"]
    assert build_info(bench, emulated)["machine"] == "aarch64"
    assert emulated["tests"][0]["facts"]["machine"] == "aarch64"

    mirror.release(ERAS["2.8"], pythons=("3.9",))  # The same sources, and a Bazel for x86_64.
    (crossed,) = bench.build("mini", *flags).wheels
    assert crossed["wheel"] == emulated["wheel"].replace("2.4.4", "2.8.4")
    assert crossed["build"]["actions"]["reused"] == 0
    assert needed(bench, crossed) == needed(bench, emulated)
    libraries, symbols = needed(bench, crossed)["tensorflow/libtensorflow_framework.so.2"]
    assert {"libstdc++.so.6", "libm.so.6"} <= libraries
    assert not [name for name, imported in symbols.items() if imported and "__cxx11" in name]


@pytest.mark.parametrize("name", ["1.14", "1.15", "2.2", "2.8", "2.14", "2.20"])
def test_every_era_crosses_to_a_board_and_is_tested_on_its_cpu(name, bench, mirror):
    mirror.release(ERAS[name], pythons=("3.9",))
    run = bench.build("mini", "--board=maaxboard", *in_image("aarch64"))
    (wheel,) = run.wheels

    assert run.result["mode"] == "cross"
    assert wheel["wheel"].startswith(f"tensorflow_aarch64-{ERAS[name].version}+cortex.a53-cp39-")
    assert "manylinux_2_17_aarch64" in wheel["wheel"]
    info = build_info(bench, wheel)
    assert (info["machine"], info["cpu"]) == ("aarch64", "aarch64")
    facts = wheel["tests"][0]["facts"]
    assert (facts["machine"], facts["cpu"].partition(",")[0]) == ("aarch64", "cortex-a53")


def compiled_by(bench, receipt):
    """The compilers that have signed libtensorflow_framework, and whether it has the new ABI."""
    with zipfile.ZipFile(bench.folder / receipt["path"]) as wheel:
        (name,) = (name for name in wheel.namelist() if "libtensorflow_framework" in name)
        content = wheel.read(name)
    comment = ELFFile(io.BytesIO(content)).get_section_by_name(".comment").data().decode()
    # The C++ library's own parts have both kinds of string, so this goes by a map of the tree's.
    is_new, is_old = (b"_Rb_treeI" + name in content for name in (b"NSt7__cxx11", b"Ss"))
    assert is_new != is_old
    return comment, is_new


@pytest.mark.parametrize(
    ("era", "arch", "mode", "compiler", "signature"),
    [
        ("1.14", "x86_64", "native", Compiler("gcc 7"), ") 7.5"),
        ("2.2", "aarch64", "cross", Compiler("gcc 10", cxx_abi="old"), "(Debian 10.2"),
        ("2.4", "aarch64", "emulated", Compiler("gcc 10"), "(Debian 10.2"),
        ("2.4", "aarch64", "emulated", Compiler("clang 18"), "clang version 18"),
        pytest.param("2.8", "x86_64", "native", Compiler("gcc 9"), ") 9.", marks=pytest.mark.ci),
    ],
)
def test_the_recipes_compiler_takes_the_images_place(
    era, arch, mode, compiler, signature, bench, mirror
):
    """`emulated` runs the compilers that an Arm machine would."""
    fields = {"compilers": (compiler,), "arches": (arch,), "pythons": ("3.9",), "tools": ()}
    mirror.release(replace(ERAS[era], archiver="tar -cf"), **fields)
    flags = (*in_image(arch), f"--mode={mode}", "--python=3.9", "--remote-cache=actions")
    run = bench.build("mini", *flags)
    (wheel,) = run.wheels

    assert (run.result["compiler"], run.result["cxx_abi"]) == (compiler.name, compiler.cxx_abi)
    assert f"manylinux_2_17_{arch}" in wheel["wheel"] and python_of(wheel) == "3.9"
    comment, is_new = compiled_by(bench, wheel)
    assert signature in comment and is_new == (compiler.cxx_abi == "new")
    if mode != "emulated":  # Each Bazel keeps the folder in its own way.
        for area in ("results", "work"):
            remove(bench.cache / area)
        again = bench.build("mini", *flags)
        assert again.wheels[0]["build"]["actions"]["reused"] >= KERNEL_ACTIONS


def test_a_build_crosses_to_power_in_an_image_that_is_read_before_the_plan(bench, mirror):
    """The recipe expects manylinux2014, and the image is Debian 12's."""
    era, fields = replace(ERAS["2.14"], requires="six"), {"build_requires": ("setuptools", "wheel")}
    mirror.release(era, pythons=(standin_power.PYTHON,), arches=("ppc64le",), **fields)
    planned = bench.build("mini", *in_image("ppc64le"), "--dry-run")
    assert (planned.result["compiler"], planned.result["cxx_abi"]) == ("gcc 12", "new")
    assert "has glibc 2.36, and GCC 12" in planned.errors

    run = bench.build("mini", *in_image("ppc64le"))
    (wheel,) = run.wheels
    assert run.result["mode"] == "cross" and not bench.logs("bootstrap")
    assert "manylinux_2_17" not in wheel["wheel"] and compiled_by(bench, wheel)[1]
    info = build_info(bench, wheel)
    assert (info["machine"], info["cpu"]) == ("ppc64le", "ppc")
    assert wheel["tests"][0]["facts"]["machine"] == "ppc64le"


def test_a_bazel_with_no_binary_is_bootstrapped_once(bench, mirror):
    """The dist archive is ours: its compile.sh uses what Bazel's does, and leaves a launcher."""
    mirror.release(ERAS["2.4"])
    # No run may find the last one's, which is kept by the archive's hash.
    mirror.serve_dist(ERAS["2.4"].bazel.version, f"{COMPILE_SH}# {time.time()}")
    without_binary = {"PYTHONPATH": bench.folder}
    (bench.folder / "sitecustomize.py").write_text(NO_BINARIES)
    for python in ("3.6", "3.10"):
        run = bench.build("mini", *in_image(), f"--python={python}", env=without_binary)
        assert python_of(run.wheels[0]) == python

    (log,) = bench.logs("bootstrap-Bazel")
    assert "javac 1.8" in log.read_text()


def test_on_the_host(bench, mirror):
    mirror.release(ERAS["2.8"], pythons=("3.8", "3.10"))
    wheels = bench.build("mini", "--engine=host").wheels

    assert_one_shared_compile(wheels, ("3.8", "3.10"))
    assert wheels[0]["build"]["image"] is None


def test_a_python_spoilt_by_sharing_is_compiled_in_a_workspace_of_its_own(bench, mirror):
    """Under a name that tfwheels does not know, the repository keeps the first Python's headers."""
    mirror.release(replace(ERAS["2.4"], edits={"local_config_python": "local_headers"}))
    run = bench.build("mini", *in_image(), "--python=3.8", "--python=3.9")

    assert "3.9 does not import" in run.errors
    assert "compiled for Python 3.8, but run on 3.9" in bench.logs("test-3.9")[0].read_text()
    assert [python_of(each) for each in run.wheels] == ["3.8", "3.9"]
    assert run.wheels[1]["build"]["actions"]["reused"] == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_no_container_outlives_a_stopped_build(stop, bench, mirror):
    stall = {"echo machine": "touch $(@D)/stalled; sleep 3600; echo machine"}
    mirror.release(replace(ERAS["2.4"], edits=stall))
    with bench.start("mini", *in_image(), "--python=3.9") as process:
        while not list(bench.cache.glob("work/*/tree/out/bazel-*/tensorflow/stalled")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.2)
        assert len(standin.user().containers(process)) == 1
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0

    # The workspace's lock is held until the container has gone, so the next run cannot meet it.
    (lock,) = (bench.cache / "locks").glob("work-mini-x86_64-upstream-native-*")
    standin.user().run("flock", lock, "true")
    assert standin.user().containers(process) == []


def test_git_reads_its_pins_from_the_commit(bench, mirror):
    head = replace(ERAS["2.20"], version="2.22.0")
    mirror.release(head, source=Git("HEAD", version="2.21.0"), pythons=("3.6",))
    commit = mirror.commit(head, "refs/heads/master")
    run = bench.build("mini", *in_image())

    assert_one_shared_compile(run.wheels, head.pythons)
    for receipt in run.wheels:
        assert re.match(r"tensorflow_x86_64-2\.22\.0\.dev\d{12}-cp3", receipt["wheel"])
        assert any(commit in each["name"] for each in receipt["build"]["inputs"])


def test_ref_builds_another_tag_with_its_own_bazel_and_runs_unit_tests(bench, mirror):
    mirror.release(ERAS["2.8"])
    mirror.commit(ERAS["2.4"], "refs/tags/v2.4.4")
    flags = ["--python=3.10", "--ref=v2.4.4", "--unit-tests=//tensorflow:build_info_test"]
    # Any test has Bazel download its coverage tools, unless something else stands in their place.
    flags += ["--bazel-flag=--coverage_report_generator=@bazel_tools//tools/test:collect_coverage"]
    (wheel,) = bench.build("mini", *in_image(), *flags).wheels

    assert wheel["wheel"].startswith("tensorflow_x86_64-2.4.4-cp310")
    assert wheel["build"]["bazel"] == "3.5.1"
    assert "1 test passes" in bench.logs("compile")[0].read_text()

    missing = bench.build("mini", *in_image(), "--ref=v2.4.5")
    assert missing.status != 0
    assert "no tag or branch called v2.4.5" in missing.errors


REFUSED = {
    "configure": ({"questions": "TF_NEED_TPU"}, {}, "configure.py failed"),
    "range": ({"accepts": ("3.7.2", "3.99.0")}, {}, "accepts Bazel 3.7.2 to 3.99.0, and not 3.5.1"),
    "pin": ({}, {"bazel": Bazel("3.1.0", substitutes={"x86_64": "3.5.1"})}, "says 3.5.1"),
    "config": ({}, {"flags": (Flags("--config=nonncl", why="a slip"),)}, "no --config=nonncl"),
    "python": ({}, {"pythons": ("3.12",), "build_requires": ("numpy==1.26.4",)}, "no Python 3.12"),
}


@pytest.mark.ci
@pytest.mark.parametrize(("change", "fields", "message"), REFUSED.values(), ids=REFUSED)
def test_a_mistake_is_refused_before_the_compile(change, fields, message, bench, mirror):
    mirror.release(replace(ERAS["2.4"], **change), **{"pythons": ("3.10",)} | fields)
    run = bench.build("mini", *in_image())

    assert run.status != 0
    assert message in run.errors
    assert bench.logs("fetch-and-analyse") == bench.logs("compile") == []
