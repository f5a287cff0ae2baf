"""No instruction that an ARMv6 wheel runs is beyond a Raspberry Pi Zero.

No ARMv6 Python or glibc can be had, so the objects of the wheel are linked with musl into a static
program, which runs the comparison's models on QEMU's ARM1176.
"""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from real_lite import PEER, Site, build, workspace

pytestmark = pytest.mark.proof

HERE = Path(__file__).parent
COMPARISON = HERE.parent / "comparison"
# As on the board. Its kernel says 7 for an ARMv6 with the newer registers.
CPUINFO = """\
processor	: 0
model name	: ARMv6-compatible processor rev 7 (v6l)
Features	: half thumb fastmult vfp edsp java tls
CPU implementer	: 0x41
CPU architecture: 7
CPU variant	: 0x0
CPU part	: 0xb76
CPU revision	: 7

Hardware	: BCM2835
"""
# What the objects take from glibc, and musl lacks. No model comes to call these.
GLIBC_ONLY = (
    *("fopen64", "fseeko64", "fstat64", "ftello64", "ftruncate64", "lseek64", "mmap64", "stat64"),
    *("strtoll_l", "strtoull_l"),
)


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    """The build folder, the files that the library is linked from, and a compiler."""
    wheel = build(tmp_path_factory.mktemp("wheels"), "lite-2.22", "--arch=armv6", "--c-library")
    assert wheel.endswith("-linux_armv6l.whl")
    folder = workspace("armv6l") / "build"
    rule = re.search(
        r"(?ms)^build libtensorflowlite_c.so:.*?^$", (folder / "build.ninja").read_text()
    )
    files = [*dict.fromkeys(re.findall(r"[^\s\"]+\.[ao](?=\s)", rule[0]))]
    (runtime,) = {Path(each).parent for each in files if "/runtime/" in each}
    zig = [runtime.with_name("cc") / "zig", "cc", "-target", "arm-linux-musleabihf", "-O2"]
    return folder, [each for each in files if not re.search("nonshared", each)], zig


def on_a_pi_zero(folder):
    for name, text in {"proc/cpuinfo": CPUINFO, "sys/devices/system/cpu/present": "0\n"}.items():
        (folder / "root" / name).parent.mkdir(parents=True)
        (folder / "root" / name).write_text(text)
    return ["qemu-arm-static", "-cpu", "arm1176", "-L", folder / "root"]


def test_the_same_objects_compute_on_an_arm1176(link, tmp_path):
    folder, files, zig = link
    (tmp_path / "glibc.c").write_text(
        "int open(const char*, int, ...);\n"
        "int open64(const char* path, int flags) { return open(path, flags); }\n"
        + "".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in GLIBC_ONLY)
    )
    sources = [HERE / "programs/run_cases.c", tmp_path / "glibc.c", "-I../sources/tensorflow"]
    program = tmp_path / "run_cases"
    command = [*zig, "-mcpu=arm1176jzf_s", *sources, *files, f"-o{program}"]
    subprocess.run(command, cwd=folder, check=True)
    peer = Site(tmp_path / "peer", PEER)
    peer.run(COMPARISON / "make_cases.py", "cases", "5")
    peer.run(COMPARISON / "run_cases.py", "cases", "theirs")
    qemu = on_a_pi_zero(tmp_path)
    print(said := peer.run(COMPARISON / "c_program.py", "cases", "theirs", *qemu, program))
    assert int(re.search(r"'computed': (\d+)", said)[1]) > 1000


def test_that_cpu_stops_at_an_instruction_of_armv7(link, tmp_path):
    (tmp_path / "later.c").write_text('int main(void) { asm(".inst 0xe6ff0f30"); }  // rbit\n')
    subprocess.run([*link[2], "-mcpu=arm1176jzf_s", "later.c", "-olater"], cwd=tmp_path, check=True)
    stopped = subprocess.run([*on_a_pi_zero(tmp_path), tmp_path / "later"], capture_output=True)
    assert stopped.returncode == -signal.SIGILL


def test_only_kernels_that_are_chosen_at_run_time_are_built_for_a_later_cpu(link):
    folder, files, _ = link
    modules = folder.glob("lite/tensorflow-lite/CMakeFiles/_pywrap*/**/*.o")
    listed = subprocess.check_output(["readelf", "-A", *files, *modules], cwd=folder, text=True)
    built_for = dict(
        re.findall(r"(?m)^File: (.*)\n(?:(?!File:).*\n)*?.*Tag_CPU_arch: (.*)", listed)
    )
    later = [name for name, arch in built_for.items() if not re.fullmatch("v6|v6KZ?", arch)]
    assert len(built_for) > 500 and later
    assert [name for name in later if not re.search(r"microkernels.*(neon|aarch32)", name)] == []
