"""Makes the six standard models in the current folder, with TensorFlow 2.14's converter.

Their weights are seeded, not trained. Speed does not depend on training, but a comparison of
outputs means nothing unless a signal gets through every layer, so the statistics are set with care.
"""

from typing import Any, Tuple

import numpy as np
import tensorflow as tf

SEED = 0
CALIBRATION_SAMPLES = 8


def noise(shape: Tuple[int, ...], count: int) -> Any:
    """Samples of what `bench` feeds a model."""
    return np.random.RandomState(SEED).uniform(-1, 1, (count, *shape[1:])).astype(np.float32)


def mobilenet_v2() -> Any:
    """Width 1.0 at 224 by 224. It ends in logits, which int8 does not round to nothing."""
    model = tf.keras.applications.MobileNetV2(weights=None, classifier_activation=None)
    random = np.random.RandomState(SEED)
    for layer in model.layers:
        if isinstance(layer, tf.keras.layers.BatchNormalization):
            layer.momentum = 0.0  # One batch sets the moving statistics.
            # Centred on ReLU's kink, a random net is chaotic, and would magnify rounding.
            layer.beta.assign(random.uniform(0.5, 1.5, layer.beta.shape))
    model(noise(model.input_shape, CALIBRATION_SAMPLES), training=True)
    return model


def transformer(depth: int = 4, width: int = 256, heads: int = 4, length: int = 128) -> Any:
    """An encoder, from embeddings to embeddings."""
    layers = tf.keras.layers
    x = inputs = tf.keras.Input((length, width))
    for _ in range(depth):
        attended = layers.MultiHeadAttention(heads, width // heads)(x, x)
        x = layers.LayerNormalization()(x + attended)
        hidden = layers.Dense(4 * width, activation="relu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(hidden))
    model = tf.keras.Model(inputs, x)
    random = np.random.RandomState(SEED)
    for weight in model.weights:
        if "kernel" in weight.name:
            # Keras's own scale for attention is so small that every token would weigh the same.
            fan_in = width if len(weight.shape) == 3 else weight.shape[0]
            gain = 0.5 if "attention_output" in weight.name else 1.0
            weight.assign(random.normal(0, gain / np.sqrt(fan_in), weight.shape))
        elif "bias" in weight.name or "beta" in weight.name:
            weight.assign(random.normal(0, 0.02, weight.shape))
    return model


def convert(model: Any, precision: str) -> Any:
    shape = (1, *model.input_shape[1:])
    function = tf.function(model).get_concrete_function(tf.TensorSpec(shape, tf.float32))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], model)
    if precision != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "int8":
        samples = noise(shape, CALIBRATION_SAMPLES)
        converter.representative_dataset = lambda: ([each[np.newaxis]] for each in samples)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def main() -> None:
    for make in (mobilenet_v2, transformer):
        tf.keras.utils.set_random_seed(SEED)
        model = make()
        for precision in ("float", "dynamic-range", "int8"):
            name = "{}-{}.tflite".format(make.__name__.replace("_", "-"), precision)
            with open(name, "wb") as file:
                file.write(convert(model, precision))
            print("made: " + name, flush=True)


if __name__ == "__main__":
    main()
