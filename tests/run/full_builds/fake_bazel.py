"""Answers as Bazel does, and compiles nothing: its "build" takes a wheel that the test has made.

Each call is noted in the workspace. `--define=fault=NAME` makes it go wrong in a way of Bazel's.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

WHEELS, VERSION = Path("@WHEELS@"), "@VERSION@"
PACKAGING = Path("bazel-bin/tensorflow/tools/pip_package")


def option(name):
    return next((each.split("=")[-1] for each in sys.argv if each.startswith(f"--{name}=")), None)


def python():
    """The tree's own if it has one, or else the one that configure.py was given."""
    configured = re.search(r'--python_path="(.*)"', Path(".tf_configure.bazelrc").read_text())
    own = re.search(r"--repo_env=\w+_PYTHON_VERSION=(\S+)", " ".join(sys.argv))
    return own[1] if own else Path(configured[1]).readlink().name.removeprefix("python")


def build(base):
    if option("define=fault") == "memory" and option("jobs") != "1":
        sys.exit("gcc: fatal error: Killed signal terminated program cc1plus")
    if option("define=fault") == python():
        sys.exit("ERROR: kernel.cc:1:2: error: expected ';'")
    first = base / "first-python"
    warm = first.exists()
    if not warm:
        first.write_text(python())
    stale = option("define=fault") == "headers" and first.read_text() != python()
    (wheel,) = (WHEELS / ("stale" if stale else "sound") / python()).iterdir()
    (PACKAGING / "wheel_house").mkdir(parents=True, exist_ok=True)
    if sys.argv[-1].endswith(":wheel"):
        shutil.copy(wheel, PACKAGING / "wheel_house")
    else:
        (script := PACKAGING / "build_pip_package").write_text(f'#!/bin/sh\ncp "{wheel}" "$1"\n')
        script.chmod(0o755)
    summary = {"actionSummary": {"actionsExecuted": "2" if warm else "40"}}
    Path(option("build_event_json_file")).write_text(json.dumps({"buildMetrics": summary}))


def main():
    verb = next((each for each in sys.argv[1:] if not each.startswith("-")), "version")
    if verb == "version":
        return print(f"Build label: {VERSION}")
    base = Path(option("output_base"))
    (base / "external/zlib").mkdir(parents=True, exist_ok=True)
    (base / "external/zlib/LICENSE").write_text("zlib's terms")
    with (base / "calls").open("a") as calls:
        print(*sys.argv[sys.argv.index(verb) :], file=calls)
    if verb == "build" and "--nobuild" not in sys.argv:
        build(base)
    elif verb == "build":  # As rules_python starts pip.
        isolated = ["--isolated"] * (os.environ.get("RULES_PYTHON_PIP_ISOLATED") != "0")
        if option("define=fault") == "pip":
            wanted = ["download", "--no-deps", f"--dest={base}/fetched", "numpy"]
            sys.exit(subprocess.call([sys.executable, "-m", "pip", *isolated, *wanted]))
    elif option("define=fault") == "query" and verb == "cquery":
        sys.exit("ERROR: the query went wrong")
    elif verb == "cquery":
        print("@zlib//:zlib (0123abc)")
    elif verb == "query":
        print('http_archive(\n  name = "zlib",\n  urls = ["https://zlib.test/zlib-1.tar.gz"],\n)')
    return None


if __name__ == "__main__":
    main()
