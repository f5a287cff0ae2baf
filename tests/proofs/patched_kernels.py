"""Runs the operators that our patches touch on seeded shapes: patched_kernels.py OUT.json

Each graph is several operators with a LOG between them, which XNNPACK does not take. So it has
several runtimes, which share a workspace that grows.
"""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
from tflite_runtime.interpreter import Interpreter

smoke = runpy.run_path(
    str(Path(__file__).parents[2] / "src/tfwheels/payload/smoke_tflite_runtime.py")
)
number = smoke["number"]

# From schema.fbs: an operator's code, and the type of its options.
CONV, DEPTHWISE, DENSE, MEAN = (3, 1), (4, 2), (9, 8), (40, 27)
EXP, LOG = (47, 33), (73, 0)
TYPES = {"float32": 0, "int32": 2, "int8": 9}


class Graph:
    def __init__(self, random):
        self.random, self.tensors, self.buffers, self.steps = random, [], [{}], []

    def tensor(self, shape, kind="float32", data=None, scales=None, axis=0, zero=0):
        table = {0: np.array(shape, "<i4"), 1: number(TYPES[kind])}
        if scales is not None:
            zeros = np.full(len(scales), zero, "<i8")
            table[4] = {2: np.array(scales, "<f4"), 3: zeros, 6: number(axis)}
        if data is not None:
            table[2] = number(len(self.buffers))
            self.buffers.append({0: np.array(data, kind).ravel().view("u1")})
        self.tensors.append(table)
        return len(self.tensors) - 1

    def weights(self, shape, channels, axis, fan_in):
        scales = self.random.uniform(0.5, 1, channels) / 127 / np.sqrt(fan_in)
        return self.tensor(shape, "int8", self.random.randint(-127, 128, shape), scales, axis)

    def op(self, kind, inputs, output, *options):
        self.steps.append((kind, inputs, output, options))
        return output

    def run(self, inputs, output, threads):
        operators = [
            {0: number(index), 1: np.array(given, "<i4"), 2: np.array([made], "<i4")}
            | ({3: number(kind[1]), 4: dict(enumerate(map(number, options)))} if kind[1] else {})
            for index, (kind, given, made, options) in enumerate(self.steps)
        ]
        codes = [{0: number(code), 3: number(code)} for (code, _), *_ in self.steps]
        ends = {1: np.array(inputs, "<i4"), 2: np.array([output], "<i4")}
        graph = {0: self.tensors, **ends, 3: operators}
        model = smoke["serialize"]({0: number(3), 1: codes, 2: [graph], 4: self.buffers})
        interpreter = Interpreter(model_content=model, num_threads=threads)
        interpreter.allocate_tensors()
        for _ in range(2):  # The second run meets whatever the first has moved.
            for each in interpreter.get_input_details():
                noise = self.random.uniform(-1, 1, each["shape"])
                scale = 127 if each["dtype"] == np.int8 else 1
                interpreter.set_tensor(each["index"], (scale * noise).astype(each["dtype"]))
            interpreter.invoke()
        return interpreter.get_tensor(output).ravel().tolist()


def dynamic_range(random, threads):
    graph = Graph(random)
    area = [int(each) for each in (random.randint(1, 3), *random.randint(1, 8, 2))]
    width = random.randint(1, 40)
    x = first = graph.tensor([*area, width])
    for kind in (CONV, DEPTHWISE, DENSE):
        wider = 2 * width if kind == DEPTHWISE else width * random.randint(2, 5) + 1
        bias = graph.tensor([wider], data=random.uniform(-0.1, 0.1, wider))
        y = graph.tensor([*area, wider])
        if kind == CONV:
            graph.op(
                kind, [x, graph.weights([wider, 1, 1, width], wider, 0, width), bias], y, 0, 1, 1
            )
        elif kind == DEPTHWISE:
            graph.op(kind, [x, graph.weights([1, 3, 3, wider], wider, 3, 9), bias], y, 0, 1, 1, 2)
        else:
            graph.op(kind, [x, graph.weights([wider, width], 1, 0, width), bias], y, 0, 0, 1, 1)
        positive = graph.op(EXP, [y], graph.tensor([*area, wider]))
        x, width = graph.op(LOG, [positive], graph.tensor([*area, wider])), wider
    return graph.run([first], x, threads)


def mean(random, threads):
    """Over any axes: adjacent or not, in either order, counted from either end."""
    graph = Graph(random)
    shape = random.randint(1, 12, random.randint(1, 5))
    start, step = random.randint(len(shape)), random.choice([1, 1, 1, 2, -1])
    axes = np.arange(len(shape))[start::step][: random.randint(1, 4)]
    kept = np.array([1 if axis in axes else size for axis, size in enumerate(shape)])
    x = graph.tensor(shape, "int8", scales=[0.02], zero=random.randint(-20, 20))
    y = graph.tensor(kept, "int8", scales=[0.01], zero=random.randint(-20, 20))
    named = graph.tensor([len(axes)], "int32", axes - len(shape) * random.randint(2))
    return graph.run([x], graph.op(MEAN, [x, named], y, 1), threads)


if __name__ == "__main__":
    outputs = {
        make.__name__: [make(np.random.RandomState(seed), 1 + seed % 2) for seed in range(40)]
        for make in (dynamic_range, mean)
    }
    Path(sys.argv[1]).write_text(json.dumps(outputs))
