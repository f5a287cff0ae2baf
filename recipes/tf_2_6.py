"""TensorFlow 2.6."""

from tfwheels import Bazel, Dependency, Flags, Recipe, Release

recipe = Recipe(
    source=Release("2.6.5"),
    pythons=("3.6", "3.7", "3.8", "3.9"),
    arches=("aarch64", "ppc64le", "x86_64"),
    proven={"x86_64": "rehearsed"},
    bazel=Bazel("3.7.2"),
    flags=(Flags("--config=nonccl", why="NCCL serves GPUs only"),),
    patches=("tf-2.6-requirements.patch",),
    build_requires=(
        "numpy==1.19.5",
        "keras-preprocessing==1.1.2",
        "setuptools==59.6.0",
        "wheel==0.37.1",
    ),
    dependencies=(
        Dependency(
            'numpy==1.19.5; platform_machine == "ppc64le"',
            needs=("openblas",),
            build_requires=("cython==0.29.37", "setuptools==59.6.0"),
            env={"OPENBLAS": "{prefix}/lib"},
        ),
        Dependency(
            "h5py==3.1.0",
            needs=("hdf5 1.14.6.* nompi*", "libcurl<8.19"),  # Later ones need a new libstdc++.
            build_requires=("cython==0.29.37", "numpy==1.19.5"),
            env={"HDF5_DIR": "{prefix}", "H5PY_SETUP_REQUIRES": "0"},
            patches=(
                "h5py-3.1-driver-version.patch",
                "h5py-3.1-error-codes.patch",
                "h5py-3.1-numpy-cap.patch",
            ),
        ),
        Dependency(
            'grpcio==1.37.1; platform_machine == "ppc64le"',
            build_requires=("setuptools==59.6.0",),
        ),
        Dependency('termcolor==1.1.0; python_version < "3.7"'),
        Dependency('wrapt==1.14.1; platform_machine == "ppc64le"'),
    ),
)
