"""Builds a slice of the real TensorFlow 2.14.1 for x86_64, crosses it to aarch64, and compares.

tests/fixtures/real_slice.py says what the slice is. Each build is cold. Its CPU time is the
kernel's account of all its processes, less the steps that download, unpack and install its inputs.
Its Python modules then take the place of upstream's in the released wheel, which trains a model.
"""

import argparse
import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PR_SET_CHILD_SUBREAPER = 36
INPUTS = ("fetch ", "unpack ", "install ", "patch ", "prepare ")
SAMPLES = ("any", "arena", "message_lite", "stubs/strutil")  # Of protobuf's sources.


def set_up():
    """Install the system's packages, and go on in the checkout's own environment."""
    if not all(map(shutil.which, ("podman", "runc", "newuidmap", "qemu-aarch64-static"))):
        packages = (CHECKOUT / "tests/proofs/apt-packages.txt").read_text().split()
        apt = ["sudo"] * bool(os.getuid()) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        subprocess.run([*apt, "update", "-qq"], stdout=sys.stderr)
        install = ["install", "-y", "-qq", "--no-install-recommends", *packages]
        subprocess.run([*apt, *install], stdout=sys.stderr, check=True)
    if Path(sys.prefix).resolve().parent != CHECKOUT:
        os.execv(CHECKOUT / "bootstrap", ["bootstrap", "--dev", "python", *sys.argv])
    sys.path[:1] = [str(CHECKOUT / "tests"), str(CHECKOUT / "tests/fixtures")]


def build(bench, arch, flags):
    """The receipts, and the CPU seconds. A container is an orphan, and so becomes our child."""
    import real_slice
    from standin import in_image

    arguments = ("slice", *in_image(arch), f"--unit-tests={real_slice.UNIT_TEST}", *flags)
    before = sum(os.times()[2:4])
    with bench.start(*arguments, stderr=None) as process:
        printed = process.stdout.read()
    time.sleep(2)  # For the last container's monitor.
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    if process.returncode:
        sys.exit(f"The build for {arch} failed, after {sum(os.times()[2:4]) - before:.0f} CPU s.")
    wheels = json.loads(printed)["wheels"]
    inputs = spent(wheels, lambda name: name.startswith(INPUTS) and "analyse" not in name)
    return wheels, round(sum(os.times()[2:4]) - before - inputs, 1)


def spent(wheels, wanted):
    steps = {s["name"]: s["cpu_seconds"] for wheel in wheels for s in wheel["build"]["steps"]}
    return sum(seconds for name, seconds in steps.items() if wanted(name))


def emulated_over_cross(bench):
    """Compile a few files in the aarch64 image: with its own compiler, and with the cross tools."""
    from standin import image, user

    from tfwheels.steps import cross_compiler

    tools = max(bench.cache.glob("tools/crosscompiler-*/out/bin"), key=lambda p: p.stat().st_mtime)
    debian = Path(re.search(r"exec (\S+)/usr/bin/", (tools / "as").read_text())[1])
    volumes = {bench.cache: bench.cache, **cross_compiler.mounts(debian)}
    sources = next(bench.cache.glob("slice/*/com_google_protobuf/src"))
    files = " ".join(f"{sources}/google/protobuf/{name}.cc" for name in SAMPLES)
    seconds = []
    for compiler in ("g++", tools / "g++"):
        script = f"cd /tmp; TIMEFORMAT='%U %S'; time {compiler} -O2 -c -I{sources} {files}"
        mounts = [f"--volume={source}:{inside}" for inside, source in volumes.items()]
        said = user().run("podman", "run", "--rm", *mounts, image("aarch64"), "bash", "-ec", script)
        seconds.append(sum(map(float, said.stderr.split()[-2:])))
    return seconds


def swapped(bench, arch):
    """The modules with which the released wheel has trained. POWER has no such wheel."""
    from trials.swap import swap

    (tree,) = bench.cache.glob(f"work/slice-{arch}-*/tree/out")
    with tempfile.TemporaryDirectory() as folder:
        modules = swap(arch, tree, Path(folder))
    print(f"  the released wheel trains a Keras model with {len(modules)} of these modules in it")
    return modules


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="where the wheels go")
    parser.add_argument("--arch", choices=("x86_64", "aarch64", "ppc64le"), help="this one alone")
    parser.add_argument("flags", nargs="*", help="for `tfwheels build`, after --")
    options = parser.parse_args()
    set_up()

    import real_slice
    import standin
    from miniature_full import Mirror

    arches = [options.arch] if options.arch else ["aarch64", "x86_64"]
    for arch in arches:
        standin.image(arch)
    standin.WORKER = "slice"
    standin.installed_tfwheels()
    bench = standin.Bench.cleared()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    cost, modules = {}, []
    options.out.mkdir(parents=True, exist_ok=True)
    for arch in arches:
        real_slice.serve(Mirror(bench.folder / "mirror"), standin.user().give(bench.cache), arch)
        wheels, cost[arch] = build(bench, arch, options.flags)
        for path in (bench.folder / "wheelhouse").glob(f"*{arch}*"):
            shutil.copy(path, options.out)
        first = wheels[0]["build"]
        print(f"{arch}, on {first['machine']['cpu']}: {cost[arch]:.0f} CPU s")
        for wheel in wheels:
            own, actions = wheel["build"], wheel["build"]["actions"]
            seconds = spent([wheel], f"compile {own['python']}".__eq__)
            print(
                f"  {wheel['wheel']} {wheel['status']}: {actions['run']} actions, {seconds:.0f} s"
            )
        if arch != "ppc64le":
            modules = swapped(bench, arch)
    if len(cost) == 2:
        print(f"cross over native: {cost['aarch64'] / cost['x86_64']:.2f}")
    if "aarch64" in cost:
        emulated, crossed = emulated_over_cross(bench)
        print(f"emulated over cross: {emulated / crossed:.1f} ({emulated:.0f} s, {crossed:.1f} s)")
    native, crossed = cost.get("x86_64"), cost.get("aarch64")
    actions = first["actions"]["run"]
    figures = {"actions": actions, "native_cpu_s": native, "cross_cpu_s": crossed}
    print(json.dumps(figures | {"swapped": modules}))


if __name__ == "__main__":
    main()
