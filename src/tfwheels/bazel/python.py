"""Python's and NumPy's headers, under the repository names that TensorFlow's tree expects."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

# NumPy 2's headers can compile for older run times. This is the one that we ask of them.
_NUMPY_FLOOR = Version("1.19")

_HEADERS = """\
cc_library(
    name = "{name}",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    defines = {defines!r},
    visibility = ["//visibility:public"],
)
"""

PYTHON_FILES = {
    "BUILD": _HEADERS.format(name="python_headers", defines=[]),
    # The tree loads this name, but no action of a headers-only build runs it.
    "defs.bzl": 'interpreter = "/bin/false"\n',
    # Old Python.h includes this, and uses nothing from it. The sysroot has none.
    "include/crypt.h": "",
}

NUMPY_FILES = {
    "BUILD": _HEADERS.format(
        name="numpy_headers",
        defines=[f"NPY_TARGET_VERSION=NPY_{_NUMPY_FLOOR.major}_{_NUMPY_FLOOR.minor}_API_VERSION"],
    ),
}


def numpy_include(version: Version) -> str:
    """Where NumPy's wheel keeps its headers, under the package's folder."""
    return "_core/include" if version.major >= 2 else "core/include"


def numpy_range(headers: Version) -> SpecifierSet:
    """The NumPy versions that can load a module compiled against these headers."""
    floor = _NUMPY_FLOOR if headers.major >= 2 else f"{headers.major}.{headers.minor}"
    return SpecifierSet(f">={floor},<{headers.major + 1}")
