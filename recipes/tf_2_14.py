"""TensorFlow 2.14. Except on POWER, Bazel fetches Python and its packages, as the tree locks."""

from tfwheels import Bazel, Compiler, Flags, Recipe, Release

ON_POWER = '; platform_machine == "ppc64le"'

recipe = Recipe(
    source=Release("2.14.1"),
    based_on="2.14",  # A copy of this file then uses our checksums.
    pythons=("3.9", "3.10", "3.11"),
    arches=("aarch64", "ppc64le", "x86_64"),
    proven={"aarch64": "rehearsed", "x86_64": "rehearsed"},
    bazel=Bazel("6.1.0"),
    compilers=(
        Compiler("clang 16", arches=("aarch64", "x86_64")),
        Compiler("gcc 10", cxx_abi="old"),
    ),
    flags=(
        Flags("--config=nonccl", why="NCCL serves GPUs only"),
        Flags(
            "--config=mkl_aarch64_threadpool",
            why="upstream's Arm wheel has oneDNN with the Compute Library",
            arches=("aarch64",),
        ),
        Flags(
            "--define=tflite_with_xnnpack=false",
            "--repo_env=TF_INSTALLED_PYTHON=1",
            why="XNNPACK and the tree's own Python do not serve POWER",
            arches=("ppc64le",),
        ),
    ),
    patches=(
        "tf-2.14-requirements.patch",
        "tf-2.14-installed-python.patch",
        "tf-2.14-power.patch",
        "lite-2.14-power.patch",
    ),
    build_requires=tuple(
        name + ON_POWER
        for name in ("numpy==1.23.5", "packaging", "requests", "setuptools<68", "wheel<0.39")
    ),
    dependencies=tuple(
        name + ON_POWER
        for name in ("numpy==1.23.5", "h5py==3.12.1", "grpcio==1.51.3", "ml-dtypes", "wrapt")
    ),
)
