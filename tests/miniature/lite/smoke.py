import json
import sys

import numpy as np
from tflite_runtime.interpreter import invoke

answer, kernels, compiled_for = invoke(np.array([4, 5, 6], "float32"))
assert answer == 32, answer
assert compiled_for == sys.version_info.minor, "compiled against another Python's headers"
print("facts:", json.dumps({"kernels": kernels}))
