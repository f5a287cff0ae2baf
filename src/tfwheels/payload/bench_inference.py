"""The workload for tflite-runtime: a model, fed seeded noise. See bench_round.py."""

import time
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Callable, Dict, List, Tuple

import numpy as np

PACKAGE = "ai_edge_litert" if find_spec("ai_edge_litert") else "tflite_runtime"
Interpreter = import_module(PACKAGE + ".interpreter").Interpreter


def precision(interpreter: Any) -> str:
    """int8 if any op's result is quantized, and dynamic-range if only weights are."""
    tensors = interpreter.get_tensor_details()
    quantized = {
        each["index"] for each in tensors if len(each["quantization_parameters"]["scales"])
    }
    results = {index for op in interpreter._get_ops_details() for index in op["outputs"]}
    return "int8" if quantized & results else "dynamic-range" if quantized else "float"


def noise(tensor: Dict[str, Any], random: Any) -> Any:
    shape, dtype = tensor["shape"], np.dtype(tensor["dtype"])
    if dtype.kind == "f":
        return random.uniform(-1, 1, shape).astype(dtype)
    if dtype.kind not in "iub":
        raise SystemExit("The input {} is not of numbers.".format(tensor["name"]))
    if dtype.kind != "b" and (tensor["quantization"][0] or dtype.itemsize == 1):
        return random.randint(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape, dtype)
    return random.randint(0, 2, shape, dtype)  # Tokens, masks and indices: 0 and 1 are in range.


def real(interpreter: Any, tensor: Dict[str, Any]) -> Any:
    scale, zero = tensor["quantization"]
    values = interpreter.get_tensor(tensor["index"])
    if values.dtype.kind not in "fiub":
        return np.frombuffer(repr(values.tolist()).encode(), np.uint8)
    return (values.astype(float) - zero) * (scale or 1)


def by_operator(infer: Callable[[], None], so_far: Callable[[], Any]) -> Dict[str, float]:
    """The seconds that each kind takes in an inference other than the first."""
    before, runs, end = so_far(), 0, time.perf_counter() + 1
    while not runs or time.perf_counter() < end:
        infer()
        runs += 1
    return {name: max(0, total - before.get(name, 0)) / runs for name, total in so_far().items()}


def prepare(
    threads: int, model: str, profile: str = ""
) -> Tuple[Callable[[], None], List[Any], Dict[str, Any]]:
    described, random = Interpreter(model_path=model), np.random.RandomState(1)
    facts: Dict[str, Any] = {"precision": precision(described)}
    inputs = {each["index"]: noise(each, random) for each in described.get_input_details()}
    del described
    start = time.perf_counter()
    interpreter = Interpreter(model_path=model, num_threads=threads)
    so_far = interpreter._interpreter.TimeOperators() if profile else None
    interpreter.allocate_tensors()

    def infer() -> None:
        for index, values in inputs.items():  # An inference may reuse its inputs' memory.
            interpreter.set_tensor(index, values)
        interpreter.invoke()

    infer()  # The first also packs weights, and warms the caches.
    facts["load_seconds"] = time.perf_counter() - start
    outputs = [real(interpreter, each) for each in interpreter.get_output_details()]
    if so_far:
        facts["operators"] = by_operator(infer, so_far)
    return infer, outputs, facts
