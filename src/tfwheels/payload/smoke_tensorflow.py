"""Trains a small Keras model, saves it as HDF5, loads it, and checks that it learned."""

import json
import site

if __name__ == "__main__":
    site.getusersitepackages()  # Sets USER_SITE, which -S leaves unset and 1.x's import reads.

    import numpy as np
    import tensorflow as tf

    inputs = np.random.RandomState(0).uniform(-1, 1, (256, 4)).astype("float32")
    labels = (inputs * np.array([1, -2, 3, 0.5], "float32")).sum(axis=1, keepdims=True)
    layers = [tf.keras.layers.Dense(8, input_shape=(4,)), tf.keras.layers.Dense(1)]
    model = tf.keras.Sequential(layers)
    model.compile(optimizer=tf.keras.optimizers.SGD(0.05), loss=tf.keras.losses.MeanSquaredError())
    model.fit(inputs, labels, batch_size=32, epochs=10, verbose=0)
    model.save("model.h5")
    loaded = tf.keras.models.load_model("model.h5", compile=False)  # 1.14 cannot restore the loss.
    predicted = loaded.predict(inputs, verbose=0)
    if not np.allclose(predicted, model.predict(inputs, verbose=0), atol=1e-5):
        raise SystemExit("The model changed when it was saved and loaded.")
    error = float(np.abs(predicted - labels).mean())
    if not error < 0.1:
        raise SystemExit(f"The model did not learn: its mean error is {error}.")
    print("facts:", json.dumps({"tensorflow": tf.__version__}))
