"""TensorFlow 2.17."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.17.1"),
    based_on="2.17",  # A copy of this file then uses our checksums.
    pythons=("3.9", "3.10", "3.11", "3.12"),
    arches=("aarch64", "x86_64"),
    refused={"ppc64le": "its Python, cpuinfo and BoringSSL lack POWER"},
    proven={"aarch64": "rehearsed", "x86_64": "rehearsed"},
    image="quay.io/pypa/manylinux_2_28_{arch}:2024.10.07-1",
    glibc="2.28",
    gcc="12",
    bazel=Bazel("6.5.0"),
    compilers=(Compiler("clang 17"),),
    flags=(
        Flags("--config=nonccl", why="NCCL serves GPUs only"),
        Flags(
            "--config=mkl_aarch64_threadpool",
            why="upstream's Arm wheel has oneDNN with the Compute Library",
            arches=("aarch64",),
        ),
    ),
    patches=("tf-2.17-wheel-path.patch",),
)
