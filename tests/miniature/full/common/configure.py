"""Asks whatever the environment leaves open, and writes .tf_configure.bazelrc.

TensorFlow's takes the default when it cannot ask. This one stops, so that a question is noticed.
"""

import os
import re
import subprocess
import sys

_TF_MIN_BAZEL_VERSION = "@MIN_BAZEL@"
_TF_MAX_BAZEL_VERSION = "@MAX_BAZEL@"
QUESTIONS = "@QUESTIONS@"


def answer(variable):
    return os.environ.get(variable) or input(f"Please specify {variable}: ")


def numbers(version):
    return [int(part) for part in version.split(".")]


def check_bazel():
    if not _TF_MIN_BAZEL_VERSION:
        print(subprocess.check_output(["bazel", "--version"]).decode())
        return
    said = subprocess.check_output(["bazel", "--batch", "--bazelrc=/dev/null", "version"])
    version = re.search(r"Build label: ([\d.]+)", said.decode()).group(1)
    print(f"You have bazel {version} installed.")
    if not numbers(_TF_MIN_BAZEL_VERSION) <= numbers(version) <= numbers(_TF_MAX_BAZEL_VERSION):
        sys.exit("Please install a Bazel in the range that this release accepts.")


def main():
    check_bazel()
    python = answer("PYTHON_BIN_PATH")
    library = answer("PYTHON_LIB_PATH")
    for variable in QUESTIONS.split():
        if answer(variable) != "0":
            sys.exit(f"This machine has nothing for {variable}.")
    lines = [
        f'build --action_env PYTHON_BIN_PATH="{python}"',
        f'build --action_env PYTHON_LIB_PATH="{library}"',
        f'build --python_path="{python}"',
        "build:opt --copt={}".format(answer("CC_OPT_FLAGS")),
    ]
    with open(".tf_configure.bazelrc", "w") as rc:  # noqa: PTH123
        rc.write("\n".join(lines) + "\n")
    with open("tools/python_bin_path.sh", "w") as script:  # noqa: PTH123
        script.write(f'export PYTHON_BIN_PATH="{python}"\n')


if __name__ == "__main__":
    main()
