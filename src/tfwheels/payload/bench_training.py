"""The workload for TensorFlow: training on synthetic CIFAR-10. See bench_round.py.

It is a graph in a session, the one interface that every release from 1.14 on has unchanged.
"""

import glob
import os
import time
from typing import Any, Callable, Counter, Dict, Iterator, List, Tuple

import numpy as np
import tensorflow

tf = tensorflow.compat.v1

BATCH = 128
PROFILED_STEPS = 5
COSTLIEST = 8
INPUT_SCOPE = "input_pipeline"


def batches(random: Any) -> Any:
    images = random.randint(0, 256, (8 * BATCH, 32, 32, 3), np.uint8)
    labels = random.randint(0, 10, len(images), np.int32)

    def standardize(image: Any, label: Any) -> Any:
        with tf.name_scope(INPUT_SCOPE):
            return tf.image.per_image_standardization(tf.cast(image, tf.float32)), label

    # By default tf.data prefetches on threads of its own, which would hide what it costs.
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    dataset = tf.data.Dataset.from_tensor_slices((images, labels)).repeat().map(standardize)
    dataset = dataset.batch(BATCH, drop_remainder=True).with_options(options)
    return tf.data.make_one_shot_iterator(dataset).get_next()


def network(x: Any, random: Any) -> Any:
    """Two 5 by 5 convolutions with pooling, and three dense layers."""

    def weights(*shape: int) -> Any:
        values = random.normal(0, np.prod(shape[:-1]) ** -0.5, shape).astype(np.float32)
        return tf.Variable(values), tf.Variable(np.zeros(shape[-1], np.float32))

    for channels in (3, 64):
        kernel, bias = weights(5, 5, channels, 64)
        x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, [1, 1, 1, 1], "SAME"), bias))
        x = tf.nn.max_pool(x, [1, 3, 3, 1], [1, 2, 2, 1], "SAME")
    x = tf.reshape(x, (BATCH, 8 * 8 * 64))
    for shape in ((8 * 8 * 64, 384), (384, 192)):
        x = tf.nn.relu(tf.nn.xw_plus_b(x, *weights(*shape)))
    return tf.nn.xw_plus_b(x, *weights(192, 10))


def profile(step: Callable[[], None], folder: str) -> Dict[str, Any]:
    """Record a profile for TensorBoard, and sum it up."""
    tensorflow.profiler.experimental.start(folder)
    start = time.perf_counter()
    for _ in range(PROFILED_STEPS):
        step()
    seconds = time.perf_counter() - start
    tensorflow.profiler.experimental.stop()
    picoseconds: Counter[str] = Counter()
    for name, duration in events(folder):
        op, _, kind = name.rpartition(":")  # An op's event is NAME:TYPE.
        if op == "Iterator:":  # The outermost. IteratorGetNext itself only hands the work on.
            picoseconds[INPUT_SCOPE] += duration
        elif op and ":" not in op and INPUT_SCOPE not in op:
            picoseconds[kind] += duration
    costs = {kind: total / 1e12 / PROFILED_STEPS for kind, total in picoseconds.most_common()}
    if INPUT_SCOPE not in costs:
        raise SystemExit("The profile does not show the input pipeline.")
    return {
        "folder": folder,
        "step_seconds": seconds / PROFILED_STEPS,
        "input_seconds": costs.pop(INPUT_SCOPE),
        "ops": dict(list(costs.items())[:COSTLIEST]),
    }


def events(folder: str) -> Iterator[Tuple[str, int]]:
    from tensorflow.core.profiler.protobuf.xplane_pb2 import XSpace

    newest = max(glob.glob(os.path.join(glob.escape(folder), "plugins/profile/*/*.xplane.pb")))
    with open(newest, "rb") as file:
        space = XSpace.FromString(file.read())
    for plane in space.planes:
        for line in plane.lines:
            for event in line.events:
                yield plane.event_metadata[event.metadata_id].name, event.duration_ps


def prepare(
    threads: int, profile_folder: str = ""
) -> Tuple[Callable[[], None], List[Any], Dict[str, Any]]:
    random = np.random.RandomState(0)
    with tf.Graph().as_default():
        images, labels = batches(random)
        logits = network(images, random)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
        optimizer = tf.train.GradientDescentOptimizer(0.01)
        gradients = optimizer.compute_gradients(tf.reduce_mean(losses))
        train = optimizer.apply_gradients(gradients)
        config = tf.ConfigProto(
            intra_op_parallelism_threads=threads,
            inter_op_parallelism_threads=1,
            device_count={"GPU": 0},
        )
        session = tf.Session(config=config)
        session.run(tf.global_variables_initializer())

    def step() -> None:
        session.run(train)

    outputs = session.run([logits, *(gradient for gradient, _ in gradients)])
    step()  # The first also optimizes the graph.
    facts: Dict[str, Any] = {"precision": "training", "batch": BATCH}
    if profile_folder:
        facts["profile"] = profile(step, profile_folder)
    return step, outputs, facts
