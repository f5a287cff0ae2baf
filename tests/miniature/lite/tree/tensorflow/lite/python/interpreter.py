from tflite_runtime._pywrap_tensorflow_interpreter_wrapper import invoke

__all__ = ["invoke"]
