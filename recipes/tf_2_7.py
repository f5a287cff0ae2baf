"""TensorFlow 2.7."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.7.4"),
    based_on="2.7",  # A copy of this file then uses our checksums.
    pythons=("3.7", "3.8", "3.9"),
    arches=("aarch64", "x86_64"),
    refused={"ppc64le": "LLVM's build files lack POWER, so XLA would generate x86 code there"},
    proven={"aarch64": "rehearsed", "x86_64": "rehearsed"},
    bazel=Bazel("3.7.2"),
    compilers=(
        Compiler("gcc 7", cxx_abi="old", arches=("x86_64",)),
        Compiler("gcc 10", cxx_abi="old"),
    ),
    flags=(Flags("--config=nonccl", why="NCCL serves GPUs only"),),
    patches=(
        "tf-2.7-requirements.patch",
        "tf-1.14-rules-docker.patch",
        "tf-2.6-zlib-address.patch",
    ),
    build_requires=(
        "numpy==1.19.5",
        "keras-preprocessing",
        "packaging",
        "setuptools<60",
        "wheel<0.38",
    ),
    dependencies=("numpy==1.19.5", "grpcio==1.37.1", "wrapt"),
)
