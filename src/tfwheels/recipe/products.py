"""What differs between the things that we build from TensorFlow's tree. It is all data."""

from collections.abc import Mapping
from dataclasses import dataclass

GB = 10**9


@dataclass(frozen=True)
class Product:
    distribution: str
    summary: str
    package: str  # What users import.
    target: str  # What Bazel builds.
    outputs: tuple[str, ...]  # Files under bazel-bin that go into the package.
    modules: tuple[str, ...]  # Files of the tree that go into the package.
    promises: Mapping[str, str]  # What the smoke test must find in a wheel that we built.
    memory_per_job: int
    disk: int  # For Bazel's output.


_WRAPPER = "tensorflow/lite/python/interpreter_wrapper"

PRODUCTS = {
    "tflite-runtime": Product(
        distribution="tflite_runtime",
        summary="The TensorFlow Lite interpreter, without the rest of TensorFlow",
        package="tflite_runtime",
        target=f"//{_WRAPPER}:_pywrap_tensorflow_interpreter_wrapper.so",
        outputs=(f"{_WRAPPER}/_pywrap_tensorflow_interpreter_wrapper.so",),
        modules=(
            "tensorflow/lite/python/interpreter.py",
            "tensorflow/lite/python/metrics/metrics_interface.py",
            "tensorflow/lite/python/metrics/metrics_portable.py",
        ),
        promises={"xnnpack": "float32 int8 uint8"},
        memory_per_job=3 * GB // 2,
        disk=2 * GB,
    ),
}
