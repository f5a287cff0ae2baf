"""Writes seeded cases: make_cases.py CASES MODELS [OPERATOR ...]. It needs the peer.

Each operator gets MODELS models. Each model is run as it was made, and with three resizes, most of
which are wrong. One comes first, and each is followed by a run as made, which must work again.
Every fourteenth model has inputs in place of its constants, and each of them gets every change.
"""

import pickle
import sys
import zlib
from importlib import import_module
from pathlib import Path

import numpy as np
from catalog import OPERATORS
from graph import Graph
from run_cases import interpreter, invoke, isolated, plain

for module in ("elementwise", "layers", "movement", "stateful"):
    import_module(module)

WAYS = 15  # Of changing a shape.


def changed(shape, way, place):
    at = place % max(len(shape), 1)
    size = shape[at] if shape else 1

    def with_size(new):
        return [*shape[:at], new, *shape[at + 1 :]]

    return [
        *map(with_size, (size + 1, size + 3, size * 2, max(size - 1, 1), 1, 0)),
        [3, *shape[1:]],
        [*shape[:-1], 2 * shape[-1] if shape else 2],
        [*shape[:1], *shape[-1:], *shape[1:-1]][: len(shape)],  # Channels first.
        [1, *shape],
        [*shape, 2],
        shape[1:],
        shape[:-1],
        [],
        [2, *[1] * (7 - len(shape)), *shape],
    ][way][:8]


def resized(g, shapes):
    """The same change is made to one input, or to all that hold data."""
    way, place, one = g.size(WAYS - 1, 0), g.size(7, 0), g.size(len(shapes)) - 1
    kinds = [g.subgraph.tensors[each].type for each in g.subgraph.inputs]
    chosen = [at for at, kind in enumerate(kinds) if kind == kinds[0]] if g.chance() else [one]
    return [changed(it, way, place) if at in chosen else it for at, it in enumerate(shapes)]


def every_resize(shapes):
    for at, shape in enumerate(shapes):
        new = {tuple(changed(shape, way, place)) for way in range(WAYS) for place in range(3)}
        yield from ([*shapes[:at], list(each), *shapes[at + 1 :]] for each in sorted(new))


def learned_shapes(g, inputs):
    """A converter writes each tensor's shape in the model, and XNNPACK goes by them."""
    it = interpreter(g.serialize(), "builtin")
    invoke(it, inputs)
    yield {each["index"]: each["shape"].tolist() for each in it.get_tensor_details()}


def cases(name, seed):
    make, types = OPERATORS[name]
    random = np.random.RandomState(zlib.crc32(f"{name} {seed}".encode()))
    kind = types[seed % len(types)]
    g = Graph(random, kind.replace("dynamic-range", "float32"))
    g.has_8_bit_weights, g.any_size = kind == "dynamic-range", seed % 7 == 3
    g.all_inputs = seed % 14 == 13
    make(g, name)
    shapes = [g.subgraph.tensors[each].shape for each in g.subgraph.inputs]

    def feed(shapes):
        return [feeder(shape) for feeder, shape in zip(g.feeders, shapes, strict=True)]

    made = feed(shapes)
    for learned in filter(lambda it: isinstance(it, dict), isolated(learned_shapes(g, made))):
        for index in (each for op in g.subgraph.operators for each in op.outputs):
            g.subgraph.tensors[index].shape = learned[index]
    model, wrong = g.serialize(), [feed(resized(g, shapes)) for _ in range(3)]
    runs = [[made], [wrong[0], made], *([made, each, made] for each in wrong[1:])]
    if g.all_inputs:
        runs += [[made, feed(each)] for each in every_resize(shapes)]
    for run, steps in enumerate(runs):
        yield {
            "name": f"{name}/{kind}/{seed}/{run}",
            "model": model,
            "steps": [[plain(each) for each in step] for step in steps],
            "signature": (seed + run) % 2 == 1,
            "threads": 2 if seed % 5 == 4 else 1,
        }


if __name__ == "__main__":
    with Path(sys.argv[1]).open("wb") as out:
        for name in sys.argv[3:] or sorted(OPERATORS):
            for seed in range(int(sys.argv[2])):
                for case in cases(name, seed):
                    pickle.dump(case, out)
