"""The very module of tflite-runtime, so that objects from the two names can be mixed."""

import sys
from importlib import import_module

sys.modules[__name__] = import_module("tflite_runtime.interpreter")
