"""Runs single operators on seeded shapes and quantizations: lite_operators.py OUT.npz [THEIRS.npz]

Given another runtime's results, it fails on any that differs.
A result is named OPERATOR/PRECISION/SEED/RUN. Odd seeds use two threads. Runs after the first go
through the model's signature, with its inputs resized.
"""

import sys
from functools import partial

import numpy as np
from lite_graph import CONV, DENSE, DEPTHWISE, MEAN, Graph

FLOAT, INT8, UINT8, DYNAMIC = "float32", "int8", "uint8", "dynamic-range"
SIGNED, EVERY = (FLOAT, INT8), (FLOAT, INT8, UINT8)
SAME, TANH = 0, 4
SEEDS = 20


class Case(Graph):
    def __init__(self, precision, seed):
        super().__init__(np.random.RandomState(seed))
        self.precision, self.kind = precision, FLOAT if precision == DYNAMIC else precision
        self.inputs, self.resizes = [], True

    def size(self, most, least=1):
        return int(self.random.randint(least, most + 1))

    def shape(self, rank=4):
        return [self.size(2), *(self.size(9) for _ in range(rank - 2)), self.size(70)]

    def grid(self, reach=1.0):
        """A scale and a zero point, as for int8."""
        return reach * self.random.uniform(0.7, 1.4) / 127, self.size(30, -30)

    def value(self, shape, grid=None, constant=False):
        if self.kind == FLOAT:
            data = self.random.uniform(-1, 1, shape) if constant else None
            return self.tensor(shape, data=data)
        (scale, zero), shift = grid or self.grid(), 128 * (self.kind == UINT8)
        data = self.random.randint(-128, 128, shape) + shift if constant else None
        return self.tensor(shape, self.kind, data, [scale], zero=zero + shift)

    def input(self, shape, grid=None):
        self.inputs.append(self.value(shape, grid))
        return self.inputs[-1]

    def numbers(self, values):
        return self.tensor(np.shape(values), "int32", values)

    def filter(self, shape, axis, input_scale, per_channel=True):
        """With its bias."""
        channels, fan_in = shape[axis], np.prod(shape) // shape[axis]
        bias = self.random.uniform(-0.1, 0.1, channels)
        if self.precision == FLOAT:
            data = self.random.uniform(-1, 1, shape) / np.sqrt(fan_in)
            return self.tensor(shape, data=data), self.tensor([channels], data=bias)
        if self.precision == UINT8:
            weights = self.value(shape, (1 / 127 / np.sqrt(fan_in), 0), constant=True)
        else:
            weights = self.weights(shape, channels if per_channel else 1, axis, fan_in)
        if self.precision == DYNAMIC:
            return weights, self.tensor([channels], data=bias)
        scales = self.tensors[weights][4][2] * input_scale
        return weights, self.tensor([channels], "int32", bias / scales, scales)


def unary(code, case, *options, positive=False, out=None):
    shape = case.shape(case.size(5, 2))
    x = case.input(shape, (case.grid(2)[0], -128) if positive else case.grid(3))
    if positive and case.kind == FLOAT:
        x = case.op((101, 0), [x], case.value(shape))
    return case.op(code, [x], case.value(shape, out or case.grid(3)), *options)


def binary(code, case, same_grid=False):
    """The second operand may be broadcast, constant, the first again, or on a far finer grid."""
    shape, grid, form = case.shape(), case.grid(), case.size(5)
    x = case.input(shape, grid)
    other = grid if same_grid else case.grid(1e-4 if form == 5 else 1)
    if form == 1:
        y = case.value(shape[case.size(4, 2) :], other, constant=True)
    else:
        y = x if form == 2 else case.input([*shape[:-1], 1] if form == 3 else shape, other)
    return case.op(code, [x, y], case.value(shape, grid if same_grid else case.grid(2)))


def large(make, case):
    """Of a size at which our table of the operator's results is used."""
    case.shape = lambda: [case.size(2), case.size(24, 16), case.size(24, 16), case.size(50, 32)]
    return make(case)


def builtin(make, case):
    case.resolver = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
    return make(case)


def prelu(case):
    shape = case.shape()
    x, slopes = case.input(shape), case.value([1, 1, shape[-1]], constant=True)
    return case.op((54, 0), [x, slopes], case.value(shape))


