"""Like TensorFlow's: it asks what no variable answers, and puts Python in every action's key."""

import os
from pathlib import Path

for name in ("TF_NEED_CUDA", "TF_NEED_ROCM", "CC_OPT_FLAGS"):
    if name not in os.environ:
        input(f"{name}? ")
python = os.environ["PYTHON_BIN_PATH"]
Path(".tf_configure.bazelrc").write_text(f'build --action_env PYTHON_BIN_PATH="{python}"\n')
