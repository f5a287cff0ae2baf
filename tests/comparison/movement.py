"""Operators that move, select or make elements."""

import numpy as np
from catalog import FLOAT, NUMBERS, QUANTIZED, operator


@operator("RESHAPE", NUMBERS)
def reshape(g, name):
    shape = g.shape()
    new = g.pick([-1], shape[::-1], [-1, *shape[-1:]], [1, -1, *shape[2:]], [*shape, 1])
    g.op(name, [g.input(shape), g.numbers(new)])


@operator("SQUEEZE", NUMBERS)
def squeeze(g, name):
    g.op(name, [g.input([1, *g.shape(g.size(7, 0))])], squeezeDims=g.pick([], [0]))


@operator("EXPAND_DIMS", NUMBERS)
def expand(g, name):
    shape = g.shape(g.size(7, 0))
    g.op(name, [g.input(shape), g.numbers(g.axis([*shape, 1]))])


@operator("TRANSPOSE", NUMBERS)
def transpose(g, name):
    shape = g.shape(least=1)
    order = g.random.permutation(len(shape)) - len(shape) * g.chance(0.1)
    g.op(name, [g.input(shape), g.numbers(order)])


@operator("CONCATENATION", NUMBERS)
def concatenation(g, name):
    shape = g.shape(least=1)
    other, axis = list(shape), g.axis(shape)
    other[axis] = g.size(3, 0)
    g.op(name, [g.input(shape), *(g.operand(other) for _ in range(g.size(3)))], axis=axis)


@operator("PACK", NUMBERS)
def pack(g, name):
    shape, count = g.shape(g.size(7, 0)), g.size(3)
    inputs = [g.input(shape) for _ in range(count)]
    g.op(name, inputs, valuesCount=count, axis=g.axis([*shape, 1]))


@operator("UNPACK SPLIT SPLIT_V", NUMBERS)
def split(g, name):
    shape, count = g.shape(least=1), g.size(4)
    outputs, axis = [g.tensor() for _ in range(count)], g.axis(shape)
    shape[axis] = count * (1 if name == "UNPACK" else 2)
    if name == "UNPACK":
        g.op(name, [g.input(shape)], outputs, num=count, axis=axis)
    elif name == "SPLIT":
        g.op(name, [g.numbers(axis), g.input(shape)], outputs, numSplits=count)
    else:
        sizes = g.numbers([g.pick(2, -1), *[2] * (count - 1)])
        g.op(name, [g.input(shape), sizes, g.numbers(axis)], outputs, numSplits=count)


@operator("PAD PADV2", NUMBERS)
def pad(g, name):
    shape = g.shape(least=1)
    pads = [[g.pick(0, 0, 1, 2), g.pick(0, 0, 1)] for _ in shape]
    g.op(name, [g.input(shape), g.numbers(pads), *[g.operand([]) for _ in name[3:4]]])


@operator("MIRROR_PAD", f"{QUANTIZED} int32")
def mirror_pad(g, name):
    shape, symmetric = g.shape(g.size(5)), g.size(1, 0)
    pads = [[g.size(max(size - 1 + symmetric, 0), 0) for _ in "lr"] for size in shape]
    pads[-1][0] += 2 * g.chance(0.2)  # More than there is to reflect.
    g.op(name, [g.input(shape), g.numbers(pads)], mode=symmetric)


@operator("STABLEHLO_PAD")
def pad_between(g, name):
    shape = g.shape(least=1)
    low, high, inner = ([g.size(1, 0) for _ in shape] for _ in range(3))
    inputs = [g.input(shape), g.operand([])]
    g.op(name, inputs, edgePaddingLow=low, edgePaddingHigh=high, interiorPadding=inner)


@operator("DILATE")
def dilate(g, name):
    shape = g.shape(least=1)
    g.op(name, [g.input(shape), g.numbers([g.size(2) for _ in shape]), g.operand([])])


