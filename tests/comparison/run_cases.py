"""Runs cases on whichever runtime is installed: run_cases.py CASES OUTCOMES [--one-process]

Each case runs with XNNPACK and without, each time in a process of its own. It needs only NumPy.
The outcome of a step is a list of arrays, the text of an exception, or the status of a crash.
"""

import os
import pickle
import resource
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

PACKAGE = "ai_edge_litert" if find_spec("ai_edge_litert") else "tflite_runtime"
runtime = import_module(f"{PACKAGE}.interpreter")
MODES = {"xnnpack": "AUTO", "builtin": "BUILTIN_WITHOUT_DEFAULT_DELEGATES"}
PATIENCE = 4  # Seconds of CPU time, after which a case counts as hung.


def plain(array):
    """So that any version of NumPy can read it."""
    array = np.asarray(array)
    array = array.astype(bytes) if array.dtype == object else array
    return array.dtype.str, array.shape, array.tobytes()


def array(kind, shape, data):
    return np.ndarray(shape, kind, bytearray(data))


def interpreter(model, mode, **options):
    resolver = runtime.OpResolverType[MODES[mode]]
    return runtime.Interpreter(
        model_content=model, experimental_op_resolver_type=resolver, **options
    )


def invoke(it, inputs):
    places = [each["index"] for each in it.get_input_details()]
    for place, values in zip(places, inputs, strict=True):
        it.resize_tensor_input(place, values.shape)
    it.allocate_tensors()
    for place, values in zip(places, inputs, strict=True):
        it.set_tensor(place, values)
    it.invoke()
    return [it.get_tensor(each["index"]) for each in it.get_output_details()]


def through_signature(it, inputs):
    made = it.get_signature_runner()(**{f"in{place}": each for place, each in enumerate(inputs)})
    return [made[name] for name in sorted(made)]


def outcomes(case, mode):
    it, call = None, through_signature if case["signature"] else invoke
    for step in case["steps"]:
        try:
            it = it or interpreter(case["model"], mode, num_threads=case["threads"])
            yield [plain(each) for each in call(it, [array(*each) for each in step])]
        except (RuntimeError, ValueError, MemoryError) as error:
            yield str(error)


def isolated(results):
    """What a generator gives in a new process, followed by that process's status if it dies."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            with os.fdopen(writing, "wb") as pipe:
                for each in results:
                    pickle.dump(each, pipe)
                    pipe.flush()
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        received = []
        while pipe.peek(1):
            received.append(pickle.load(pipe))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return [*received, status] if status else received


def here(results, name):
    """Valgrind and QEMU are slow to fork. A report of theirs follows the name of its case."""
    print(f"case {name}", flush=True)
    return list(results)


def run(case, mode):
    if "--one-process" in sys.argv:
        return here(outcomes(case, mode), f"{case['name']} {mode}")
    return isolated(outcomes(case, mode))


if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as cases, Path(sys.argv[2]).open("wb") as out:
        while cases.peek(1):
            case = pickle.load(cases)
            pickle.dump({mode: run(case, mode) for mode in MODES}, out)
