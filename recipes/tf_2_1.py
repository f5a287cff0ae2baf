"""TensorFlow 2.1. NumPy stays below 1.19, whose headers it does not compile against."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.1.4"),
    based_on="2.1",  # A copy of this file then uses our checksums.
    pythons=("3.6", "3.7"),
    arches=("aarch64", "ppc64le", "x86_64"),
    proven={"x86_64": "rehearsed"},
    bazel=Bazel("0.29.1", substitutes={"ppc64le": "0.27.1"}),  # The pin fails on POWER9.
    compilers=(
        Compiler("gcc 7", cxx_abi="old", arches=("x86_64",)),
        Compiler("gcc 10", cxx_abi="old"),
    ),
    flags=(Flags("--config=nonccl", why="NCCL serves GPUs only"),),
    patches=("tf-2.1-requirements.patch", "tf-1.14-rules-docker.patch"),
    build_requires=(
        "numpy==1.18.5",
        "keras-applications",
        "keras-preprocessing==1.1.0",
        "setuptools<60",
        "wheel<0.38",
    ),
    dependencies=(
        "gast==0.2.2",
        "numpy==1.18.5",
        "h5py==2.10.0",
        "grpcio==1.32.0",
        "termcolor",
        "wrapt",
    ),
)
