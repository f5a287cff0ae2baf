"""audioclass names two singers in one batch, for which it resizes BirdNET's input."""

import numpy as np
from audioclass.models.birdnet import BirdNET
from common import CALLS, LABELS, SONGS, answer, call

model = BirdNET.load(SONGS, LABELS, num_threads=1, common_name=True)
best = model.process_array(np.stack([call(bird) for bird in CALLS])).class_probs.argmax(axis=1)
answer(singers={bird: model.tags[index].value for bird, index in zip(CALLS, best, strict=True)})
