"""TensorFlow 2.7."""

from tfwheels import Bazel, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.7.4"),
    pythons=("3.7", "3.8", "3.9"),
    arches=("aarch64", "x86_64"),
    refused={
        "ppc64le": "it requires libclang and tensorflow-io-gcs-filesystem, which PyPI lacks there"
    },
    proven={"aarch64": "rehearsed", "x86_64": "rehearsed"},
    bazel=Bazel("3.7.2"),
    flags=(Flags("--config=nonccl", why="NCCL serves GPUs only"),),
    patches=("tf-2.7-requirements.patch",),
    build_requires=(
        "numpy==1.19.5",
        "keras-preprocessing==1.1.2",
        "packaging",
        "setuptools==59.6.0",
        "wheel==0.37.1",
    ),
)
