"""A stand-in for Google's package, on the tflite-runtime that tfwheels builds. It is not Google's.

It has the modules `interpreter` and `schema_py_generated`.
"""

__version__ = "@VERSION@"