@operator("SLICE", NUMBERS)
def slice_of(g, name):
    shape = g.shape(least=1)
    begin = [g.size(max(each - 1, 0), 0) for each in shape]
    sizes = [g.pick(-1, n - at, min(1, n)) for n, at in zip(shape, begin, strict=True)]
    g.op(name, [g.input(shape), g.numbers(begin), g.numbers(sizes)])


@operator("STRIDED_SLICE", NUMBERS)
def strided_slice(g, name):
    shape, plain = g.shape(g.pick(g.size(5), None), least=1), g.chance(0.6)
    begin = [g.pick(0, 0, 1, -1, -2) for _ in shape]
    end = [g.pick(size, size, -1, size + 2, 2) for size in shape]
    strides = [1 if plain else g.pick(1, 1, 2, -1) for _ in shape]
    masks = {f"{each}Mask": g.size(2 ** len(shape) - 1, 0) for each in ("begin", "end")}
    if not plain:
        masks[g.pick("shrinkAxisMask", "newAxisMask", "ellipsisMask")] = g.pick(0, 1, 2)
    g.op(name, [g.input(shape), *map(g.numbers, (begin, end, strides))], **masks)


@operator("DYNAMIC_UPDATE_SLICE", f"{FLOAT} int8 int32 float16")
def update(g, name):
    shape = g.shape(least=1)
    part = [g.size(each, min(each, 1)) for each in shape]
    g.op(name, [g.input(shape), g.operand(part), g.numbers([g.size(4, -1) for _ in shape])])


@operator("TILE", f"{QUANTIZED} int32")
def tile(g, name):
    shape = g.shape(least=1)
    g.op(name, [g.input(shape), g.numbers([g.pick(1, 1, 2) for _ in shape])])


@operator("BROADCAST_TO", NUMBERS)
def broadcast_to(g, name):
    shape = g.shape()
    g.op(name, [g.input(g.broadcast(shape)), g.numbers(shape, fixed=len(shape) > 4)])


@operator("BROADCAST_ARGS", "int32")
def broadcast_shapes(g, name):
    size = g.size(8)
    g.op(name, [g.input([size], within=(1, 2)), g.input([g.size(size)], within=(1, g.pick(1, 3)))])


@operator("REVERSE_V2", NUMBERS)
def reverse(g, name):
    shape = g.shape(least=1)
    g.op(name, [g.input(shape), g.numbers([g.axis(shape)])])


@operator("REVERSE_SEQUENCE")
def reverse_sequence(g, name):
    shape = g.shape(least=2)
    lengths = g.input(shape[:1], "int32", (0, shape[1]))
    g.op(name, [g.input(shape), lengths], seqDim=1, batchDim=0)


@operator("GATHER", f"{NUMBERS} string")
def gather(g, name):
    shape = g.shape(g.size(6))
    axis = g.axis(shape) if g.type != "string" else 0
    batch = g.size(axis % len(shape), 0) * g.chance(0.3)
    indices = g.operand([*shape[:batch], *g.shape(g.size(2, 0))], "int32", (0, shape[axis] - 1))
    g.op(name, [g.input(shape), indices], axis=axis, batchDims=batch)


@operator("GATHER_ND", NUMBERS)
def gather_nd(g, name):
    shape = g.shape(least=1)
    depth = g.size(len(shape))
    indices = g.operand([*g.shape(g.size(2, 0)), depth], "int32", (0, min(shape[:depth]) - 1))
    g.op(name, [g.input(shape), indices])


@operator("SCATTER_ND")
def scatter_nd(g, name):
    shape, count = g.shape(least=1), g.size()
    depth = g.size(len(shape))
    indices = g.input([count, depth], "int32", (0, min(shape[:depth]) - 1))
    g.op(name, [indices, g.input([count, *shape[depth:]]), g.numbers(shape)])


