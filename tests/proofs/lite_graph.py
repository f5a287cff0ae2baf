"""Writes small TensorFlow Lite models, and runs them on whichever runtime is installed."""

import runpy
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

PACKAGE = "ai_edge_litert" if find_spec("ai_edge_litert") else "tflite_runtime"
runtime = sys.modules["tflite_runtime.interpreter"] = import_module(f"{PACKAGE}.interpreter")
smoke = runpy.run_path(
    str(Path(__file__).parents[2] / "src/tfwheels/payload/smoke_tflite_runtime.py")
)
number = smoke["number"]

# From schema.fbs: an operator's code, and the type of its options.
CONV, DEPTHWISE, DENSE, MEAN = (3, 1), (4, 2), (9, 8), (40, 27)
TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int16": 7, "complex64": 8, "int8": 9}


def text(word):
    return np.frombuffer(word.encode(), "u1")  # Its length is odd, so padding ends it.


def option(value):
    return np.float32(value).tobytes() if isinstance(value, float) else number(value)


class Graph:
    def __init__(self, random):
        self.random, self.tensors, self.buffers, self.steps = random, [], [{}], []
        self.intermediates, self.metadata, self.resolver = [], {}, "AUTO"

    def tensor(self, shape, kind="float32", data=None, scales=None, axis=0, zero=0, state=False):
        table = {0: np.array(shape, "<i4"), 1: number(TYPES[kind]), 5: number(state)}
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

    def model(self, inputs, output):
        operators = [
            {0: number(index), 1: np.array(given, "<i4"), 2: np.array([made], "<i4")}
            | ({3: number(kind[1]), 4: dict(enumerate(map(option, options)))} if kind[1] else {})
            | {8: np.array(self.intermediates, "<i4")}
            for index, (kind, given, made, options) in enumerate(self.steps)
        ]
        codes = [{0: number(min(code, 127)), 3: number(code)} for (code, _), *_ in self.steps]
        ends = {1: np.array(inputs, "<i4"), 2: np.array([output], "<i4")}
        graph = {0: self.tensors, **ends, 3: operators}
        named = [{0: text(f"in{index}"), 1: number(each)} for index, each in enumerate(inputs)]
        signature = {0: named, 1: [{0: text("out"), 1: number(output)}], 2: text("serve")}
        buffers = [*self.buffers, *({0: text(each)} for each in self.metadata.values())]
        notes = enumerate(self.metadata, len(self.buffers))
        metadata = [{0: text(name), 1: number(index)} for index, name in notes]
        fields = {0: number(3), 1: codes, 2: [graph], 4: buffers, 6: metadata, 7: [signature]}
        return smoke["serialize"](fields)

    def noise(self, details, shape):
        if (dtype := details["dtype"]) == np.float32:
            return self.random.uniform(-1, 1, shape).astype(dtype)
        return self.random.randint(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape, dtype)

    def interpreter(self, inputs, output, threads):
        return runtime.Interpreter(
            model_content=self.model(inputs, output),
            num_threads=threads,
            experimental_op_resolver_type=runtime.OpResolverType[self.resolver],
        )

    def run(self, inputs, output, threads):
        interpreter = self.interpreter(inputs, output, threads)
        interpreter.allocate_tensors()
        for _ in range(2):  # The second run meets whatever the first has moved.
            for each in interpreter.get_input_details():
                interpreter.set_tensor(each["index"], self.noise(each, each["shape"]))
            interpreter.invoke()
        return interpreter.get_tensor(output)

    def run_resized(self, inputs, output, threads, batches):
        """Through its signature, once for each size of the first dimension."""
        runner = self.interpreter(inputs, output, threads).get_signature_runner("serve")
        described = sorted(runner.get_input_details().items())
        return [
            runner(**{name: self.noise(it, [size, *it["shape"][1:]]) for name, it in described})
            for size in batches
        ]
