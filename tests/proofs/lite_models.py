"""Writes small models, some with operators that Lite lacks. It needs the schema."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "comparison"))
from graph import Graph

SHAPE = [1, 64]


def write(name, *operators, version=1):
    """A chain. An operator whose name is not in capitals is a custom one."""
    g = Graph(np.random.RandomState(0), "float32")
    x = g.input(SHAPE)
    for each in operators:
        extra = [g.constant([64, 64], within=(-0.2, 0.2)), -1] * (each == "FULLY_CONNECTED")
        x = g.op(each if each.isupper() else "CUSTOM", [x, *extra], [g.tensor(SHAPE)])
        g.model.operatorCodes[-1].customCode = None if each.isupper() else each
        g.model.operatorCodes[-1].version = version
    Path(f"{name}.tflite").write_bytes(g.serialize())


write("dense", "FULLY_CONNECTED", "TANH", "FULLY_CONNECTED")
write("split", "FULLY_CONNECTED", "SIGN", "TANH", "SIGN", "LOG_SOFTMAX")
write("flex", "TANH", "FlexErf", "FlexLgamma", "Double")
write("custom", "Double")
write("future", "TANH", version=99)
write("tanh", "TANH")
Path("cut.tflite").write_bytes(Path("dense.tflite").read_bytes()[:500])
