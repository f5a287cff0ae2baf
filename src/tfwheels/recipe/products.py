"""What differs between the things that we build from TensorFlow's tree, and between its eras."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from packaging.version import Version

from tfwheels.recipe.model import Recipe

GB = 10**9


@dataclass(frozen=True)
class Module:
    """We make the wheel, of files under bazel-bin and in the tree.

    Such a build needs only Python's headers and never runs what it compiles. So it can use our
    own toolchain, on any machine and for any architecture.
    """

    summary: str
    outputs: tuple[str, ...]
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Script:
    """A program under bazel-bin makes the wheel, in the folder that it is given."""

    path: str


@dataclass(frozen=True)
class Rule:
    """Bazel itself leaves the wheel in this folder under bazel-bin."""

    folder: str


@dataclass(frozen=True, kw_only=True)
class Product:
    distribution: str  # `{arch}` stands for the architecture.
    package: str  # What users import.
    target: str  # What Bazel builds.
    wheel: Module | Script | Rule
    hermetic_python: str | None = None  # The variable by which the tree picks its own Python.
    answers: Mapping[str, str] = field(default_factory=dict)  # To configure, beyond the usual.
    # By architecture: what the smoke test must find, and what the sources assume of any CPU.
    promises: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    assumes: Mapping[str, str] = field(default_factory=dict)
    refused: Mapping[str, str] = field(default_factory=dict)  # Why no release has an architecture.
    memory_per_job: int
    disk: int  # For Bazel's output.

    @property
    def self_contained(self) -> bool:
        return isinstance(self.wheel, Module)


_WRAPPER = "tensorflow/lite/python/interpreter_wrapper"
_PIP = "tensorflow/tools/pip_package"

_LITE = Product(
    distribution="tflite_runtime",
    package="tflite_runtime",
    target=f"//{_WRAPPER}:_pywrap_tensorflow_interpreter_wrapper.so",
    wheel=Module(
        summary="The TensorFlow Lite interpreter, without the rest of TensorFlow",
        outputs=(f"{_WRAPPER}/_pywrap_tensorflow_interpreter_wrapper.so",),
        sources=(
            "tensorflow/lite/python/interpreter.py",
            "tensorflow/lite/python/metrics/metrics_interface.py",
            "tensorflow/lite/python/metrics/metrics_portable.py",
        ),
    ),
    promises={arch: {"xnnpack": "float32 int8 uint8"} for arch in ("aarch64", "armv7l", "x86_64")},
    assumes={"x86_64": "sse4_2"},
    memory_per_job=3 * GB // 2,
    disk=2 * GB,
)

_FULL = Product(
    distribution="tensorflow-{arch}",
    package="tensorflow",
    target=f"//{_PIP}:build_pip_package",
    wheel=Script(f"{_PIP}/build_pip_package"),
    refused={
        "armv7l": "it has no manylinux2014 image to build NumPy and h5py in, and no release after "
        "2.5 is known to compile for it. Build lite-2.14, or give the board a 64-bit system",
    },
    memory_per_job=3 * GB,
    disk=25 * GB,
)

# Each product's eras, by the first release of each.
PRODUCTS = {
    "tflite-runtime": {"0": _LITE},
    "tensorflow": {
        "0": replace(_FULL, answers={"TF_ENABLE_XLA": "0"}),
        "2.2": _FULL,  # configure no longer asks about XLA.
        "2.14": replace(_FULL, hermetic_python="TF_PYTHON_VERSION"),
        "2.17": replace(
            _FULL,
            hermetic_python="HERMETIC_PYTHON_VERSION",
            target=f"//{_PIP}:wheel",
            wheel=Rule(f"{_PIP}/wheel_house"),
        ),
    },
}


def product_of(recipe: Recipe) -> Product:
    eras = PRODUCTS[recipe.product]
    release = Version(recipe.source.version).release
    return eras[max((first for first in eras if Version(first).release <= release), key=Version)]
