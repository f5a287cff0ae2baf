"""Runs a model as an application would, and with the reference kernels: try_model.py PACKAGES MODEL

What it finds is in report.json, which is written after each stage in case the next one crashes.
The outputs are in files beside it.
"""

import json
import os
import runpy
import site
import struct
import sys
from importlib import import_module
from typing import Any, Dict, List

SIZES = (16, 224, 4096)  # To try for the axes that a model leaves open.
MOST_ELEMENTS = 2**22


def custom_operators(model: bytes) -> List[str]:
    """From the file itself, since the interpreter stops at the first that it lacks."""

    def read(kind: str, at: int) -> int:
        return int(struct.unpack_from("<" + kind, model, at)[0])

    def follow(at: int) -> int:
        return at + read("I", at)

    def second_field(table: int) -> range:
        """The places of its bytes, if it is a string, or of its first bytes if it is a vector."""
        layout = table - read("i", table)
        offset = read("H", layout + 6) if read("H", layout) > 6 else 0
        at = follow(table + offset) if offset else 0
        return range(at + 4, at + 4 + (read("I", at) if at else 0))

    codes = second_field(follow(0))
    names = (second_field(follow(codes.start + 4 * index)) for index in range(len(codes)))
    return sorted({model[it.start : it.stop].decode(errors="replace") for it in names if it})


def outside(operators: List[Dict[str, Any]]) -> List[str]:
    """A delegate's node hides those that lie between its inputs and its outputs."""
    own = [each for each in operators if each["op_name"] != "DELEGATE"]
    delegates = [each for each in operators if each["op_name"] == "DELEGATE"]
    made = {index for each in delegates for index in each["outputs"]}
    given = {index for each in delegates for index in each["inputs"]} - made
    needed, hidden = made | given, set()
    for each in own[::-1] * 2:  # An assignment has no output. It goes where its variable is read.
        assigns = each["op_name"] == "ASSIGN_VARIABLE"
        if needed & (set(each["inputs"][:1]) if assigns else set(each["outputs"]) - given):
            hidden.add(each["index"])
            needed.update(each["inputs"])
    return [each["op_name"] for each in own if each["index"] not in hidden]


def nudged(tensor: Dict[str, Any], values: Any, random: Any) -> Any:
    """Each value moves by up to one step of an 8-bit grid. Tokens and indices stay."""
    steps = random.randint(-1, 2, values.shape)
    if values.dtype.kind == "f":
        return (values + steps / 128).astype(values.dtype)
    moved = (values + steps).clip(values.min(), values.max())
    return moved.astype(values.dtype) if tensor["quantization"][0] else values


def main(packages: str, path: str) -> None:
    site.addsitedir(packages)
    np = import_module("numpy")
    shared = runpy.run_path(os.path.join(os.path.dirname(__file__), "bench_inference.py"))
    runtime, report = import_module("tflite_runtime.interpreter"), {}

    def note(**facts: Any) -> None:
        report.update(facts)
        with open("report.json", "w") as file:
            json.dump(report, file)

    def load(resolver: str) -> Any:
        kind = runtime.OpResolverType[resolver]
        return runtime.Interpreter(model_path=path, experimental_op_resolver_type=kind)

    def run(resolver: str, size: int, name: str) -> Any:
        it, random = load(resolver), np.random.RandomState(1)
        for each in it.get_input_details() if size else ():
            shape = [size if n < 0 else n for n in each["shape_signature"]]
            shape[:-1] = [*each["shape"][:1], *shape[1:]][:-1]  # The batch stays as it is.
            if np.prod(shape, dtype=float) <= MOST_ELEMENTS:
                it.resize_tensor_input(each["index"], np.array(shape, np.int32))
        it.allocate_tensors()
        for each in it.get_input_details():
            values = shared["noise"](each, random)
            if name == "nudged":
                values = nudged(each, values, np.random.RandomState(2))
            it.set_tensor(each["index"], values)
        it.invoke()
        for index, each in enumerate(it.get_output_details()):
            shared["real"](it, each).astype("=f8").tofile("{}-{}.f8".format(name, index))
        return it

    note(stage="load")
    try:
        described = load("AUTO")
        with open(path, "rb") as file:
            note(stage="run", custom=custom_operators(file.read()))
        note(precision=shared["precision"](described))
        is_open = any(-1 in each["shape_signature"][1:] for each in described.get_input_details())
        sizes = [0, *SIZES] if is_open else [0]
        for size in sizes:
            try:
                it = run("AUTO", size, "usual")
                break
            except (RuntimeError, ValueError):
                if size == sizes[-1]:
                    raise
        note(
            stage="reference",
            operators=len(described._get_ops_details()),
            outside=outside(it._get_ops_details()),
            shapes=[each["shape"].tolist() for each in it.get_input_details()],
            outputs=len(it.get_output_details()),
        )
        run("BUILTIN_REF", size, "reference")
        if report["precision"] == "int8":
            run("BUILTIN_REF", size, "nudged")
        note(stage="done")
    except (RuntimeError, ValueError, SystemExit) as error:
        note(error=str(error).strip())


if __name__ == "__main__":
    main(*sys.argv[1:])
