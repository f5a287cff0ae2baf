#!/usr/bin/env bash
# Usage, from the root of the tree: build_pip_package OUTDIR [--project_name NAME]
set -e
destination=$1
shift
if [ ! -d bazel-bin/tensorflow ]; then
  echo "Could not find bazel-bin.  Did you run from the root of the build tree?"
  exit 1
fi
source tools/python_bin_path.sh
sources=$(mktemp -d -t tmp.XXXXXXXXXX)
cp -LR bazel-bin/tensorflow/tools/pip_package/build_pip_package.runfiles/org_tensorflow/tensorflow "$sources"
cp tensorflow/tools/pip_package/setup.py "$sources"
cd "$sources"
touch tensorflow/python/__init__.py
"$PYTHON_BIN_PATH" setup.py bdist_wheel "$@" > /dev/null
mkdir -p "$destination"
cp dist/* "$destination"
