"""BirdNET's own library names two singers, in a worker process."""

import birdnet
from common import CALLS, LABELS, SONGS, answer, call

if __name__ == "__main__":  # Its worker processes import this file.
    model = birdnet.load_custom(
        "acoustic", "2.4", "tf", SONGS, LABELS, library="litert", check_validity=False
    )
    found = model.predict_arrays([(call(bird), 48000) for bird in CALLS], top_k=1, n_workers=1)
    names = [each.split("_")[1] for each in found.to_structured_array()["species_name"]]

    import ai_edge_litert.interpreter  # noqa: F401  This shows which one the worker had.

    answer(singers=dict(zip(CALLS, names, strict=True)))
