"""Holds the C library to what the wheel did without XNNPACK: c_library.py LIBRARY CASES OURS"""

import ctypes
import sys
from collections import Counter
from ctypes import c_int, c_size_t, c_void_p

from judge import answered, records

library = ctypes.CDLL(sys.argv[1])


def call(name, result, *arguments):
    function = getattr(library, f"TfLite{name}")
    function.restype = result
    value = function(*arguments)
    return c_void_p(value) if result is c_void_p else value


def run(it, inputs):
    """The bytes of the first output, or None if the inputs are refused."""
    for place, (_, shape, _) in enumerate(inputs):
        dims = (c_int * len(shape))(*shape)
        assert not call("InterpreterResizeInputTensor", c_int, it, place, dims, len(shape))
    if call("InterpreterAllocateTensors", c_int, it):
        return None
    for place, (_, _, data) in enumerate(inputs):
        tensor = call("InterpreterGetInputTensor", c_void_p, it, place)
        assert not call("TensorCopyFromBuffer", c_int, tensor, data, c_size_t(len(data)))
    if call("InterpreterInvoke", c_int, it):
        return None
    tensor = call("InterpreterGetOutputTensor", c_void_p, it, 0)
    data, size = call("TensorData", c_void_p, tensor), call("TensorByteSize", c_size_t, tensor)
    return ctypes.string_at(data, size) if size else b""


counts = Counter()
for case, ours in zip(records(sys.argv[2]), records(sys.argv[3]), strict=True):
    if "/string/" in case["name"]:
        continue
    model = call("ModelCreate", c_void_p, case["model"], c_size_t(len(case["model"])))
    options = call("InterpreterOptionsCreate", c_void_p)
    call("InterpreterOptionsSetNumThreads", None, options, case["threads"])
    it = call("InterpreterCreate", c_void_p, model, options)
    for inputs, outcome in zip(case["steps"], ours["builtin"], strict=True):
        expected = outcome[0][2] if answered(outcome) else None
        assert run(it, inputs) == expected, case["name"]
        counts["computed" if answered(outcome) else "refused"] += 1
    call("InterpreterDelete", None, it)
print(dict(counts))
