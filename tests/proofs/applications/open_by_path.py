"""Opens a model by its path, under both names of the runtime."""

from ai_edge_litert import interpreter as litert
from common import MODELS, answer
from tflite_runtime import interpreter as tflite

MODEL = str(MODELS / "openwakeword/resources/models/alexa_v0.1.tflite")

opened = [each.Interpreter(model_path=MODEL) for each in (tflite, litert)]
answer(outputs=[each.get_output_details()[0]["shape"].tolist() for each in opened])
