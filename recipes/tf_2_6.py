"""TensorFlow 2.6."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.6.5"),
    based_on="2.6",  # A copy of this file then uses our checksums.
    pythons=("3.6", "3.7", "3.8", "3.9"),
    arches=("aarch64", "ppc64le", "x86_64"),
    proven={"x86_64": "rehearsed"},
    bazel=Bazel("3.7.2"),
    compilers=(
        Compiler("gcc 7", cxx_abi="old", arches=("x86_64",)),
        Compiler("gcc 10", cxx_abi="old"),
    ),
    flags=(Flags("--config=nonccl", why="NCCL serves GPUs only"),),
    patches=(
        "tf-2.6-requirements.patch",
        "tf-1.14-rules-docker.patch",
        "tf-2.6-zlib-address.patch",
    ),
    build_requires=("numpy==1.19.5", "keras-preprocessing", "setuptools<60", "wheel<0.38"),
    dependencies=("numpy==1.19.5", "h5py==3.1.0", "grpcio==1.37.1", "termcolor", "wrapt"),
)
