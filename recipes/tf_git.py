"""TensorFlow's newest commit, or the one that --ref names.

The version, Pythons and Bazel below serve a dry run. A build reads them from the tree.
"""

from tfwheels import Bazel, Compiler, Flags, Git, Recipe

recipe = Recipe(
    source=Git("HEAD", version="2.23.0.dev0"),
    based_on="git",  # A copy of this file then uses our checksums.
    pythons=("3.10", "3.11", "3.12", "3.13", "3.14"),
    arches=("aarch64", "x86_64"),
    refused={"ppc64le": "its hermetic Python does not fit POWER"},
    image="quay.io/pypa/manylinux_2_28_{arch}:2026.11.13-1",
    glibc="2.28",
    bazel=Bazel("7.7.0"),
    compilers=(Compiler("clang 18"),),
    flags=(
        Flags("--config=nonccl", why="NCCL serves GPUs only"),
        Flags(
            "--config=mkl_aarch64_threadpool",
            why="upstream's Arm wheel has oneDNN with the Compute Library",
            arches=("aarch64",),
        ),
        Flags(
            "--noincompatible_enable_cc_toolchain_resolution",
            "--repo_env=USE_HERMETIC_CC_TOOLCHAIN=0",
            why="our locked Clang, in place of one that Bazel downloads",
        ),
        Flags("--noenable_bzlmod", "--enable_workspace", why="offline builds rely on WORKSPACE"),
    ),
)
