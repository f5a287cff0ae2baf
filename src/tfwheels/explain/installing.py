"""Failures of installing and importing a wheel."""

import re

from tfwheels.explain.kind import Kind

_SOURCE_CODE = re.compile(r"(?:^|\s)\d{1,5}\s\|\s|case\sSIGILL|[({]SIGILL,|\wSIGILL|SIGILL\w")


def _is_source_code(log: str) -> bool:
    """Compilers quote the line that they warn of, and TensorFlow has signal handlers."""
    return bool(_SOURCE_CODE.search(log.splitlines()[-1]))


def _not_found(*projects: str) -> tuple[str, ...]:
    """How pip and uv say that a project has no file for this machine, in either spelling."""
    spellings = dict.fromkeys(name.replace("-", mark) for name in projects for mark in "-_")
    return tuple(
        sentence.format(name)
        for name in spellings
        for sentence in (
            "No matching distribution found for {}",
            "Could not find a version that satisfies the requirement {}",
            "Because {}... no wheels with a matching",
        )
    )


KINDS = (
    Kind(
        "unsupported-wheel",
        (
            "is not a supported wheel on this platform",
            "dependency is incompatible with the current platform",
        ),
        cause="The tags in the wheel's file name do not fit this Python, architecture or glibc. "
        "The name may have been mistyped or given a suffix, the build may have used another "
        "Python, or pip may be too old for the tag.",
        remedy="Run `tfwheels probe` on that machine, then `tfwheels check --against` its output "
        "to see what differs. manylinux2014 needs pip 19.3, and manylinux_2_X pip 20.3.",
    ),
    Kind(
        "locked-system-pip",
        ("externally-managed-environment",),
        cause="The system's Python does not let pip install into it (PEP 668).",
        remedy="Make an environment with `python3 -m venv DIR`, and use its pip.",
    ),
    Kind(
        "no-h5py-wheel",
        (
            "error: libhdf5.so: cannot open shared object file",
            "Failed building wheel for h5py",
            "hdf5.h: No such file or directory",
        ),
        cause="The h5py that TensorFlow pins has no wheel for this machine, so pip tried to "
        "compile it, which needs HDF5.",
        remedy="Build that h5py once with `pip wheel` where HDF5's headers are (libhdf5-dev), run "
        "`tfwheels repair` on it, and serve it beside TensorFlow with `tfwheels index --out DIR`.",
    ),
    Kind(
        "no-grpcio-wheel",
        ("Building wheel for grpcio (...): still running", "Failed building wheel for grpcio"),
        cause="pip is compiling grpcio, which can take a board half an hour or more. That "
        "version has no wheel for this machine, or pip is too old to see it.",
        remedy="Upgrade pip to 19.3 or later. If it still compiles, build grpcio once with "
        "`pip wheel` and serve it beside TensorFlow with `tfwheels index --out DIR`.",
    ),
    Kind(
        "stub-wheel",
        _not_found("tensorflow-cpu-aws", "tensorflow-intel"),
        cause="On this platform the tensorflow wheel is a stub with no code. The package that it "
        "points to was not published for this version and Python.",
        remedy="Choose a version and Python for which that package exists, or install a wheel "
        "that holds the code. `tfwheels check` tells a stub from a real one.",
    ),
    Kind(
        "requirement-without-wheel",
        _not_found("tensorflow-io-gcs-filesystem", "libclang"),
        cause="From 2.7 TensorFlow requires tensorflow-io-gcs-filesystem and libclang, and the "
        "one named has no wheel for this machine. TensorFlow imports without either.",
        remedy="Install with `pip install --no-deps` and add the other requirements yourself, or "
        "build with that requirement taken out of setup.py or given a platform marker.",
    ),
    Kind(
        "no-tflite-runtime",
        _not_found("tflite-runtime"),
        cause="The index has no tflite-runtime for this Python and machine. PyPI's last release, "
        "2.14.0, stops at Python 3.11.",
        remedy="Build it with `tfwheels build lite-2.14 --python X.Y`, or move to its successor "
        "ai-edge-litert, which is imported as ai_edge_litert.",
    ),
    Kind(
        "no-numpy-for-python",
        _not_found("numpy>="),
        cause="The wheel asks for a NumPy that the index lacks for this Python. Upstream's "
        "tflite-runtime 2.14 asks for 1.23.2, which Python 3.6 and 3.7 cannot have.",
        remedy="Use a newer Python, or a wheel from `tfwheels build`, which asks for the NumPy "
        "that it was compiled against.",
    ),
    Kind(
        "illegal-instruction",
        ("Illegal instruction", "SIGILL"),
        cause="The code uses an instruction that this CPU lacks. Official x86_64 TensorFlow needs "
        "AVX, and a -march=native build needs all that its builder had.",
        remedy="`tfwheels probe` lists this CPU's features. Use a wheel compiled for the "
        "architecture's baseline, as `tfwheels build` does by default, or give the probe's file to "
        "--cpu. `tfwheels test` runs a computation, since the import alone may pass.",
        unless=_is_source_code,
    ),
    Kind(
        "system-too-old",
        tuple(f"version '{name}_...' not found" for name in ("GLIBC", "GLIBCXX", "CXXABI", "GCC")),
        cause="The binary was built on a newer system, and needs a newer glibc or libstdc++ than "
        "this one has. A plain linux tag, or a false manylinux one, does not stop pip.",
        remedy="`tfwheels check` names the versions that a wheel needs. Use one from `tfwheels "
        "build`, which needs glibc 2.17. For GLIBCXX or CXXABI alone, a newer libstdc++ on "
        "LD_LIBRARY_PATH also serves.",
    ),
    Kind(
        "page-alignment",
        (
            "ELF load command alignment not page-aligned",
            "ELF load command address/offset not page-aligned",
            "ELF load command address/offset not properly aligned",
        ),
        cause="A library is not laid out for this kernel's pages, which are 64 KiB on many "
        "aarch64 and POWER systems. patchelf before 0.12 does that, as does strip after patchelf.",
        remedy="`tfwheels check` names the libraries. Take a later release of that package, or "
        "rebuild it: link with -Wl,-z,max-page-size=65536, strip, and only then `tfwheels repair`.",
    ),
    Kind(
        "static-tls",
        ("cannot allocate memory in static TLS block",),
        cause="Libraries loaded earlier have used up glibc's small reserve of thread-local "
        "storage. Copies of libgomp are the usual ones; the machine is not short of memory.",
        remedy="Name that library in LD_PRELOAD, or import its package first. Build TensorFlow "
        "with the thread pool (--config=mkl_aarch64_threadpool) rather than OpenMP.",
    ),
    Kind(
        "numpy-too-old",
        (
            "module compiled against API version ... but this version of numpy is",
            "module was compiled against NumPy C-API version ... but the running NumPy",
        ),
        cause="The wheel was compiled against a newer NumPy than the one installed, and its "
        "metadata allows the older one.",
        remedy="Upgrade NumPy, or rebuild against the oldest NumPy that the wheel should accept.",
    ),
    Kind(
        "numpy-2",
        (
            "A module that was compiled using NumPy 1.x cannot be run in",
            "_ARRAY_API not found",
            "module compiled against ABI version 0x1000009 but this version of numpy is 0x2",
        ),
        cause="The wheel was compiled for NumPy 1 and does not say so, so pip installed NumPy 2.",
        remedy="Run `pip install 'numpy<2'`. `tfwheels build lite-2.14` makes a tflite-runtime "
        "that works with NumPy 2.",
    ),
    Kind(
        "protobuf-too-new",
        ("Descriptors cannot not be created directly", "Descriptors cannot be created directly"),
        cause="The wheel's generated code is too old for protobuf 4.21 and later, and its "
        "metadata sets no upper bound.",
        remedy="Run `pip install 'protobuf<3.21'`.",
    ),
    Kind(
        "wrong-python-headers",
        ("Python version mismatch: module was compiled for Python",),
        cause="The extension was compiled with the headers of another Python, which happens when "
        "a Bazel output base is reused after the Python has changed.",
        remedy="Rebuild for this Python in a fresh output base. `tfwheels test` imports a wheel "
        "on the Python that its name promises.",
    ),
    Kind(
        "shared-package-folder",
        ("AttributeError: module 'tensorflow' has no attribute",),
        cause="The tensorflow package may be empty or mixed: distributions such as tensorflow and "
        "tensorflow-cpu overwrite each other's files, and removing one breaks the other. If "
        "tensorflow.__version__ works, the code is for another version of TensorFlow instead.",
        remedy="Uninstall every distribution that provides it, delete the tensorflow folder left "
        "in site-packages, and install one. `tfwheels rename --name tensorflow` keeps pip from "
        "adding a second. TensorFlow 1's names are in tensorflow.compat.v1.",
    ),
)
