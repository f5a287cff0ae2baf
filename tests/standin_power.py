"""The files of an image for ppc64le: plain Debian 12, with its GCC 12, Python 3.11 and NumPy.

conda-forge's Python for POWER cannot be installed here, so this is no manylinux2014.
"""

from pathlib import Path

from standin_image import download

from tfwheels.recipe.lock import WantDebs
from tfwheels.store import debian

GCC, PYTHON = "12", "3.11"
ENV = ("PATH=/usr/local/bin:/usr/bin:/bin", "LC_ALL=C.UTF-8")
FINISH = "python -m compileall -q /usr/lib/python3.11 /usr/lib/python3/dist-packages/numpy || true"

_PACKAGES = (
    *("bash", "coreutils", "debianutils", "diffutils", "findutils", "grep", "gzip", "libc-bin"),
    *("mawk", "patch", "patchelf", "sed", "tar", "unzip", "binutils", "linux-libc-dev"),
    *("binutils-powerpc64le-linux-gnu", f"cpp-{GCC}", f"g++-{GCC}", f"gcc-{GCC}", "python3-numpy"),
    *(f"python{PYTHON}-minimal", f"libpython{PYTHON}-dev"),
)
_LIBRARIES = "usr/lib/powerpc64le-linux-gnu"

# Those that Debian's own scripts would make, and manylinux's place for Python.
_LINKS = {
    **{f"usr/bin/{name}": f"gcc-{GCC}" for name in ("cc", "gcc")},
    **{f"usr/bin/{name}": f"g++-{GCC}" for name in ("c++", "g++")},
    "usr/bin/awk": "mawk",
    "usr/bin/python": f"python{PYTHON}",
    "usr/bin/sh": "bash",
    "usr/bin/which": "which.debianutils",
    f"{_LIBRARIES}/libblas.so.3": "blas/libblas.so.3",
    f"{_LIBRARIES}/liblapack.so.3": "lapack/liblapack.so.3",
    f"usr/lib/python{PYTHON}/numpy": "../python3/dist-packages/numpy",  # PyPI has none for POWER.
    "opt/python/cp311-cp311": "/usr",
}


def lay(root: Path, *_) -> None:
    root.chmod(0o755)
    want = WantDebs("bookworm", "ppc64el", _PACKAGES)
    debian.install(map(download, debian.closure(want, download(debian.index_of(want)))), root)
    for folder in ("opt/python", "root", "tmp", "usr/local/bin"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    (root / "tmp").chmod(0o1777)
    for name, target in _LINKS.items():
        (root / name).symlink_to(target)
