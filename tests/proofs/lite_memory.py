"""Prints, for large layers that our patches touch, the bytes that one run adds to a process."""

import json
import multiprocessing
import re
from pathlib import Path

from lite_graph import CONV, DENSE, DEPTHWISE
from lite_operators import DYNAMIC, FLOAT, INT8, SAME, Case, binary, unary

IMAGE = [1, 540, 960, 16]
PROBABILITIES = (1 / 256, -128)


def attention(case):
    queries, keys, values = (case.input([1, 6, 1500, 64]) for _ in range(3))
    square = [1, 6, 1500, 1500]
    scores = case.op((126, 101), [queries, keys], case.value(square, case.grid(8)), 0, 1)
    weights = case.op((25, 9), [scores], case.value(square, PROBABILITIES), 1.0)
    return case.op((126, 101), [weights, values], case.value([1, 6, 1500, 64]), 0, 0)


def prelu(case):
    shape = [1, 540, 960, 56]
    x, slopes = case.input(shape), case.value([1, 1, 56], constant=True)
    return case.op((54, 0), [x, slopes], case.value(shape))


def convolution(case, kind=CONV):
    shape, options = ([1, 3, 3, 16], [1]) if kind == DEPTHWISE else ([16, 3, 3, 16], [])
    x, weights = case.input(IMAGE, (0.01, 0)), case.filter(shape, 3 * (kind == DEPTHWISE), 0.01)
    return case.op(kind, [x, *weights], case.value(IMAGE), SAME, 1, 1, *options)


def dense(case):
    x, weights = case.input([1024, 2048], (0.01, 0)), case.filter([4096, 2048], 0, 0.01, False)
    return case.op(DENSE, [x, *weights], case.value([1024, 4096]))


def residual_blocks(case):
    """Two tensors are enough for these. A third would push a small network out of the L2 cache."""

    def mixed(x, given, made):
        inputs = [x, *case.filter([made, 1, 1, given], 0, 0.01)]
        return case.op(CONV, inputs, case.value([*IMAGE[:3], made]), SAME, 1, 1)

    shape = [*IMAGE[:3], 32]
    x = mixed(case.input([*IMAGE[:3], 1]), 1, 32)
    for _ in range(3):
        x = case.op((0, 0), [x, mixed(x, 32, 32)], case.value(shape))
        x = case.op((54, 0), [x, case.value([1, 1, 32], constant=True)], case.value(shape))
    return mixed(x, 32, 1)


LAYERS = {
    "residual blocks": (residual_blocks, FLOAT),
    "attention": (attention, INT8),
    "prelu": (prelu, INT8),
    "softmax": (lambda case: unary((25, 9), case, 1.0, out=PROBABILITIES), INT8),
    "hard_swish": (lambda case: unary((117, 0), case), INT8),
    "squared_difference": (lambda case: binary((99, 0), case), INT8),
    **{f"conv {each}": (convolution, each) for each in (FLOAT, INT8)},
    **{f"dense {each}": (dense, each) for each in (INT8, DYNAMIC)},
    **{
        f"depthwise {each}": (lambda case: convolution(case, DEPTHWISE), each)
        for each in (FLOAT, INT8, DYNAMIC)
    },
}


def status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def added(name):
    make, precision = LAYERS[name]
    case = Case(precision, 0)
    case.shape = lambda *_: [1, 513, 513, 21]
    output = make(case)
    interpreter = case.interpreter(case.inputs, output, 1)
    Path("/proc/self/clear_refs").write_text("5")  # The peak is counted from here.
    before = status("VmRSS")
    interpreter.allocate_tensors()
    for each in case.inputs:
        interpreter.tensor(each)().fill(1)
    interpreter.invoke()
    return status("VmHWM") - before


if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        print(json.dumps(dict(zip(LAYERS, pool.map(added, LAYERS, chunksize=1), strict=True))))
