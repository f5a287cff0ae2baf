"""Puts the slice's Python modules in place of upstream's in its 2.14.1, and trains a model.

The slice's own Abseil is older than the wheel's, and is in the names of symbols. So the modules'
sources are compiled again, by the slice's compiler with its flags, against the wheel's headers.
"""

import os
import shutil
from pathlib import Path

from trials import checks
from trials.cell import Cell
from trials.released import Released

from tfwheels import payload

# The source of each, which is beside it in the tree.
MODULES = {
    "tensorflow/python/framework/_dtypes.so": "dtypes.cc",
    "tensorflow/python/framework/_pywrap_python_op_gen.so": "python_op_gen_wrapper.cc",
    "tensorflow/python/lib/io/_pywrap_record_io.so": "record_io_wrapper.cc",
    "tensorflow/tsl/python/lib/core/pywrap_ml_dtypes.so": "ml_dtypes_wrapper.cc",
}
_LIBRARIES = ("python/_pywrap_tensorflow_internal.so", "libtensorflow_framework.so.2")
_RULE = ("-fno-strict-aliasing", "-fexceptions", "-fvisibility=hidden")  # As pybind_extension has.

# After Keras has trained, each module must have been loaded, and one must do its own work.
_USE = """
import sys
from tensorflow.python.framework import _pywrap_python_op_gen
with tf.io.TFRecordWriter("records") as writer:
    writer.write(b"one")
assert list(tf.compat.v1.io.tf_record_iterator("records")) == [b"one"]
assert float(tf.constant(1.5, tf.bfloat16) * 2) == 3
loaded = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
assert all(any(path.endswith(name) for path in loaded) for name in {names}), "not loaded"
print("finished with 0 wrong")
"""


def swap(arch: str, tree: Path, folder: Path, recipe=None) -> list[str]:
    """Gives the modules' paths in the wheel, or raises Failed."""
    with Cell("2.14", arch, recipe=recipe).bench(folder) as bench:
        sandbox = checks.installed(bench, Released("2.14", arch))
        package = sandbox.site / "tensorflow"
        python = package / "include/external/local_config_python"
        flags = [*_RULE, *checks.includes(package), f"-idirafter{tree}"]
        flags += [f"-isystem{python}/{name}_include" for name in ("python", "numpy")]
        flags += [f"-isystem{package}/include/external/{it}" for it in ("pybind11/include", "zlib")]
        libraries = [package / name for name in _LIBRARIES]
        for name, source in MODULES.items():
            module = sandbox.site / name
            compiled = bench.compile((tree / name).with_name(source), *flags)
            folders = (os.path.relpath(each.parent, module.parent) for each in libraries)
            rpaths = [f"-Wl,-rpath,$ORIGIN/{each}" for each in folders]
            ours = checks.linked(bench, module.name, "-shared", compiled, *libraries, *rpaths)
            module.unlink()
            shutil.move(ours, module)
        (folder / "smoke.py").write_text(
            payload.smoke("tensorflow") + _USE.format(names=[*MODULES])
        )
        checks.finished(
            sandbox.python(payload.FOLDER / "run_smoke.py", sandbox.site, "smoke.py", "finished")
        )
    return list(MODULES)
