"""Prints the package's __init__.py, with a function for each kernel that the extension has."""

import itertools

from tensorflow.python import _pywrap_tensorflow_internal as core

print("from tensorflow.python import _pywrap_tensorflow_internal as _core")
for name in itertools.takewhile(bool, map(core.name, itertools.count())):
    print(f"def {name}(x): return _core.run({name!r}, x)")
