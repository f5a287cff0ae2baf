"""TensorFlow 2.9."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.9.3"),
    based_on="2.9",  # A copy of this file then uses our checksums.
    pythons=("3.7", "3.8", "3.9", "3.10"),
    arches=("aarch64", "x86_64"),
    refused={"ppc64le": "XNNPACK and cpuinfo have no POWER sources"},
    proven={"aarch64": "rehearsed", "x86_64": "rehearsed"},
    bazel=Bazel("5.0.0"),
    compilers=(Compiler("gcc 9", arches=("x86_64",)), Compiler("gcc 10", cxx_abi="old")),
    flags=(Flags("--config=nonccl", why="NCCL serves GPUs only"),),
    patches=("tf-2.9-requirements.patch", "tf-2.6-zlib-address.patch"),
    build_requires=(
        "numpy==1.21.6",
        "keras-preprocessing",
        "packaging",
        "setuptools<60",
        "wheel<0.38",
    ),
)