@operator("STABLEHLO_GATHER STABLEHLO_SCATTER")
def stablehlo_rows(g, name):
    rows, width, count = g.shape(3)
    inputs = [g.input([rows, width]), g.input([count, 1], "int32", (0, rows - 1))]
    if name == "STABLEHLO_GATHER":
        dims = {"offsetDims": [1], "collapsedSliceDims": [0], "startIndexMap": [0]}
        outputs = [g.tensor([count, width])]
        g.op(name, inputs, outputs, **dims, indexVectorDim=1, sliceSizes=[1, width])
    else:
        dims = {"updateWindowDims": [1], "insertedWindowDims": [0], "scatterDimsToOperandDims": [0]}
        body = {"updateComputationSubgraphIndex": g.body("STABLEHLO_ADD", [[], []])}
        g.op(name, [*inputs, g.input([count, width])], **dims, indexVectorDim=1, **body)


@operator("SPARSE_TO_DENSE")
def sparse_to_dense(g, name):
    shape, count = g.shape(g.size(5)), g.size(3)
    indices = g.input([count, len(shape)], "int32", (0, min(shape) - 1))
    inputs = [indices, g.numbers(shape), g.input(g.pick([count], [])), g.operand([])]
    g.op(name, inputs, validateIndices=False)


@operator("ONE_HOT")
def one_hot(g, name):
    shape = g.shape(g.size(7, 0))
    inputs = [g.input(shape, "int32", (-1, 4)), g.numbers(g.size(4, 0))]
    g.op(name, [*inputs, g.operand([]), g.operand([])], axis=g.size(len(shape), -1))


@operator("MATRIX_DIAG MATRIX_SET_DIAG", QUANTIZED)
def diagonal(g, name):
    shape = g.shape(least=2)
    line = [*shape[:-2], min(shape[-2:])]
    g.op(name, [g.input(line)] if name == "MATRIX_DIAG" else [g.input(shape), g.input(line)])


@operator("SPACE_TO_DEPTH DEPTH_TO_SPACE", QUANTIZED)
def blocks(g, name):
    block = g.size(3, 2)
    factors = [1, block, block, 1] if name == "SPACE_TO_DEPTH" else [1, 1, 1, block**2]
    g.op(name, [g.input(np.multiply(g.shape(4), factors))], blockSize=block)


@operator("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", QUANTIZED)
def batches(g, name):
    shape = g.shape(g.size(4, 3))
    block = [g.size(3) for _ in shape[2:]]
    factors = [1, *block, 1] if name == "SPACE_TO_BATCH_ND" else [np.prod(block), 1, 1, 1]
    edges = [g.pick([0, 0], [each - 1, 1]) for each in block]
    x = g.input(np.multiply(shape, factors[: len(shape)]))
    g.op(name, [x, g.numbers(block), g.numbers(edges)])


@operator("SHAPE RANK WHERE UNIQUE", f"{FLOAT} int32")
def description(g, name):
    x, indices = g.input(g.shape(1 if name == "UNIQUE" else None)), g.tensor(kind="int32")
    if name == "UNIQUE":
        g.op(name, [x], [g.tensor(), indices], idxOutType=2)
    elif name == "WHERE":
        g.op(name, [x], [g.tensor(kind="int64")])
    else:
        g.op(name, [x], [indices], **{"outType": 2} if name == "SHAPE" else {})


@operator("FILL", f"{FLOAT} int32 int8 float16")
def fill(g, name):
    g.op(name, [g.numbers(g.shape()), g.input([])])


@operator("RANGE", f"{FLOAT} int32")
def range_of(g, name):
    g.op(name, [g.input([], within=(0, 3)), *(g.operand([], within=it) for it in [(2, 9), (1, 2)])])


@operator("RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL STABLEHLO_RNG_BIT_GENERATOR")
def random(g, name):
    if name == "STABLEHLO_RNG_BIT_GENERATOR":
        outputs = [g.tensor([2], "uint64"), g.tensor(g.shape(), "int32")]
        g.op(name, [g.input([2], "uint64")], outputs, algorithm=g.size(2, 0))
    elif name == "MULTINOMIAL":
        inputs = [g.input(g.shape(2)), g.numbers(g.size())]
        g.op(name, inputs, [g.tensor(kind="int64")], options="Random", seed=1, seed2=2)
    else:
        g.op(name, [g.input([g.size()], "int32", (0, 3))], options="Random", seed=1, seed2=2)