def strided(shape, stride, channels):
    return [shape[0], *(-(-each // stride) for each in shape[1:3]), channels]


def convolution(case, depthwise=False):
    shape, grid, stride, times = case.shape(), case.grid(), case.size(2), case.size(2)
    window, x = [case.size(5), case.size(5)], case.input(shape, grid)
    channels = shape[3] * times if depthwise else case.size(40)
    y = case.value(strided(shape, stride, channels), case.grid(2))
    if depthwise:
        weights = case.filter([1, *window, channels], 3, grid[0])
        return case.op(DEPTHWISE, [x, *weights], y, SAME, stride, stride, times, case.size(1, 0))
    weights = case.filter([channels, *window, shape[3]], 0, grid[0])
    return case.op(CONV, [x, *weights], y, SAME, stride, stride, case.size(1, 0))


def square_depthwise(case):
    """Rows of several blocks. Half have whole vectors of channels."""
    channels = case.size(70) if case.size(1, 0) else 8 * case.size(9)
    shape, grid = [case.size(2), case.size(7), case.size(40), channels], case.grid()
    side, stride = 1 + 2 * case.size(2), case.size(2)
    x, y = case.input(shape, grid), case.value(strided(shape, stride, channels), case.grid(2))
    weights = case.filter([1, side, side, channels], 3, grid[0])
    return case.op(DEPTHWISE, [x, *weights], y, SAME, stride, stride, 1, case.size(1, 0))


def padded_depthwise(case):
    """XNNPACK merges the padding into it, on any side and of any width. Some rows are long."""
    shape, grid = [1, case.size(6, 5), case.size(150, 5), 4 * case.size(7)], case.grid()
    pads = [[0, 0], *([case.size(3, 0) for _ in "lr"] for _ in "yx"), [0, 0]]
    window, stride = [case.size(5, 3), 1 + 2 * case.size(2)], case.size(2)
    padded = np.add(shape, np.sum(pads, 1))
    x = case.op((34, 0), [case.input(shape, grid), case.numbers(pads)], case.value(padded, grid))
    out = strided(np.subtract(padded, [0, window[0] - 1, window[1] - 1, 0]), stride, shape[3])
    weights = case.filter([1, *window, shape[3]], 3, grid[0])
    return case.op(DEPTHWISE, [x, *weights], case.value(out, case.grid(2)), 1, stride, stride, 1)


def fanning_depthwise(case):
    """The first layer of many small models: one channel in, and several out."""
    shape, grid, times = [case.size(2), case.size(20), case.size(20), 1], case.grid(), case.size(20)
    x, stride = case.input(shape, grid), case.size(2)
    y = case.value(strided(shape, stride, times), case.grid(2))
    weights = case.filter([1, case.size(10), case.size(8), times], 3, grid[0])
    return case.op(DEPTHWISE, [x, *weights], y, SAME, stride, stride, times)


def wide_convolution(case):
    """As over sound: few channels and a long window, with or without padding, perhaps dilated."""
    shape, grid = [case.size(2), case.size(9, 5), case.size(90, 40), case.size(17)], case.grid()
    window, padding = [case.size(3), case.size(40)], case.size(1, 0)
    stride, gap = (1, 2) if case.size(3) == 1 else (case.size(5), 1)
    unpadded = np.subtract(shape, [0, (window[0] - 1) * gap, window[1] - 1, 0])
    out = strided(shape if padding == SAME else unpadded, stride, case.size(40))
    x, y = case.input(shape, grid), case.value(out, case.grid(2))
    weights = case.filter([out[3], *window, shape[3]], 0, grid[0])
    return case.op(CONV, [x, *weights], y, padding, stride, stride, 0, 1, gap)


def deep_convolution(case):
    """Each output is a sum of up to 12,600 products."""
    shape, grid = [1, case.size(4), case.size(5), case.size(1400, 400)], case.grid()
    x, y = case.input(shape, grid), case.value([*shape[:3], n := case.size(40)], case.grid(2))
    return case.op(CONV, [x, *case.filter([n, 3, 3, shape[3]], 0, grid[0])], y, SAME, 1, 1)


def transposed_convolution(case):
    case.resizes, shape, grid, stride = False, case.shape(), case.grid(), case.size(3)
    out = [shape[0], shape[1] * stride, shape[2] * stride, case.size(40)]
    window = [case.size(4, stride), case.size(4, stride)]
    weights, bias = case.filter([out[3], *window, shape[3]], 0, grid[0])
    inputs = [case.numbers(out), weights, case.input(shape, grid), bias]
    return case.op((67, 49), inputs, case.value(out, case.grid(2)), SAME, stride, stride)


def dense(case, deepest=70):
    shape, grid, channels = [case.size(14), case.size(deepest)], case.grid(), case.size(70)
    x, y = case.input(shape, grid), case.value([shape[0], channels], case.grid(2))
    weights = case.filter([channels, shape[1]], 0, grid[0], per_channel=False)
    return case.op(DENSE, [x, *weights], y)


def pool(code, case):
    shape, grid, stride = case.shape(), case.grid(), case.size(3)
    x, y = case.input(shape, grid), case.value(strided(shape, stride, shape[3]), grid)
    return case.op(code, [x], y, SAME, stride, stride, case.size(4), case.size(4), case.size(1, 0))


def halving_pool(case):
    shape, grid = [*case.shape()[:3], 4 * case.size(9)], case.grid()
    x, y = case.input(shape, grid), case.value(strided(shape, 2, shape[3]), grid)
    return case.op((17, 5), [x], y, SAME, 2, 2, 2, 2, case.size(3, 0) % 2)


def concatenation(case):
    shape, grid, axis = case.shape(), case.grid(), case.size(3)
    shape[axis], count = case.size(2), case.size(7, 2)
    inputs = [case.input(shape, grid) for _ in range(count)]
    shape[axis] *= count
    return case.op((2, 10), inputs, case.value(shape, grid), axis - 4 * case.size(1, 0))


def fourier(case):
    """Of several frames of sound, or of images. Its result is the magnitudes."""
    frames, sizes = case.size(5), [1 if case.size(2, 0) else 4, 2 ** case.size(11)]
    x, out = case.input([frames, sizes[0], case.size(sizes[1] + 9)]), [frames, sizes[0], 0]
    out[2] = sizes[1] // 2 + 1
    y = case.op((131, 0), [x, case.numbers(sizes)], case.tensor(out, "complex64"))
    return case.op((135, 0), [y], case.value(out))


def product(case):
    batch, (m, k, n) = [case.size(2), case.size(3)], (case.size(40) for _ in range(3))
    flip_x, flip_y = case.size(1, 0), case.size(1, 0)
    x = case.input([*batch, *[m, k][:: -1 if flip_x else 1]])
    y = case.input([*batch, *[k, n][:: -1 if flip_y else 1]])
    z = case.value([*batch, m, n], case.grid(np.sqrt(k)))
    return case.op((126, 101), [x, y], z, flip_x, flip_y)


def mean(case):
    shape = case.shape()
    axes = [[1, 2], [3], [1]][case.size(2, 0)]
    kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
    return case.op(MEAN, [case.input(shape), case.numbers(axes)], case.value(kept), 1)


def pad(case):
    shape, grid = case.shape(case.size(5, 2)), case.grid()
    pads = [[case.size(3, 0) * bool(axis) for _ in "lr"] for axis in range(len(shape))]
    pads = [each if case.size(2, 0) else [0, 0] for each in pads]
    x, y = case.input(shape, grid), case.value(np.add(shape, np.sum(pads, 1)), grid)
    return case.op((34, 0), [x, case.numbers(pads)], y)


def mirror_pad(case):
    shape, grid, symmetric = case.shape(case.size(5, 2)), case.grid(), case.size(1, 0)
    pads = [[case.size(size - 1 + symmetric, 0) for _ in "lr"] for size in shape]
    pads = [each if axis and case.size(2, 0) else [0, 0] for axis, each in enumerate(pads)]
    x, y = case.input(shape, grid), case.value(np.add(shape, np.sum(pads, 1)), grid)
    return case.op((100, 77), [x, case.numbers(pads)], y, symmetric)


def transpose(case):
    shape, grid = case.shape(), case.grid()
    order = [0, *case.random.permutation(3) + 1]
    x, y = case.input(shape, grid), case.value(np.take(shape, order), grid)
    return case.op((39, 0), [x, case.numbers(order)], y)


def lstm(case):
    case.resizes, whole = False, case.precision == INT8
    batch, steps, width, cells = case.size(2), case.size(6), case.size(50), case.size(50)
    x, hidden = case.input([batch, steps, width], (1 / 127, 3)), (1 / 127, -2)
    given = [case.filter([cells, width], 0, 1 / 127, per_channel=False) for _ in range(4)]
    own = [case.filter([cells, cells], 0, 1 / 127, per_channel=False)[0] for _ in range(4)]
    output, cell = case.value([batch, cells], hidden), case.tensor([batch, cells], state=True)
    case.tensors[output][5] = case.tensors[cell][5]
    if whole:
        case.tensors[cell] = case.tensors[
            case.tensor([batch, cells], "int16", scales=[2**-11], state=True)
        ]
        case.intermediates = [case.tensor([0]) for _ in range(4)] + [case.value([0], hidden)]
    weights, biases = zip(*given, strict=True)
    inputs = [x, *weights, *own, -1, -1, -1, *biases, -1, -1, output, cell, -1, -1, -1, -1]
    y = case.value([batch, steps, cells], hidden)
    return case.op((44, 71), inputs, y, TANH, 10.0, 0.0, 0, case.size(1, 0))


CASES = {
    "abs": (partial(unary, (101, 0)), SIGNED),
    "add": (partial(binary, (0, 11)), EVERY),
    "average_pool": (partial(pool, (1, 5)), EVERY),
    "batch_matmul": (product, SIGNED),
    "concatenation_builtin": (partial(builtin, concatenation), EVERY),
    "conv": (convolution, (*EVERY, DYNAMIC)),
    "conv_deep": (deep_convolution, (*EVERY, DYNAMIC)),
    "conv_transposed": (transposed_convolution, EVERY),
    "conv_wide": (wide_convolution, (*EVERY, DYNAMIC)),
    "depthwise": (partial(convolution, depthwise=True), (*EVERY, DYNAMIC)),
    "depthwise_builtin": (partial(builtin, square_depthwise), (FLOAT,)),
    "depthwise_fanning": (fanning_depthwise, (*EVERY, DYNAMIC)),
    "depthwise_padded": (padded_depthwise, EVERY),
    "depthwise_square": (square_depthwise, (*EVERY, DYNAMIC)),
    "exp": (partial(unary, (47, 0), out=(0.1, -128)), SIGNED),
    "fourier": (fourier, (FLOAT,)),
    "fully_connected": (dense, (*EVERY, DYNAMIC)),
    "fully_connected_deep": (partial(dense, deepest=12_000), (*EVERY, DYNAMIC)),
    "gelu": (lambda case: unary((150, 116), case, case.size(1, 0)), EVERY),
    "hard_swish": (partial(unary, (117, 0)), EVERY),
    "leaky_relu": (lambda case: unary((98, 75), case, 0.2), EVERY),
    "log_softmax": (partial(unary, (50, 0), out=(16 / 256, 127)), SIGNED),
    "logistic": (partial(unary, (14, 0), out=(1 / 256, -128)), EVERY),
    "lstm": (lstm, (*SIGNED, DYNAMIC)),
    "max_pool": (partial(pool, (17, 5)), EVERY),
    "max_pool_halving": (halving_pool, (FLOAT,)),
    "maximum": (partial(binary, (55, 0), same_grid=True), EVERY),
    "maximum_builtin": (partial(builtin, partial(binary, (55, 0))), (FLOAT,)),
    "mean": (mean, EVERY),
    "minimum": (partial(binary, (57, 0), same_grid=True), EVERY),
    "minimum_builtin": (partial(builtin, partial(binary, (57, 0))), (FLOAT,)),
    "mirror_pad": (mirror_pad, EVERY),
    "mul": (partial(binary, (18, 21)), EVERY),
    "pad": (pad, EVERY),
    "pad_builtin": (partial(builtin, pad), EVERY),
    "prelu": (prelu, EVERY),
    "prelu_large": (partial(large, prelu), EVERY),
    "relu": (partial(unary, (19, 0)), EVERY),
    "relu6": (partial(unary, (21, 0)), EVERY),
    "rsqrt": (partial(unary, (76, 0), positive=True), SIGNED),
    "softmax": (lambda case: unary((25, 9), case, 1.0, out=(1 / 256, -128)), EVERY),
    "squared_difference": (partial(binary, (99, 0)), SIGNED),
    "squared_difference_large": (partial(large, partial(binary, (99, 0))), (INT8,)),
    "sub": (partial(binary, (41, 28)), EVERY),
    "sub_large": (partial(large, partial(binary, (41, 28))), EVERY),
    "tanh": (partial(unary, (28, 0), out=(1 / 128, 0)), EVERY),
    "transpose": (transpose, EVERY),
}


def results():
    for name, (make, precisions) in CASES.items():
        for precision, seed in ((each, seed) for each in precisions for seed in range(SEEDS)):
            case = Case(precision, seed)
            ends = (case.inputs, make(case), 1 + seed % 2)
            resized = case.run_resized(*ends, (3, 1)) if case.resizes else []
            for run, values in enumerate([case.run(*ends), *(each["out"] for each in resized)]):
                yield f"{name}/{precision}/{seed}/{run}", values


def agree(name, ours, theirs):
    """A quantized result may round the other way. Dynamic-range kernels quantize differently."""
    if ours.shape != theirs.shape:
        return False
    error = ours.astype(float) - theirs
    if ours.dtype != FLOAT:
        return abs(error).max() <= 1
    return np.linalg.norm(error) <= (0.03 if DYNAMIC in name else 1e-5) * np.linalg.norm(theirs)


if __name__ == "__main__":
    np.savez(sys.argv[1], **(ours := dict(results())))
    for theirs in map(np.load, sys.argv[2:]):
        if differing := [name for name in ours if not agree(name, ours[name], theirs[name])]:
            sys.exit(f"These differ: {' '.join(differing)}")
        print(f"{len(ours)} results agree")
