"""TensorFlow 1.15. NumPy stays below 1.19, whose headers it does not compile against."""

from tfwheels import Bazel, Dependency, Flags, Recipe, Release

recipe = Recipe(
    source=Release("1.15.5"),
    pythons=("3.6", "3.7"),
    arches=("aarch64", "ppc64le", "x86_64"),
    cross=("aarch64",),
    gcc="10.4",  # For a cross build. It is the image's own version.
    proven={"x86_64": "rehearsed"},
    bazel=Bazel("0.26.1"),  # The newest that its configure.py accepts.
    flags=(Flags("--config=nonccl", why="NCCL serves GPUs only"),),
    patches=("tf-1.15-requirements.patch",),
    build_requires=(
        "numpy==1.18.5",
        "keras-applications==1.0.8",
        "keras-preprocessing==1.1.2",
        "setuptools==59.6.0",
        "wheel==0.37.1",
    ),
    dependencies=(
        Dependency("gast==0.2.2"),
        Dependency(
            "numpy==1.18.5",
            needs=("openblas",),
            build_requires=("cython==0.29.37", "setuptools==59.6.0"),
            env={"OPENBLAS": "{prefix}/lib"},
        ),
        Dependency(
            "h5py==2.10.0",
            needs=("hdf5 1.10.5.* nompi*",),  # It does not compile against 1.12 or later.
            build_requires=("cython==0.29.37", "numpy==1.18.5", "pkgconfig", "six"),
            env={"HDF5_DIR": "{prefix}"},
        ),
        Dependency(
            'grpcio==1.32.0; platform_machine == "ppc64le"',
            build_requires=("setuptools==59.6.0",),
        ),
        Dependency('termcolor==1.1.0; python_version < "3.7"'),
        Dependency('wrapt==1.14.1; platform_machine == "ppc64le"'),
    ),
)
