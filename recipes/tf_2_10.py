"""TensorFlow 2.10."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.10.1"),
    based_on="2.10",  # A copy of this file then uses our checksums.
    pythons=("3.7", "3.8", "3.9", "3.10"),
    arches=("aarch64", "x86_64"),
    refused={"ppc64le": "XNNPACK, cpuinfo and LLVM's build files lack POWER"},
    proven={"aarch64": "rehearsed", "x86_64": "rehearsed"},
    bazel=Bazel("5.1.1"),
    compilers=(Compiler("gcc 9", arches=("x86_64",)), Compiler("gcc 10", cxx_abi="old")),
    flags=(
        Flags("--config=nonccl", why="NCCL serves GPUs only"),
        Flags(
            "--config=mkl_aarch64_threadpool",
            why="upstream's Arm wheel has oneDNN with the Compute Library",
            arches=("aarch64",),
        ),
        Flags(
            "--cxxopt=-DGEMM_KERNEL_H",
            why="leaves out Eigen's product for AVX-512, which clashes with the convolutions",
            arches=("x86_64",),
        ),
    ),
    patches=("tf-2.10-requirements.patch", "tf-2.6-zlib-address.patch"),
    build_requires=(
        "numpy==1.21.6",
        "keras-preprocessing",
        "opt-einsum",
        "packaging",
        "requests",
        "setuptools<60",
        "wheel<0.38",
    ),
)
