"""Where must the wheel run?"""

from dataclasses import dataclass

from tfwheels.errors import Error, choices


@dataclass(frozen=True)
class Arch:
    """One architecture, as each of our tools spells it."""

    name: str  # As in wheel tags.
    aliases: tuple[str, ...]
    conda_subdir: str
    bazel_cpu: str  # The value of --cpu.
    bazel_constraint: str  # Under @platforms//cpu.
    baseline_cpu: str  # QEMU's name for the oldest CPU that a portable wheel runs on.
    copts: tuple[str, ...]  # Keep the compiler to that CPU.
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
            bazel_cpu="aarch64",
            bazel_constraint="aarch64",
            baseline_cpu="cortex-a53",
            copts=(),
            page_size=65536,
        ),
        Arch(
            name="x86_64",
            aliases=("amd64", "x86-64"),
            conda_subdir="linux-64",
            bazel_cpu="k8",
            bazel_constraint="x86_64",
            baseline_cpu="Nehalem",
            copts=(),
            page_size=4096,
        ),
    )
}
