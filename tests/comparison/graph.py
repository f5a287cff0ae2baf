"""Writes a small model with the peer's schema, from seeded choices."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

QUANTIZED = ("int8", "uint8", "int16")


class Graph:
    """One subgraph. `type` is that of its data, which a tensor has unless it is given another."""

    def __init__(self, random, kind, parent=None):
        self.random, self.type = random, kind
        self.model = parent.model if parent else _empty_model()
        self.subgraph = schema.SubGraphT()
        self.subgraph.tensors, self.subgraph.operators, self.subgraph.inputs = [], [], []
        self.index = len(self.model.subgraphs)
        self.model.subgraphs.append(self.subgraph)
        self.all_inputs = self.any_size = self.has_8_bit_weights = False
        self.feeders = []  # For each input: a function from a shape to its values.

    def size(self, most=5, least=1):
        return int(self.random.randint(least, most + 1))

    def pick(self, *choices):
        return choices[self.size(len(choices)) - 1]

    def chance(self, odds=0.5):
        return bool(self.random.uniform() < odds)

    def shape(self, rank=None, least=0):
        """Of any rank up to 8, unless one is given. Some have one element, and some none."""
        rank = self.size(8, least) if rank is None else rank
        shape = [self.size(6 if rank < 5 else 3) for _ in range(rank)]
        if self.chance(0.08):
            return [1] * rank
        if rank and self.chance(0.08):
            shape[self.size(rank) - 1] = 0
        return shape

    def broadcast(self, shape):
        """A shape that broadcasts to this one."""
        if self.chance(0.25):
            return shape
        return [
            self.pick(1, each, each) for each in shape[self.pick(0, self.size(len(shape), 0)) :]
        ]

    def axis(self, shape):
        return self.size(max(len(shape) - 1, 0), -len(shape))

    def values(self, shape, kind, within=None):
        if kind == "string":
            return np.array(self.random.choice([b"a b", b"c", b"d e f"], shape), bytes)
        if kind == "bool":
            return np.array(self.random.uniform(size=shape) < 0.5)
        if np.dtype(kind).kind in "fc":
            return np.array(self.random.uniform(*within or (-2, 2), shape), kind)
        whole = (np.iinfo(kind).min + 1, np.iinfo(kind).max) if kind in QUANTIZED else (0, 9)
        low, high = within or whole
        return np.array(self.random.randint(low, max(low, high) + 1, shape), kind)

    def tensor(self, shape=(), kind=None, grid=None, data=None, state=False):
        """`grid` is a scale or several, and a zero point as for int8. False leaves it out."""
        tensor, kind = schema.TensorT(), kind or self.type
        tensor.shape, tensor.isVariable = [int(each) for each in shape], state
        tensor.type = getattr(schema.TensorType, kind.upper())
        tensor.shapeSignature = [-1] * len(shape) if self.any_size and data is None else None
        tensor.name = f"t{len(self.subgraph.tensors)}"
        if grid or (grid is None and kind in QUANTIZED):
            scales, zero = grid or ((2**-13, 0) if kind == "int16" else (1 / 50, 3))
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = list(np.ravel(scales))
            tensor.quantization.zeroPoint = [zero + 128 * (kind == "uint8")] * np.size(scales)
        if data is not None:
            tensor.buffer, buffer = len(self.model.buffers), schema.BufferT()
            buffer.data = np.frombuffer(np.asarray(data, kind).tobytes(), "u1")
            self.model.buffers.append(buffer)
        self.subgraph.tensors.append(tensor)
        return len(self.subgraph.tensors) - 1

    def input(self, shape, kind=None, within=None, grid=None):
        kind = kind or self.type
        return self._input(shape, kind, grid, lambda shape: self.values(shape, kind, within))

    def constant(self, shape, kind=None, within=None, grid=None):
        return self.tensor(shape, kind, grid, self.values(shape, kind or self.type, within))

    def operand(self, shape, *arguments, **keywords):
        """An input or a constant."""
        is_constant = all(shape) and self.type != "string" and self._keeps(0.3)
        return (self.constant if is_constant else self.input)(shape, *arguments, **keywords)

    def numbers(self, values, kind="int32", fixed=False):
        """Such as axes or paddings. Most models have them as constants, and some compute them."""
        values = np.array(values, kind)
        if values.size and (fixed or self._keeps(0.8)):
            return self.tensor(values.shape, kind, False, values)
        return self._input(values.shape, kind, False, lambda shape: np.resize(values, shape))

    def _keeps(self, odds):
        return self.chance(odds) and not self.all_inputs

    def _input(self, shape, kind, grid, feeder):
        self.subgraph.inputs.append(self.tensor(shape, kind, grid))
        self.feeders.append(feeder)
        return self.subgraph.inputs[-1]

    def op(self, name, /, inputs, outputs=None, options=None, **fields):
        """Its outputs become the graph's. Returns the first. Their shapes are filled in later."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if name == "BROADCAST_TO" else 1
        operator.opcodeIndex, operator.inputs = len(self.model.operatorCodes), inputs
        operator.outputs = self.subgraph.outputs = [self.tensor()] if outputs is None else outputs
        if fields or options:
            kind = f"{options or name.title().replace('_', '')}Options"
            table, slot = getattr(schema, f"{kind}T")(), "2" * hasattr(schema.BuiltinOptions2, kind)
            assert set(fields) <= set(vars(table)), (name, vars(table))
            vars(table).update(fields)
            union = getattr(schema, f"BuiltinOptions{slot}")
            setattr(operator, f"builtinOptions{slot}", table)
            setattr(operator, f"builtinOptions{slot}Type", getattr(union, kind))
        self.model.operatorCodes.append(code)
        self.subgraph.operators.append(operator)
        return next(iter(operator.outputs), None)

    def body(self, name, shapes, out=None):
        """The index of a new subgraph, which applies one operator to its inputs."""
        body = Graph(self.random, self.type, self)
        inputs = [body.input(each) for each in shapes]
        body.op(name, inputs, [body.tensor(shapes[0], out)])
        return body.index

    def serialize(self):
        signature = schema.SignatureDefT()
        signature.signatureKey = "serve"
        signature.inputs = _named("in", self.subgraph.inputs)
        signature.outputs = _named("out", self.subgraph.outputs)
        self.model.signatureDefs = [signature]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def _empty_model():
    model = schema.ModelT()
    model.version, model.buffers, model.subgraphs = 3, [schema.BufferT()], []
    model.operatorCodes = []
    return model


def _named(prefix, tensors):
    maps = [schema.TensorMapT() for _ in tensors]
    for place, (each, tensor) in enumerate(zip(maps, tensors, strict=True)):
        each.name, each.tensorIndex = f"{prefix}{place}", tensor
    return maps
