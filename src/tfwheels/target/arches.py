"""The architectures, as each of our tools spells them."""

from dataclasses import dataclass

from tfwheels.errors import Error, choices


@dataclass(frozen=True, kw_only=True)
class Arch:
    name: str  # As in wheel tags.
    aliases: tuple[str, ...]
    conda_subdir: str
    container_platform: str
    bazel_cpu: str  # The value of --cpu.
    bazel_constraint: str  # Under @platforms//cpu.
    qemu: str  # As in qemu-NAME.
    baseline_cpu: str  # QEMU's name for the oldest CPU that a portable wheel runs on.
    baseline_flags: tuple[str, ...] = ()  # Where a compiler's own default is not that CPU.
    link_flags: tuple[str, ...] = ()  # That some compilers for it leave out.
    gnu_triple: str
    debian_name: str
    page_size: int  # The largest that its kernels use.
    has_numpy: bool = True  # On PyPI. Where it has none, tests need Debian's.
    has_tools: bool = True  # On conda-forge. Where it has none, no build can run.
    has_manylinux: bool = True  # Without it, installers take only the plain linux tag.
    oldest_glibc: str = "2.17"  # That it has a manylinux tag for.

    @property
    def triple(self) -> str:
        return f"{self.gnu_triple.partition('-')[0]}-conda-linux-gnu"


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
            qemu="aarch64",
            baseline_cpu="cortex-a53",
            link_flags=("-Wl,--fix-cortex-a53-843419",),  # Or a Pi 3 may load a wrong address.
            gnu_triple="aarch64-linux-gnu",
            debian_name="arm64",
            page_size=65536,
        ),
        Arch(
            name="armv6l",
            aliases=("armv6",),
            conda_subdir="linux-armv6l",
            container_platform="linux/arm/v6",
            bazel_cpu="armv6",
            bazel_constraint="armv6",
            qemu="arm",
            baseline_cpu="cortex-a8,neon=off",  # Debian's Python needs ARMv7, but not its vectors.
            baseline_flags=("-march=armv6kz", "-mfpu=vfp", "-marm"),
            page_size=4096,
            gnu_triple="arm-linux-gnueabihf",
            debian_name="armhf",
            has_numpy=False,
            has_tools=False,
            has_manylinux=False,
        ),
        Arch(
            name="armv7l",
            aliases=("armhf", "armv7", "armv8l"),
            conda_subdir="linux-armv7l",
            container_platform="linux/arm/v7",
            bazel_cpu="armhf",
            bazel_constraint="armv7",
            qemu="arm",
            baseline_cpu="cortex-a8",
            baseline_flags=("-march=armv7-a", "-mfpu=neon"),
            page_size=65536,  # A 32-bit userland may sit on a 64-bit kernel.
            gnu_triple="arm-linux-gnueabihf",
            debian_name="armhf",
            has_numpy=False,
            has_tools=False,
        ),
        Arch(
            name="ppc64le",
            aliases=("ppc64el", "powerpc64le"),
            conda_subdir="linux-ppc64le",
            container_platform="linux/ppc64le",
            bazel_cpu="ppc",
            bazel_constraint="ppc",
            qemu="ppc64le",
            baseline_cpu="power8",
            baseline_flags=("-mcpu=power8",),
            page_size=65536,
            gnu_triple="powerpc64le-linux-gnu",
            debian_name="ppc64el",
            has_numpy=False,
        ),
        Arch(
            name="riscv64",
            aliases=(),
            conda_subdir="linux-riscv64",
            container_platform="linux/riscv64",
            bazel_cpu="riscv64",
            bazel_constraint="riscv64",
            qemu="riscv64",
            baseline_cpu="sifive-u54",
            baseline_flags=("-march=rv64gc", "-mabi=lp64d"),
            page_size=4096,
            gnu_triple="riscv64-linux-gnu",
            debian_name="riscv64",
            has_numpy=False,
            has_tools=False,
            oldest_glibc="2.31",
        ),
        Arch(
            name="x86_64",
            aliases=("amd64", "x86-64"),
            conda_subdir="linux-64",
            container_platform="linux/amd64",
            bazel_cpu="k8",
            bazel_constraint="x86_64",
            qemu="x86_64",
            baseline_cpu="Nehalem",  # TensorFlow Lite's own BUILD files ask for SSE4.2.
            gnu_triple="x86_64-linux-gnu",
            debian_name="amd64",
            page_size=4096,
        ),
    )
}


def find_arch(name: str) -> Arch:
    spellings = {each: arch for arch in ARCHES.values() for each in (arch.name, *arch.aliases)}
    if arch := spellings.get(name.lower()):
        return arch
    raise Error(f"tfwheels knows no architecture called {name}.", choices(name, ARCHES))
