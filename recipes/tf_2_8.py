"""TensorFlow 2.8. NumPy 1.21 has wheels for every Python here, and the C API of 1.20."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.8.4"),
    based_on="2.8",  # A copy of this file then uses our checksums.
    pythons=("3.7", "3.8", "3.9", "3.10"),
    arches=("aarch64", "x86_64"),
    refused={"ppc64le": "XNNPACK and cpuinfo have no POWER sources"},
    proven={"aarch64": "rehearsed", "x86_64": "rehearsed"},
    bazel=Bazel("4.2.1"),
    compilers=(
        Compiler("gcc 7", cxx_abi="old", arches=("x86_64",)),
        Compiler("gcc 10", cxx_abi="old"),
    ),
    flags=(Flags("--config=nonccl", why="NCCL serves GPUs only"),),
    patches=(
        "tf-2.8-requirements.patch",
        "tf-1.14-rules-docker.patch",
        "tf-2.6-zlib-address.patch",
    ),
    build_requires=(
        "numpy==1.21.6",
        "keras-preprocessing",
        "packaging",
        "setuptools<60",
        "wheel<0.38",
    ),
)
