"""Where must the wheel run?"""

from dataclasses import dataclass

from packaging import tags

from tfwheels.errors import Error, choices


@dataclass(frozen=True)
class Arch:
    """One architecture, as each of our tools spells it."""

    name: str  # As in wheel tags.
    aliases: tuple[str, ...]
    conda_subdir: str
    container_platform: str
    bazel_cpu: str  # The value of --cpu.
    bazel_constraint: str  # Under @platforms//cpu.
    baseline_cpu: str  # QEMU's name for the oldest CPU that a portable wheel runs on.
    page_size: int  # The largest that its kernels use.

    @property
    def triple(self) -> str:
        return f"{self.name}-conda-linux-gnu"


ARCHES = {
    arch.name: arch
    for arch in (
        Arch(
            name="aarch64",
            aliases=("arm64",),
            conda_subdir="linux-aarch64",
            container_platform="linux/arm64",
            bazel_cpu="aarch64",
            bazel_constraint="aarch64",
            baseline_cpu="cortex-a53",
            page_size=65536,
        ),
        Arch(
            name="x86_64",
            aliases=("amd64", "x86-64"),
            conda_subdir="linux-64",
            container_platform="linux/amd64",
            bazel_cpu="k8",
            bazel_constraint="x86_64",
            baseline_cpu="Nehalem",  # TensorFlow Lite's own BUILD files ask for SSE4.2.
            page_size=4096,
        ),
    )
}


def find_arch(name: str) -> Arch:
    for arch in ARCHES.values():
        if name.lower() in (arch.name, *arch.aliases):
            return arch
    raise Error(f"tfwheels knows no architecture called {name}.", choices(name, ARCHES))


@dataclass(frozen=True)
class Target:
    arch: Arch
    glibc: str = "2.17"

    @property
    def platform(self) -> str:
        """The tag that the finished wheel must earn."""
        return f"manylinux_{self.glibc.replace('.', '_')}_{self.arch.name}"

    def accepts(self, python: str) -> set[tags.Tag]:
        """The tags of the wheels that this CPython installs on the target."""
        minors = range(5, int(self.glibc.removeprefix("2.")) + 1)
        policies = ["1", "2010", "2014", *(f"_2_{minor}" for minor in minors)]
        platforms = [f"manylinux{policy}_{self.arch.name}" for policy in policies]
        interpreter, abi = python_tags(python)
        version = tuple(map(int, python.split(".")))
        return {
            *tags.cpython_tags(version, [abi], platforms),
            *tags.compatible_tags(version, interpreter, platforms),
        }


def python_tags(python: str) -> tuple[str, str]:
    """The interpreter and ABI tags of a CPython: `3.7` gives `cp37` and `cp37m`."""
    interpreter = "cp" + python.replace(".", "")
    return interpreter, interpreter + ("m" if python in ("3.6", "3.7") else "")
