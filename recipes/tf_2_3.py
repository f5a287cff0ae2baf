"""TensorFlow 2.3. NumPy stays below 1.19, whose headers it does not compile against."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.3.4"),
    based_on="2.3",  # A copy of this file then uses our checksums.
    pythons=("3.6", "3.7", "3.8"),
    arches=("aarch64", "ppc64le", "x86_64"),
    proven={"x86_64": "rehearsed"},
    bazel=Bazel("3.1.0", substitutes={"aarch64": "3.5.0"}),  # 3.1.0 has no binary for Arm.
    compilers=(
        Compiler("gcc 7", cxx_abi="old", arches=("x86_64",)),
        Compiler("gcc 10", cxx_abi="old"),
    ),
    flags=(
        Flags("--config=nonccl", why="NCCL serves GPUs only"),
        Flags(
            "--config=noaws",
            why="its AWS library has no Arm sources, and is untried on POWER",
            arches=("aarch64", "ppc64le"),
        ),
        Flags(
            "--copt=-Wno-stringop-truncation",
            "--host_copt=-Wno-stringop-truncation",
            why="GCC 10 warns of a strncpy in upb, which is compiled with -Werror",
            arches=("aarch64", "ppc64le"),
        ),
    ),
    patches=("tf-2.3-requirements.patch", "tf-1.14-rules-docker.patch"),
    build_requires=("numpy==1.18.5", "keras-preprocessing", "setuptools<60", "wheel<0.38"),
    dependencies=("numpy==1.18.5", "h5py==2.10.0", "grpcio==1.32.0", "termcolor", "wrapt"),
)
