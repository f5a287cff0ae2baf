"""TensorFlow 2.14. Bazel fetches Python and its packages, as the tree locks them."""

from tfwheels import Bazel, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.14.1"),
    pythons=("3.9", "3.10", "3.11"),
    arches=("aarch64", "x86_64"),
    refused={"ppc64le": "its hermetic Python and its locked grpcio do not install there"},
    proven={"x86_64": "rehearsed"},
    bazel=Bazel("6.1.0"),
    flags=(
        Flags("--config=nonccl", why="NCCL serves GPUs only"),
        Flags(
            "--config=mkl_aarch64_threadpool",
            "--copt=-flax-vector-conversions",
            why="upstream's own Arm build: oneDNN with the Compute Library, and no OpenMP",
            arches=("aarch64",),
        ),
    ),
    patches=("tf-2.14-requirements.patch",),
)
