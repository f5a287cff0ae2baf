"""--arch, --board and --cpu, from the flags to the plan."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tfwheels.errors import Error
from tfwheels.machine import Machine, has_swap
from tfwheels.plan.build import plan
from tfwheels.plan.inputs import Inputs
from tfwheels.recipe import catalog
from tfwheels.run import choose
from tfwheels.run.locks import merged
from tfwheels.steps.base import only
from tfwheels.steps.bazel.compile import Compile
from tfwheels.steps.bazel.tool import Bootstrap
from tfwheels.steps.package import Package, Rename
from tfwheels.steps.sdist import BuildSdist
from tfwheels.steps.smoke_test import SmokeTest
from tfwheels.target import ARCHES, cpus, selection
from tfwheels.target.boards import boards

PC = Machine("x86_64", "a PC", 4, 16 * 2**30, "Linux")
PROBED = json.loads((Path(__file__).parents[1] / "stored/machine-1.json").read_text())


def chosen(recipe="lite-2.14", machine=PC, sources="upstream", **options):
    entry = catalog.find(recipe)
    return choose.choose(entry, entry.recipe, choose.Options(sources=sources, **options), machine)


def steps(recipe, **options):
    request = chosen(recipe, **options).request
    return plan(request, Inputs(merged(*request.entry.locks))).steps


def probe(folder, arch, features):
    path = folder / "machine.json"
    cpu = PROBED["cpu"] | {"features": features.split()}
    path.write_text(json.dumps(PROBED | {"arch": arch, "cpu": cpu}))
    return str(path)


@pytest.mark.parametrize(
    ("options", "arch", "version"),
    [
        ({"arch": "arm64"}, "aarch64", "2.14.1"),
        ({"arch": "AMD64"}, "x86_64", "2.14.1"),
        ({"arch": "ppc64el"}, "ppc64le", "2.14.1"),
        ({"arch": "armhf"}, "armv7l", "2.14.1"),
        ({"cpu": "x86_64_v3"}, "x86_64", "2.14.1+x86.64.v3"),
        ({"cpu": "znver2"}, "x86_64", "2.14.1+zen2"),
        ({"cpu": "POWER9"}, "ppc64le", "2.14.1+power9"),
        ({"cpu": "cortex-a72"}, "aarch64", "2.14.1+cortex.a72"),
        ({"cpu": "cortex-a72", "arch": "armv7l"}, "armv7l", "2.14.1+cortex.a72"),
        ({"board": "MaaXBoard Mini"}, "aarch64", "2.14.1+cortex.a53"),
        ({"board": "raspberry-pi-5-32bit"}, "armv7l", "2.14.1+cortex.a76"),
        ({"board": "Raspberry Pi Zero 2 W"}, "aarch64", "2.14.1+cortex.a53"),
        ({"board": "graviton-4"}, "aarch64", "2.14.1+neoverse.v2"),
        ({"cpu": "Cortex-A78AE"}, "aarch64", "2.14.1+cortex.a78"),
        ({"cpu": "POWER10"}, "ppc64le", "2.14.1+power10"),
        ({"board": "altra", "cpu": "armv8.2-a"}, "aarch64", "2.14.1+armv8.2.a"),
    ],
)
def test_flags_settle_the_architecture_and_the_local_version(options, arch, version):
    (package,) = only(Package, steps("lite-2.14", pythons=["3.11"], **options))
    assert (package.tag, package.version) == (f"cp311-cp311-linux_{arch}", version)


@pytest.mark.parametrize(
    ("recipe", "options", "said"),
    [
        ("lite-2.14", {"arch": "ppc64"}, "Did you mean ppc64le?"),
        ("lite-2.14", {"board": "maxboard"}, "Did you mean maaxboard?"),
        ("lite-2.14", {"board": "rpi4"}, "Did you mean raspberry-pi-4?"),
        ("lite-2.14", {"board": ""}, "knows no board"),
        ("lite-2.14", {"cpu": "haswel"}, "Did you mean haswell?"),
        ("lite-2.14", {"cpu": "absent.json"}, "No such file"),
        ("lite-2.14", {"cpu": "power9", "arch": "aarch64"}, "does not fit --arch aarch64"),
        ("lite-2.14", {"cpu": "native", "arch": "aarch64"}, "does not fit --arch aarch64"),
        ("lite-2.14", {"cpu": "haswell", "board": "rk3399"}, "does not fit --board rk3399"),
        ("lite-2.14", {"board": "rk3399", "arch": "armhf"}, "does not fit --arch armhf"),
        ("lite-2.14", {"cpu": "core2"}, "needs sse4_2"),
        ("2.8", {"arch": "ppc64le"}, "no POWER sources"),
        ("2.14", {"board": "raspberry-pi-3-32bit"}, "no manylinux2014 image"),
        ("2.7", {"arch": "ppc64le"}, "x86 code there. Choose from aarch64, x86_64, or build 2.6"),
        ("2.1", {"board": "maaxboard", "engine": "host"}, "--mode cross needs a container"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(recipe, options, said):
    with pytest.raises(Error) as refusal:
        chosen(recipe, **options)
    assert said in f"{refusal.value.message} {refusal.value.remedy}"


def test_every_board_names_a_cpu_of_its_architecture():
    for name, board in boards().items():
        target = chosen("lite-2.22", sources="debian", board=name).request.target
        assert (target.arch.name, target.cpu.name) == (board.arch, board.cpu)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_board_of_ones_own(encoding, tmp_path, monkeypatch):
    path = tmp_path / "boards.toml"
    path.write_text('["Café Pi"]\r\n', encoding=encoding)
    with pytest.raises(Error, match=r"\[Café Pi\].*`arch`"):
        chosen(board=str(path))

    path.write_text('[mine]\r\narch = "arm64"\r\ncpu = "cortex-a55"\r\n', encoding=encoding)
    monkeypatch.setenv("TFWHEELS_RECIPES", str(tmp_path))
    for board in ("mine", str(path)):
        assert chosen(board=board).request.version == "2.14.1+cortex.a55"


V2 = "cx16 lahf_lm mmx pni popcnt sse sse2 sse4_1 sse4_2 ssse3"


@pytest.mark.parametrize(
    ("arch", "features", "cpu"),
    [
        ("x86_64", V2, "x86-64-v2"),
        ("x86_64", f"{V2} aes pclmulqdq avx", "sandybridge"),
        ("x86_64", f"{V2} abm avx avx2 bmi1 bmi2 f16c fma movbe xsave", "x86-64-v3"),
        ("aarch64", "fp asimd", "armv8-a"),
        ("aarch64", "fp asimd crc32 atomics fphp asimdhp asimdrdm asimddp sve", "armv8.2-a"),
        ("aarch64", "fp asimd crc32 atomics fphp asimdhp", "carmel"),
        ("ppc64le", "altivec vsx arch_2_07 arch_3_00 arch_3_1 mma", "power10"),
        ("armv7l", "vfp neon vfpv3 vfpv4 idiva", "cortex-a7"),
        ("ppc64le", "altivec vsx arch_2_07 arch_3_00", "power9"),
    ],
)
def test_a_probe_file_gives_the_most_that_the_machine_runs(arch, features, cpu, tmp_path):
    target = chosen(cpu=probe(tmp_path, arch, features)).request.target
    assert (target.arch.name, target.cpu.name) == (arch, cpu)


def test_a_board_with_no_neon_is_refused(tmp_path):
    with pytest.raises(Error, match="lacks what every armv7l wheel"):
        chosen(cpu=probe(tmp_path, "armv7l", "vfp vfpv3"))


def test_native_becomes_explicit_flags_that_host_tools_do_not_get():
    here = Machine.here()
    choices = chosen("2.6", here, cpu="native", pythons=["3.9"])
    planned = plan(choices.request, Inputs(merged(*choices.request.entry.locks))).steps
    (compiled,), (named,) = only(Compile, planned), only(Rename, planned)
    cpu = choices.request.target.cpu

    assert cpu.runs_on(selection.own_features(here.arch))
    explicit = choices.request.cpu_flags  # As this release's GCC spells them.
    assert explicit and {f"--copt={flag}" for flag in explicit} <= set(compiled.build.flags)
    assert not [flag for flag in compiled.build.flags if "native" in flag or "host_copt" in flag]
    assert "--distinct_host_configuration" in compiled.build.flags
    assert named.version == f"2.6.5+{cpu.variant}"


@pytest.mark.parametrize("arch", ARCHES.values(), ids=ARCHES)
def test_qemu_has_every_model_that_we_name(arch):
    program = shutil.which(f"qemu-{arch.qemu}-static") or pytest.skip("QEMU is not installed")
    listing = subprocess.run([program, "-cpu", "help"], capture_output=True, text=True).stdout
    models = [cpu.qemu for cpu in cpus.cpus(arch.name) if selection.emulates(cpu)]
    assert {each.partition(",")[0] for each in (arch.baseline_cpu, *models)} <= set(listing.split())


@pytest.mark.parametrize(("features", "trials"), [("", 0), ("all", 1)])
def test_a_cpu_that_qemu_lacks_is_tested_here_or_not_at_all(features, trials, monkeypatch):
    (v4,) = cpus.named("x86-64-v4", ["x86_64"])
    monkeypatch.setattr(selection, "own_features", lambda _: features and v4.features)
    found = only(SmokeTest, steps("lite-2.14", cpu="x86-64-v4", pythons=["3.11"]))
    assert [each.runtime.emulated_cpu for each in found] == [None] * trials


@pytest.mark.parametrize("recipe", ["1.14", "2.1"])
def test_old_releases_cross_compile_for_a_board(recipe):
    planned = steps(recipe, board="maaxboard", pythons=["3.7"])
    (compiled,), final = only(Compile, planned), only(SmokeTest, planned)[-1]

    assert compiled.build.configure.shell.environment.image.startswith(
        "quay.io/pypa/manylinux2014_aar"
    )
    assert compiled.build.configure.shell.cross.gcc == "10"
    assert "--copt=-mtune=cortex-a53" in compiled.build.flags
    assert not only(Bootstrap, planned)
    assert (final.runtime.container.arch.name, final.runtime.emulated_cpu) == (
        "aarch64",
        "cortex-a53",
    )
    built = {step.title: step.shell.environment.arch.name for step in only(BuildSdist, planned)}
    assert built["build numpy for 3.7"] == built["build h5py for 3.7"] == "aarch64"


def test_2_2_for_power_builds_bazel_numpy_h5py_and_grpcio():
    planned = steps("2.2", arch="ppc64le", mode="emulated", pythons=["3.7"])
    built = {step.title.split()[1]: step for step in only(BuildSdist, planned)}
    (compiled,) = only(Compile, planned)

    assert list(built) == ["numpy", "h5py", "grpcio", "wrapt"]
    assert built["numpy"].libraries.title == "install openblas"
    assert isinstance(compiled.build.configure.bazel.program, Bootstrap)
    assert "--copt=-mcpu=power8" in compiled.build.flags


@pytest.mark.parametrize(
    ("gib", "swap", "warned"), [(4, False, True), (4, True, False), (5, False, False)]
)
def test_a_small_machine_with_no_swap_is_warned(gib, swap, warned, monkeypatch):
    monkeypatch.setattr(choose, "has_swap", lambda: swap)
    reasons = chosen(machine=replace(PC, memory=gib * 2**30)).reasons
    assert any("no swap" in reason for reason in reasons) == warned


def test_swap_counts_only_if_the_cgroup_may_use_it(tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/\n")
    (tmp_path / "proc/meminfo").write_text("SwapTotal:       0 kB\n")
    assert not has_swap(tmp_path)
    (tmp_path / "proc/meminfo").write_text("SwapTotal:       1048572 kB\n")
    assert has_swap(tmp_path)
    (tmp_path / "sys/fs/cgroup").mkdir(parents=True)
    (tmp_path / "sys/fs/cgroup/memory.swap.max").write_text("0\n")
    assert not has_swap(tmp_path)


@pytest.mark.parametrize(
    ("option", "name"),
    [
        *(("board", name) for name in ("raspberry-pi-pico", "raspberry-pi-2", "orange-pi-5")),
        *(("board", name) for name in ("jetson-tx2", "graviton5", "rk3568", "maaxboard-rt")),
        *(("cpu", name) for name in ("cortex-a73", "cortex-m55", "neoverse-n2", "power7", "zen4")),
        *(("cpu", name) for name in ("kabylake", "armv8.1-a", "armv7-m")),
    ],
)
def test_an_unknown_name_never_suggests_other_hardware(option, name):
    with pytest.raises(Error, match="knows no") as refusal:
        chosen(**{option: name})
    assert refusal.value.remedy.startswith("Choose from")


@pytest.mark.parametrize("cpu", cpus.cpus("aarch64") + cpus.cpus("ppc64le"), ids=lambda c: c.name)
def test_the_oldest_compiler_takes_the_flags_and_qemu_runs_the_result(cpu, tmp_path):
    """Debian 11's cross compilers are the GCC 10.2 of manylinux2014."""
    name = f"{cpu.arch.replace('ppc', 'powerpc')}-linux-gnu-gcc-10"
    gcc = shutil.which(name) or pytest.skip(f"{name} is not installed")
    call = {"aarch64": "mov x0, 0; mov x8, 93; svc 0", "ppc64le": "li 3, 0; li 0, 1; sc"}[cpu.arch]
    loop = "for (int i = 0; i < 999; i++) sum += a[i] * b[i];"
    body = f'{loop} asm("{call}" ::: "memory");'
    source = f"signed char a[999], b[999]; int sum; void _start() {{ {body} }}"
    command = [gcc, *cpu.flags, "-O3", "-Werror", "-nostdlib", "-static", "-xc", "-", "-o", "out"]
    subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)
    if selection.emulates(cpu):
        qemu = [f"qemu-{cpu.arch}-static", "-cpu", cpu.qemu, tmp_path / "out"]
        assert subprocess.run(qemu).returncode == 0
