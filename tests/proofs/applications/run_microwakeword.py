"""OpenVoiceOS's plugin listens for "Alexa" with a model that is int8 and keeps state.

Its model for "Hey Jarvis" does not wake to eSpeak's voice, on Google's runtime either.
"""

from common import MODELS, PHRASES, answer, chunks, speech
from ovos_ww_plugin_microwakeword import MicroWakeWordPlugin

MODEL = MODELS / "pymicro_wakeword/models/alexa.tflite"


def wakes(phrase):
    plugin = MicroWakeWordPlugin("alexa", {"model": str(MODEL)})
    for chunk in chunks(speech(phrase)):
        plugin.update(chunk.tobytes())
    return plugin.found_wake_word()


answer(woken_by=[phrase for phrase in PHRASES if wakes(phrase)])
