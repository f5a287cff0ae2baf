"""Operators with weights or windows, and small networks of them."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from catalog import FLOAT, QUANTIZED, operator
from elementwise import OPTIONS

WEIGHTED = f"{QUANTIZED} dynamic-range"
TANH = 4


def weights(g, shape, channels, axis=0):
    """With their bias. In a dynamic-range model they alone are quantized."""
    if g.type == "float32" and not g.has_8_bit_weights:
        return [g.constant(shape, within=(-0.5, 0.5)), g.constant([channels])]
    kind = "uint8" if g.type == "uint8" else "int8"
    scale = 1 / 127 / np.sqrt(max(np.prod(shape) / max(channels, 1), 1))
    if g.has_8_bit_weights and len(shape) == 4:  # As the converter does: a scale for each channel.
        filters = g.constant(shape, kind, grid=(scale * g.random.uniform(0.5, 1, channels), 0))
        g.subgraph.tensors[filters].quantization.quantizedDimension = axis
        return [filters, g.constant([channels])]
    bias = ("int32", (-50, 50), (scale / 50, 0)) if g.type != "float32" else ()
    return [g.constant(shape, kind, grid=(scale, 0)), g.constant([channels], *bias)]


def window(g, axes="HW", dilated=False):
    fields = {"padding": g.size(1, 0)} | {f"stride{each}": g.pick(1, 1, 2, 3) for each in axes}
    return fields | {f"dilation{each}Factor": g.pick(1, 1, 1, 2) for each in axes * dilated}


def image(g, channels, rank=4):
    return g.input([g.size(2), *(g.size(9) for _ in range(rank - 2)), channels])


@operator("CONV_2D", WEIGHTED)
def convolution(g, name, x=None, depth=None):
    depth, groups = depth or g.pick(3, 4, 16, 32), 1 if depth else g.pick(1, 1, 1, 2)
    side, channels = g.pick([1, 1], [1, 3], [3, 3], [2, 5]), groups * g.size(9)
    inputs = [image(g, depth * groups) if x is None else x]
    inputs += weights(g, [channels, *side, depth], channels)
    return g.op(name, inputs, options="Conv2D", **window(g, dilated=True)), channels


@operator("DEPTHWISE_CONV_2D", WEIGHTED)
def depthwise(g, name, x=None, depth=None):
    """Some converters write a multiplier of 0, or one that the shapes contradict."""
    depth, times, side = depth or g.pick(1, 3, 8, 16), g.size(2), g.pick([3, 3], [5, 5], [1, 2])
    inputs = [image(g, depth) if x is None else x]
    inputs += weights(g, [1, *side, depth * times], depth * times, axis=3)
    fields = window(g, dilated=True) | {"depthMultiplier": g.pick(times, times, 0, 3 - times)}
    return g.op(name, inputs, options="DepthwiseConv2D", **fields), depth * times


@operator("TRANSPOSE_CONV", QUANTIZED)
def transposed(g, name):
    (batch, height, width, depth), fields = [g.size() for _ in range(4)], window(g)
    side, channels = g.size(4, 3), g.size()
    sizes = [height * fields["strideH"], width * fields["strideW"]]
    steps = [fields["strideH"], fields["strideW"]]
    sizes = np.add(sizes, np.subtract(side, steps) * fields["padding"])
    kernel, bias = weights(g, [channels, side, side, depth], channels)
    x = g.input([batch, height, width, depth])
    g.op(name, [g.numbers([batch, *sizes, channels]), kernel, x, bias], **fields)


@operator("CONV_3D CONV_3D_TRANSPOSE")
def in_three_dimensions(g, name):
    depth, channels, shape = g.size(), g.size(), [g.size(4, 2) for _ in range(4)]
    x, bias = g.input([*shape, depth]), g.constant([channels])
    if name == "CONV_3D":
        inputs, fields = [x, g.constant([2, 2, 2, depth, channels]), bias], window(g, "DHW", True)
    else:
        inputs = [g.numbers([*shape, channels]), g.constant([2, 2, 2, channels, depth]), x, bias]
        fields = {f"stride{each}": 1 for each in "DHW"}
    g.op(name, inputs, options="Conv3D", **fields)


@operator("AVERAGE_POOL_2D MAX_POOL_2D", QUANTIZED)
@operator("L2_POOL_2D")
def pool(g, name, x=None, depth=None):
    depth, sides = depth or g.size(20), {"filterHeight": g.size(4), "filterWidth": g.size(4)}
    x = image(g, depth) if x is None else x
    return g.op(name, [x], options="Pool2D", **sides, **window(g)), depth


@operator("REDUCE_WINDOW STABLEHLO_REDUCE_WINDOW")
def reduce_window(g, name):
    shape = g.shape(g.size(6))
    inputs, sizes, ones = (
        [g.input(shape), g.operand([])],
        [g.size(2) for _ in shape],
        [1] * len(shape),
    )
    if name == "REDUCE_WINDOW":
        inputs += [g.numbers(each, "int64") for each in (sizes, ones, ones)]
        g.op(name, inputs, reduceFunction=1)
    else:
        fields = dict.fromkeys(("windowStrides", "baseDilations", "windowDilations"), ones)
        fields |= {"windowDimensions": sizes, "padding": [g.size(1, 0) for _ in shape * 2]}
        g.op(name, inputs, bodySubgraphIndex=g.body("STABLEHLO_ADD", [[], []]), **fields)


@operator("FULLY_CONNECTED", WEIGHTED)
def dense(g, name, x=None, depth=None):
    depth, channels = depth or g.pick(1, 4, 8, 20), g.size(9)
    inputs = [g.input([*g.shape(g.size(7, 0)), depth]) if x is None else x]
    inputs += weights(g, [channels, depth], channels)
    if g.type == "float32" and g.chance(0.15):
        inputs[1] = g.input([channels, depth])
    return g.op(name, inputs, keepNumDims=x is not None or g.chance()), channels


@operator("BATCH_MATMUL", f"{FLOAT} int8")
def product(g, name):
    batch, (m, k, n), flip_x, flip_y = g.shape(g.size(4, 0)), g.shape(3), g.chance(), g.chance()
    x = g.input([*g.broadcast(batch), *[m, k][:: -1 if flip_x else 1]])
    y = g.operand([*g.broadcast(batch), *[k, n][:: -1 if flip_y else 1]], grid=no_offset(g))
    g.op(name, [x, y], options="BatchMatMul", adjX=flip_x, adjY=flip_y)


def no_offset(g):
    return (1 / 127, 0) if g.type == "int8" else None


@operator("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", QUANTIZED)
def resize(g, name):
    way = g.pick("alignCorners", "halfPixelCenters")
    g.op(name, [g.input(g.shape(4)), g.numbers([g.size(9), g.size(9)])], **{way: g.chance()})


@operator("LOCAL_RESPONSE_NORMALIZATION")
def normalization(g, name):
    g.op(name, [g.input(g.shape(4))], radius=2, bias=1.0, alpha=0.5, beta=0.5)


@operator("RFFT2D")
def fourier(g, name):
    inputs = [g.input(g.shape(least=2)), g.numbers([g.pick(1, 2, 4), g.pick(2, 4, 8)])]
    g.op(name, inputs, [g.tensor(kind="complex64")])


@operator("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5")
def suppression(g, name):
    count, soft = g.size(6, 0), name.endswith("5")
    inputs = [g.input([count, 4]), g.input([count]), g.numbers(g.size(4, 0))]
    inputs += [g.numbers(each, "float32") for each in (0.5, 0.0, 0.1)[: 2 + soft]]
    kinds = ["int32", *["float32"] * soft, "int32"]
    g.op(name, inputs, [g.tensor(kind=each) for each in kinds])


@operator("DENSIFY")
def densify(g, name):
    rows, columns = schema.DimensionMetadataT(), schema.DimensionMetadataT()
    rows.denseSize, columns.format = 2, schema.DimensionType.SPARSE_CSR
    columns.arraySegments, columns.arrayIndices = schema.Int32VectorT(), schema.Int32VectorT()
    columns.arraySegments.values, columns.arrayIndices.values = [0, 2, 3], [0, 3, 1]
    columns.arraySegmentsType = columns.arrayIndicesType = schema.SparseIndexVector.Int32Vector
    sparse = g.tensor([2, 4], data=[1, 2, 3])
    g.subgraph.tensors[sparse].sparsity = layout = schema.SparsityParametersT()
    layout.traversalOrder, layout.dimMetadata = [0, 1], [rows, columns]
    inputs = [g.input([g.size(), 4]), g.op(name, [sparse], [g.tensor([2, 4])]), -1]
    g.op("FULLY_CONNECTED", inputs, keepNumDims=False)


def matrix(g, rows, columns):
    return weights(g, [rows, columns], rows)[0]


def rnn_cell(g, batch, width, units):
    inputs = [matrix(g, units, width), matrix(g, units, units), g.constant([units])]
    return [*inputs, g.tensor([batch, units], state=True)]


@operator("RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN", f"{FLOAT} dynamic-range")
def rnn(g, name):
    (batch, steps, width, units), fields = [g.size() for _ in range(4)], {}
    x = g.input([batch, width] if name == "RNN" else [batch, steps, width])
    inputs, outputs = [x, *rnn_cell(g, batch, width, units)], [g.tensor()]
    if name.startswith("BI"):
        inputs += [*rnn_cell(g, batch, width, units), -1, -1, -1]
        fields, outputs = {"mergeOutputs": False}, [*outputs, g.tensor()]
    kind = {"R": "RNN", "U": "SequenceRNN", "B": "BidirectionalSequenceRNN"}[name[0]]
    g.op(name, inputs, outputs, kind, fusedActivationFunction=TANH, **fields)


def lstm_cell(g, width, units):
    gates = [matrix(g, units, each) for each in [width] * 4 + [units] * 4]
    return [*gates, -1, -1, -1, *(g.constant([units]) for _ in range(4)), -1, -1]


@operator("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM", f"{FLOAT} dynamic-range")
def lstm(g, name):
    (batch, steps, width, units), ways = [g.size() for _ in range(4)], 1 + name.startswith("BI")
    inputs = [g.input([batch, width] if name == "LSTM" else [batch, steps, width])]
    inputs += [each for _ in range(ways) for each in lstm_cell(g, width, units)]
    inputs += [g.tensor([batch, units], state=True) for _ in range(2 * ways)]
    inputs += [-1] * (9 if ways == 2 else 4)
    kind = name.title().replace("_", "").replace("Lstm", "LSTM")
    fields = {"fusedActivationFunction": TANH} | ({} if name == "LSTM" else {"timeMajor": False})
    g.op(name, inputs, [g.tensor() for _ in range(ways)], kind, **fields)


@operator("SVDF")
def svdf(g, name):
    batch, width, units, memory = (g.size() for _ in range(4))
    inputs = [g.input([batch, width]), g.constant([units * 2, width])]
    inputs += [g.constant([units * 2, memory]), g.constant([units])]
    g.op(name, [*inputs, g.tensor([batch, memory * units * 2], state=True)], None, "SVDF", rank=2)


@operator("network", WEIGHTED)
def network(g, _):
    """So that a wrong shape shows only some layers on, and in a graph that XNNPACK rewrites."""
    x = g.input([1, g.size(30, 20), g.size(30, 20), depth := g.pick(3, 8)])
    layers = [(convolution, "CONV_2D"), (depthwise, "DEPTHWISE_CONV_2D"), (pool, "MAX_POOL_2D")]
    for _ in range(g.size(2)):
        if g.chance(0.4):
            x = g.op("PAD", [x, g.numbers([[0, 0], [1, 1], [0, 1], [0, 0]], fixed=True)])
        make, name = g.pick(*layers)
        x, depth = make(g, name, x, depth)
        other, options = g.pick(("ADD", "Add"), ("MUL", "Mul"), ("PRELU", None), ("MAXIMUM", None))
        x = g.op(other, [x, g.constant([depth])], options=options)
    if g.chance():
        x = g.op("MEAN", [x, g.numbers([1, 2], fixed=True)], options="Reducer", keepDims=g.chance())
    else:
        x = g.op("RESHAPE", [x, g.numbers([1, -1, depth], fixed=True)])
    dense(g, "FULLY_CONNECTED", x, depth)


@operator("network-with-branches", QUANTIZED)
def branches(g, _):
    """Tensors have several readers, so one that is overwritten too soon changes the result."""
    depth = g.pick(3, 8, 20)
    made = [g.op("RELU6", [g.input([1, g.size(9), g.size(9), depth])])]
    for _ in range(g.size(16, 8)):
        x, y = g.pick(*made[-2:]), g.pick(*made)
        name = g.pick("ADD", "SUB", "MAXIMUM", "PRELU", "RELU_N1_TO_1", "CONV_2D")
        if name == "CONV_2D":
            inputs = [x, *weights(g, [depth, 1, 1, depth], depth)]
            made.append(g.op(name, inputs, options="Conv2D", strideH=1, strideW=1))
        else:
            others = {"PRELU": [g.constant([depth])], "RELU_N1_TO_1": []}.get(name, [y])
            made.append(g.op(name, [x, *others], **OPTIONS.get(name, {})))
    read = {each for op in g.subgraph.operators for each in op.inputs}
    g.subgraph.outputs = [each for each in made if each not in read]
