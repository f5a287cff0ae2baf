"""Runs on the runtime under test: lite_guest.py PACKAGES RESOLVER count|time MODEL[=SHAPE]..."""

import os
import site
import sys
import time
from importlib import import_module
from pathlib import Path

packages, resolver, task, *models = sys.argv[1:]
site.addsitedir(packages)
sys.path.append(str(Path(__file__).parents[1] / "src/tfwheels/payload"))
np, workload = import_module("numpy"), import_module("bench_inference")
kind = import_module(f"{workload.PACKAGE}.interpreter").OpResolverType[resolver]
MARK = 0x7FFFFE12  # As in count_plugin.c. Its lowest bits are the usual mask.
TURN = 0.01  # Seconds.


for path, _, shape in (each.partition("=") for each in models):
    it = workload.Interpreter(path, num_threads=1, experimental_op_resolver_type=kind)
    if shape:
        it.resize_tensor_input(it.get_input_details()[0]["index"], [*map(int, shape.split(","))])
    it.allocate_tensors()
    random = np.random.RandomState(1)
    inputs = {each["index"]: workload.noise(each, random) for each in it.get_input_details()}

    def feed(it=it, inputs=inputs):
        for index, values in inputs.items():
            it.set_tensor(index, values)

    feed()
    it.invoke()  # The first also packs weights, and makes tables.
    if task == "count":
        feed()
        os.umask(MARK)
        it.invoke()
        os.umask(MARK)
    while task == "time" and input() == "run":
        times = []
        while sum(times) < TURN:
            feed()
            start = time.perf_counter()
            it.invoke()
            times.append(time.perf_counter() - start)
        print(sorted(times)[len(times) // 2], flush=True)
Path("maps").write_text(Path("/proc/self/maps").read_text())
