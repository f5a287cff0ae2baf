"""Runs a convolutional network in float32, int8 and uint8, and checks every answer.

The network names the direction of stripes in noisy images: four edge filters, average pooling, a
dense layer and softmax. Its output must match the same arithmetic in NumPy, and the true labels.
"""

import json
import struct
import tempfile
from typing import Any, Dict, List, Tuple

import numpy as np
from tflite_runtime.interpreter import Interpreter

SIDE = 18
FILTERS = 0.25 * np.array(
    [
        [[-1, -2, -1], [0, 0, 0], [1, 2, 1]],
        [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]],
        [[-2, -1, 0], [-1, 0, 1], [0, 1, 2]],
        [[0, -1, -2], [1, 0, -1], [2, 1, 0]],
    ]
)
DENSE = 16 * np.eye(4) - 4
DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
TOLERANCE = {"float32": 1e-4, "int8": 0.05, "uint8": 0.05}

# Numbers from TensorFlow Lite's schema.fbs. An operator is its code and its options' type.
TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int8": 9}
CONV_2D, AVERAGE_POOL_2D, FULLY_CONNECTED, SOFTMAX = (3, 1), (1, 5), (9, 8), (25, 9)
VALID = RELU = 1


def serialize(model: Dict[int, Any]) -> bytes:
    """A FlatBuffer. Tables are dicts by field number, scalars bytes, vectors lists or arrays.

    The test may install nothing but the wheel's own requirements, hence no flatbuffers package.
    """
    out = bytearray(b"\0\0\0\0TFL3")

    def point(at: int, value: Any) -> None:
        children = {}
        if isinstance(value, dict):
            slots = range(max(value, default=-1) + 1)
            offsets = [4 + 4 * slot if slot in value else 0 for slot in slots]
            vtable = len(out)
            sizes = (4 + 2 * len(slots), 4 + 4 * len(slots))
            out.extend(struct.pack(f"<{len(slots) + 2}H", *sizes, *offsets))
            out.extend(bytes(-len(out) % 4))
            start = len(out)
            out.extend(struct.pack("<i", start - vtable))
            for field in (value.get(slot, b"") for slot in slots):
                if not isinstance(field, bytes):
                    children[len(out)], field = field, b""
                out.extend(field.ljust(4, b"\0"))
        else:
            out.extend(bytes(-(len(out) + 4) % 16))
            start = len(out)
            out.extend(struct.pack("<I", len(value)))
            if isinstance(value, list):
                children = {len(out) + 4 * index: each for index, each in enumerate(value)}
            out.extend(bytes(4 * len(value)) if isinstance(value, list) else value.tobytes())
            out.extend(bytes(-len(out) % 4))
        struct.pack_into("<I", out, at, start - at)
        for position, child in children.items():
            point(position, child)

    point(0, model)
    return bytes(out)


def number(value: int) -> bytes:
    return struct.pack("<i", value)


def quantize(values: Any, dtype: str, scale: float, zero: int) -> Any:
    if dtype == "float32":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    return np.clip(np.round(values / scale) + zero, limits.min, limits.max).astype(dtype)


def network(dtype: str) -> bytes:
    tensors: List[Dict[int, Any]] = []
    buffers: List[Dict[int, Any]] = [{}]
    lowest, middle = (-128, 0) if dtype == "int8" else (0, 128)

    def tensor(
        shape: Tuple[int, ...], scale: float, zero: int, data: Any = None, kind: str = dtype
    ) -> int:
        table: Dict[int, Any] = {0: np.array(shape, "<i4"), 1: number(TYPES[kind])}
        if dtype != "float32":
            table[4] = {2: np.array([scale], "<f4"), 3: np.array([zero], "<i8")}
        if data is not None:
            table[2] = number(len(buffers))
            buffers.append({0: quantize(data, kind, scale, zero).ravel().view("u1")})
        tensors.append(table)
        return len(tensors) - 1

    def bias(scale: float) -> int:
        return tensor((4,), scale, 0, np.zeros(4), dtype if dtype == "float32" else "int32")

    inner = SIDE - 2
    image = tensor((1, SIDE, SIDE, 1), 1 / 255, lowest)
    filters = tensor((4, 3, 3, 1), 1 / 128, middle, FILTERS)
    edges = tensor((1, inner, inner, 4), 1 / 255, lowest)
    means = tensor((1, 1, 1, 4), 1 / 255, lowest)
    dense = tensor((4, 4), 1 / 8, middle, DENSE)
    logits = tensor((1, 4), 1 / 32, middle)
    answer = tensor((1, 4), 1 / 256, lowest)
    steps: List[Any] = [
        (CONV_2D, [image, filters, bias(1 / 255 / 128)], edges, [VALID, 1, 1, RELU]),
        (AVERAGE_POOL_2D, [edges], means, [VALID, 1, 1, inner, inner]),
        (FULLY_CONNECTED, [means, dense, bias(1 / 255 / 8)], logits, []),
        (SOFTMAX, [logits], answer, [int(np.float32(1).view("<i4"))]),
    ]
    codes = [{0: number(code), 3: number(code)} for (code, _), _, _, _ in steps]
    operators = [
        {
            0: number(index),
            1: np.array(inputs, "<i4"),
            2: np.array([output], "<i4"),
            3: number(options_type),
            4: dict(enumerate(map(number, options))),
        }
        for index, ((_, options_type), inputs, output, options) in enumerate(steps)
    ]
    graph = {0: tensors, 1: np.array([image], "<i4"), 2: np.array([answer], "<i4"), 3: operators}
    return serialize({0: number(3), 1: codes, 2: [graph], 4: buffers})


def reference(image: Any) -> Any:
    inner = SIDE - 2
    windows = np.array([image[y : y + inner, x : x + inner] for y in range(3) for x in range(3)])
    edges = (FILTERS.reshape(4, 9, 1, 1) * windows).sum(axis=1)
    weights = np.exp((DENSE * np.maximum(edges, 0).mean(axis=(1, 2))).sum(axis=1))
    return weights / weights.sum()


def run(dtype: str) -> bool:
    """Check the network in one precision, and say whether XNNPACK ran its convolution."""
    with tempfile.NamedTemporaryFile(dir=".") as file:  # As applications do, by its path.
        file.write(network(dtype))
        file.flush()
        interpreter = Interpreter(model_path=file.name, num_threads=2)
    interpreter.allocate_tensors()
    (given,), (taken,) = interpreter.get_input_details(), interpreter.get_output_details()
    random = np.random.RandomState(0)
    rows, columns = np.mgrid[:SIDE, :SIDE]
    for label, (down, across) in list(enumerate(DIRECTIONS)) * 3:
        stripes = np.sin(0.8 * (down * rows + across * columns) + random.uniform(0, 6))
        image = 0.5 + 0.4 * stripes + random.uniform(-0.1, 0.1, stripes.shape)
        pixels = quantize(image, dtype, *given["quantization"])
        interpreter.set_tensor(given["index"], pixels.reshape(given["shape"]))
        interpreter.invoke()
        scale, zero = taken["quantization"]
        found = (interpreter.get_tensor(taken["index"])[0].astype(float) - zero) * (scale or 1)
        expected = reference(image)
        if found.argmax() != label or not np.abs(found - expected).max() <= TOLERANCE[dtype]:
            raise SystemExit(f"The {dtype} network gave {found}, not {expected}.")
    delegates = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]
    return any(given["index"] in op["inputs"] for op in delegates)


if __name__ == "__main__":
    accelerated = [dtype for dtype in TOLERANCE if run(dtype)]
    print("facts:", json.dumps({"xnnpack": " ".join(accelerated)}))
