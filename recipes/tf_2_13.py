"""TensorFlow 2.13."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.13.1"),
    based_on="2.13",  # A copy of this file then uses our checksums.
    pythons=("3.8", "3.9", "3.10", "3.11"),
    arches=("aarch64", "x86_64"),
    refused={"ppc64le": "XNNPACK, cpuinfo and LLVM's build files lack POWER"},
    proven={"aarch64": "rehearsed", "x86_64": "rehearsed"},
    bazel=Bazel("5.3.0"),
    compilers=(Compiler("clang 16", arches=("x86_64",)), Compiler("gcc 10")),
    flags=(
        Flags("--config=nonccl", why="NCCL serves GPUs only"),
        Flags(
            "--config=mkl_aarch64_threadpool",
            why="upstream's Arm wheel has oneDNN with the Compute Library",
            arches=("aarch64",),
        ),
    ),
    patches=("tf-2.13-requirements.patch",),
    build_requires=(
        'numpy==1.22.4; python_version < "3.11"',
        'numpy==1.23.5; python_version >= "3.11"',
        "opt-einsum",
        "packaging",
        "requests",
        "setuptools<60",
        "wheel<0.38",
    ),
)
