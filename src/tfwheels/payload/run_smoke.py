"""Runs a smoke test with only the given folder on the path, and reports what it ran on.

The file `finished` is written only if the test reached its end, since a module that exits with
status 0 while it is imported has not passed.
"""

import faulthandler
import json
import os
import platform
import runpy
import site
import sys
import traceback


def run(script: str, packages: str) -> None:
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as end:  # The script itself may end with sys.exit(0).
        last = traceback.extract_tb(end.__traceback__)[-1]
        files = {frame.filename for frame in traceback.extract_tb(end.__traceback__)}
        # An extension module has no frame, so its exit shows at the line that imports it.
        if end.code or any(name.startswith(packages) for name in files) or _imports(last.line):
            raise


def _imports(line: object) -> bool:
    return str(line).startswith(("import ", "from ", "__import__("))


if __name__ == "__main__":
    packages, script, finished = map(os.path.abspath, sys.argv[1:])
    faulthandler.dump_traceback_later(3600, exit=True)  # A wheel that hangs has failed.
    site.addsitedir(packages)  # Unlike PYTHONPATH, this reads .pth files as an install expects.
    facts = {
        "python": platform.python_version(),
        "glibc": str(os.confstr("CS_GNU_LIBC_VERSION")).split()[-1],
        "machine": os.uname().machine,
    }
    try:
        run(script, packages)
        open(finished, "w").close()
    finally:
        if "numpy" in sys.modules:
            facts["numpy"] = sys.modules["numpy"].__version__
        print("\nfacts:", json.dumps(facts))  # The package may have left its last line open.
