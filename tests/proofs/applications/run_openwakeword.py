"""openWakeWord, or a fork of it, listens for two wake words."""

from common import MODELS, PHRASES, WAKE_WORDS, answer, chunks, speech
from openwakeword import Model

FOLDER = MODELS / "openwakeword/resources/models"


def heard(phrase):
    model = Model(
        [str(FOLDER / f"{word}_v0.1.tflite") for word in WAKE_WORDS],
        melspec_model_path=str(FOLDER / "melspectrogram.tflite"),
        embedding_model_path=str(FOLDER / "embedding_model.tflite"),
    )
    scores = [model.predict(chunk) for chunk in chunks(speech(phrase))]
    return [word for word in WAKE_WORDS if max(each[f"{word}_v0.1"] for each in scores) > 0.5]


answer(heard={phrase: heard(phrase) for phrase in PHRASES})
