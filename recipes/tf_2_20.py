"""TensorFlow 2.20."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.20.0"),
    based_on="2.20",  # A copy of this file then uses our checksums.
    pythons=("3.9", "3.10", "3.11", "3.12", "3.13"),
    arches=("aarch64", "x86_64"),
    refused={"ppc64le": "its hermetic Python does not fit POWER"},
    proven={"aarch64": "rehearsed", "x86_64": "rehearsed"},
    image="quay.io/pypa/manylinux_2_28_{arch}:2026.02.28-1",
    glibc="2.28",
    bazel=Bazel("7.4.1"),
    compilers=(Compiler("clang 18"),),
    flags=(
        Flags("--config=nonccl", why="NCCL serves GPUs only"),
        Flags(
            "--config=mkl_aarch64_threadpool",
            why="upstream's Arm wheel has oneDNN with the Compute Library",
            arches=("aarch64",),
        ),
        Flags("--repo_env=ML_WHEEL_TYPE=release", why="or the version gains .dev0+selfbuilt"),
        Flags("--repo_env=USE_PYWRAP_RULES=1", why="links the extensions as upstream's wheels do"),
        Flags(
            "--noincompatible_enable_cc_toolchain_resolution",
            "--repo_env=USE_HERMETIC_CC_TOOLCHAIN=0",
            why="our locked Clang, in place of one that Bazel downloads",
        ),
    ),
)
