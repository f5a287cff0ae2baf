"""Operators that compute each element by itself, and reductions."""

from catalog import FLOAT, NUMBERS, QUANTIZED, operator

GRIDS = {
    "LOGISTIC": (1 / 256, -128),
    "SOFTMAX": (1 / 256, -128),
    "TANH": (1 / 128, 0),
    "L2_NORMALIZATION": (1 / 128, 0),
    "LOG_SOFTMAX": (1 / 16, 127),
}
OPTIONS = {
    "LEAKY_RELU": {"alpha": 0.2},
    "SOFTMAX": {"beta": 1.0},
    "GELU": {"approximate": False},
    "L2_NORMALIZATION": {"options": "L2Norm"},
    "FAKE_QUANT": {"min": -1.0, "max": 1.0, "numBits": 8},
    **{each: {"fusedActivationFunction": 0} for each in ("ADD", "SUB", "MUL", "DIV")},
}


def result(g, name):
    return [g.tensor(grid=GRIDS.get(name) if "int8" in g.type else None)]


@operator("CEIL FLOOR ROUND SQUARE FAKE_QUANT")
@operator("COS SIN", f"{FLOAT} float16")
@operator("NEG SIGN ZEROS_LIKE", f"{FLOAT} int32")
@operator("ABS ELU EXP", f"{FLOAT} int8")
@operator("HARD_SWISH LEAKY_RELU RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1", QUANTIZED)
@operator("GELU LOGISTIC TANH SOFTMAX", f"{QUANTIZED} float16")
@operator("LOG_SOFTMAX L2_NORMALIZATION", QUANTIZED)
@operator("LOGICAL_NOT", "bool")
def unary(g, name):
    g.op(name, [g.input(g.shape())], result(g, name), **OPTIONS.get(name, {}))


@operator("LOG SQRT RSQRT", f"{FLOAT} int8")
def of_positive_numbers(g, name):
    within = g.pick((4, 127), (4, 127), None) if g.type == "int8" else (0.1, 3)
    g.op(name, [g.input(g.shape(), within=within)])


@operator("CAST BITCAST DEQUANTIZE QUANTIZE REAL IMAG COMPLEX_ABS BUCKETIZE")
def conversion(g, name):
    given, made = {
        "CAST": (g.pick("float32", "int32", "bool"), g.pick("float32", "int64", "float16")),
        "BITCAST": g.pick(("int32", "uint32"), ("int32", "uint8"), ("uint8", "int32")),
        "DEQUANTIZE": (g.pick("int8", "uint8", "int16", "float16"), "float32"),
        "QUANTIZE": (g.pick("float32", "int8", "uint8"), g.pick("int8", "uint8")),
        "BUCKETIZE": ("float32", "int32"),
    }.get(name, ("complex64", "float32"))
    shape = g.shape() + [4] * (name == "BITCAST" and given == "uint8")
    fields = {"boundaries": [-1.0, 0.0, 1.0]} if name == "BUCKETIZE" else {}
    g.op(name, [g.input(shape, given)], [g.tensor(kind=made)], **fields)


def pair(g, first=None, second=None):
    shape = g.shape()
    other = g.broadcast(shape)
    if g.chance(0.2):  # Then the constant may be what gives the result its rank.
        shape, other = g.broadcast(shape), [1] * len(shape)
    return [g.input(shape, within=first), g.operand(other, within=second)]


@operator("ADD MUL", f"{NUMBERS} int16")
@operator("SUB MAXIMUM MINIMUM", NUMBERS)
@operator("SQUARED_DIFFERENCE", f"{FLOAT} int8 int32")
@operator("PRELU", QUANTIZED)
@operator("ATAN2 STABLEHLO_ADD STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM")
@operator("BITWISE_XOR RIGHT_SHIFT STABLEHLO_AND STABLEHLO_SHIFT_LEFT", "int32")
@operator("LOGICAL_AND LOGICAL_OR", "bool")
def binary(g, name):
    g.op(name, pair(g), **OPTIONS.get(name, {}))


@operator("DIV FLOOR_DIV FLOOR_MOD POW", f"{FLOAT} int32")
def with_a_positive_operand(g, name):
    g.op(name, pair(g, (1, 3) if name == "POW" else None, (1, 3)), **OPTIONS.get(name, {}))


@operator("GREATER GREATER_EQUAL LESS LESS_EQUAL", f"{QUANTIZED} int32")
@operator("EQUAL NOT_EQUAL", f"{QUANTIZED} int32 string")
def comparison(g, name):
    g.op(name, pair(g), [g.tensor(kind="bool")])


@operator("SELECT SELECT_V2", f"{QUANTIZED} int32")
def select(g, name):
    shape = g.shape()
    if name == "SELECT":
        shapes = [g.pick(shape, shape[:1], []), shape, shape]
    else:
        shapes = [g.broadcast(shape) for _ in range(3)]
    g.op(name, [g.input(shapes[0], "bool"), g.input(shapes[1]), g.operand(shapes[2])])


@operator("ADD_N", f"{FLOAT} int32")
def add_n(g, name):
    shape = g.shape()
    g.op(name, [g.input(shape) for _ in range(g.size(4, 2))])


@operator("MEAN SUM REDUCE_MAX REDUCE_MIN", f"{QUANTIZED} int32")
@operator("REDUCE_PROD")
@operator("REDUCE_ALL REDUCE_ANY", "bool")
def reduction(g, name):
    shape = g.shape(g.pick(4, None), least=1)
    axes = g.pick([g.axis(shape)], [g.axis(shape), g.axis(shape)], [1, 2][: len(shape) - 1])
    g.op(name, [g.input(shape), g.numbers(axes)], options="Reducer", keepDims=g.chance())


@operator("ARG_MAX ARG_MIN", QUANTIZED)
def position(g, name):
    shape = g.shape(least=1)
    g.op(name, [g.input(shape), g.numbers(g.axis(shape))], [g.tensor(kind="int32")], outputType=2)


@operator("CUMSUM", f"{FLOAT} int32")
def cumulative_sum(g, name):
    shape = g.shape(least=1)
    inputs = [g.input(shape), g.numbers(g.axis(shape))]
    g.op(name, inputs, exclusive=g.chance(), reverse=g.chance())


@operator("TOPK_V2", QUANTIZED)
def top(g, name):
    shape = g.shape(least=1)
    inputs = [g.input(shape), g.numbers(g.size(shape[-1], 0))]
    g.op(name, inputs, [g.tensor(), g.tensor(kind="int32")])


@operator("SEGMENT_SUM UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD")
@operator("UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN")
def segments(g, name):
    shape = g.shape(least=1)
    inputs = [g.input(shape), g.numbers([each // 2 for each in range(shape[0])])]
    g.op(name, inputs if name == "SEGMENT_SUM" else [*inputs, g.numbers(3)])
