"""How to know TensorFlow, under whatever name it is distributed."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.wheel.archive import Wheel, installed_path

# These hold TensorFlow's registries, so a process must have only one copy of each.
# auditwheel puts a dash and a hash before the first dot of what it grafts.
LIBRARY_PATTERNS = (
    "libtensorflow[-.]*",
    "libtensorflow_cc[-.]*",
    "libtensorflow_framework[-.]*",
    "_pywrap_tensorflow_internal[-.]*",
    "lib_pywrap_tensorflow_*",
)


_PACKAGES = {  # What users import, by the names of the distributions that give it.
    "ai_edge_litert": r"ai-edge-litert(-nightly)?",
    "tflite_runtime": r"tflite-runtime(-nightly)?",
    "tensorflow": r"(tensorflow|tf-nightly)(-(cpu|gpu|aarch64|x86-64|ppc64le|cpu-aws))?",
}


def expected_package(distribution: str) -> str | None:
    return next((it for it, names in _PACKAGES.items() if re.fullmatch(names, distribution)), None)


def packages(wheel: Wheel) -> list[str]:
    """Those of TensorFlow's and Lite's that the wheel has."""
    return [package for package in _PACKAGES if _provides(wheel, package)]


def is_tensorflow(wheel: Wheel) -> bool:
    return _provides(wheel, "tensorflow")


def is_tensorflow_library(file_name: str) -> bool:
    return any(fnmatchcase(file_name, pattern) for pattern in LIBRARY_PATTERNS)


def grafted_copies(wheel: Wheel) -> list[str]:
    """TensorFlow's libraries in a folder where auditwheel puts what it grafts."""
    return [
        name
        for name in wheel.names
        if ".libs/" in name and is_tensorflow_library(posixpath.basename(name))
    ]


def products(paths: Sequence[Path]) -> list[Path]:
    """The wheels that the others are there for: TensorFlow's, or else tflite-runtime's."""
    return providing("tensorflow", paths) or providing("tflite_runtime", paths)


def providing(package: str, paths: Sequence[Path]) -> list[Path]:
    found = []
    for path in paths:
        with suppress(Error), Wheel(path) as wheel:  # A damaged wheel provides nothing.
            found += [path] if _provides(wheel, package) else []
    return found


def _provides(wheel: Wheel, package: str) -> bool:
    return f"{package}/__init__.py" in map(installed_path, wheel.names)
