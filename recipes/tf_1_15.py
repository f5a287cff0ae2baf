"""TensorFlow 1.15. NumPy stays below 1.19, whose headers it does not compile against."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("1.15.5"),
    based_on="1.15",  # A copy of this file then uses our checksums.
    pythons=("3.6", "3.7"),
    arches=("aarch64", "ppc64le", "x86_64"),
    proven={"x86_64": "rehearsed"},
    bazel=Bazel("0.26.1"),  # The newest that its configure.py accepts.
    compilers=(
        Compiler("gcc 7", cxx_abi="old", arches=("x86_64",)),
        Compiler("gcc 10", cxx_abi="old"),
    ),
    flags=(Flags("--config=nonccl", why="NCCL serves GPUs only"),),
    patches=("tf-1.15-requirements.patch", "tf-1.14-rules-docker.patch"),
    build_requires=(
        "numpy==1.18.5",
        "keras-applications",
        "keras-preprocessing",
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
