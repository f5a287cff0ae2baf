"""A real Bazel 7 builds the miniature with the flags of each recipe that pins one."""

import json
import os
import subprocess
from dataclasses import replace

import pytest
from miniature_full import ERAS, Mirror
from standin_image import CACHE

from tfwheels import Bazel, Flags
from tfwheels.bazel.toolchain import TARGET
from tfwheels.files import remove
from tfwheels.recipe import catalog

pytestmark = pytest.mark.proof

SERVED = {"7.7.0": "7.7.1"}  # By conda-forge, in place of the pin.
RECIPES = [name for name, it in catalog.entries().items() if it.recipe.bazel.version[:1] == "7"]

# The image's Pythons are not here. clang_local is as upstream's .bazelrc has it.
EDITS = {
    '"/opt/python/%s-%s/bin/python" % (tag, tag)': 'context.os.environ["PYTHON_BIN_PATH"]',
    'PYTHON.split("/")[3]': '"cp311-cp311"',
    "build:nonccl ": "common:clang_local --noincompatible_enable_cc_toolchain_resolution\n"
    "common:clang_local --repo_env USE_HERMETIC_CC_TOOLCHAIN=0\n"
    "common:mkl_aarch64_threadpool -c opt\nbuild:nonccl ",
    "build -c opt": "build -c opt\ncommon --noenable_bzlmod",
}


# Bazel 7 would download these, or what they load. The miniature builds from neither.
_MACRO = "def {0}(**attributes):\n    native.{0}(**attributes)\n"
_NOTHING = "def {0}(**attributes):\n    pass\n"
RULES = {
    "rules_python/python/defs.bzl": "".join(
        map(_MACRO.format, ("py_binary", "py_library", "py_test"))
    ),
    "rules_java_builtin/toolchains/jdk_build_file.bzl": 'JDK_BUILD_TEMPLATE = ""',
    "rules_java_builtin/toolchains/local_java_repository.bzl": _NOTHING.format(
        "local_java_repository"
    ),
    "rules_java_builtin/java/repositories.bzl": "".join(
        map(_NOTHING.format, ("rules_java_dependencies", "rules_java_toolchains"))
    ),
}


def overrides(mirror):
    for name, text in RULES.items():
        mirror.put(name, text.encode()).with_name("BUILD").touch()
    for name in dict.fromkeys(each.partition("/")[0] for each in RULES):
        yield f"--override_repository={name}={mirror.put(f'{name}/WORKSPACE', b'').parent}"


@pytest.mark.parametrize("name", RECIPES)
def test_bazel_7_builds_the_miniature_with_the_recipes_flags(name, tfwheels, tmp_path):
    recipe, mirror = catalog.find(name).recipe, Mirror(tmp_path / "mirror")
    bazel = Bazel(pin := recipe.bazel.version, conda=SERVED.get(pin, pin))
    offline = Flags(*overrides(mirror), why="these cannot be downloaded")
    era = replace(ERAS["2.20"], version="2.20.99", bazel=bazel, edits=EDITS)  # In no lock of ours.
    mirror.release(era, flags=(*recipe.flags, offline))
    cache = CACHE / "bazel-7"
    for leftover in ("recorded/mini.json", "results", "work"):
        remove(cache / leftover)
    env = {"TFWHEELS_CACHE": cache, "TFWHEELS_GITHUB_MIRROR": mirror.root.as_uri()}
    env["TFWHEELS_RECIPES"] = mirror.root / "recipes"
    done = tfwheels("build", "mini", "--engine=host", "--python=3.11", "--json", env=env)
    assert done.returncode == 0, done.stderr
    (receipt,) = json.loads(done.stdout)["wheels"]
    assert (receipt["status"], receipt["build"]["bazel"]) == ("passed", bazel.conda)
    assert "incomplete" not in done.stderr
    assert json.loads(done.stdout)["compiler"] == "clang 18"

    # The toolchain is x86_64's, so Bazel only analyses the build with aarch64's flags.
    planned = tfwheels("build", name, "--arch=aarch64", "--dry-run", "--json", env=env)
    flags = next(each["flags"] for each in json.loads(planned.stdout)["steps"] if "flags" in each)
    (prefix,) = (
        each.parents[1] for each in cache.glob(f"tools/*/out/*/bazel-{bazel.conda}-*.json")
    )
    (tree,) = cache.glob("work/*/tree/out")
    argv = [prefix / "bin/bazel-real", f"--output_user_root={prefix / 'share/bazel'}", "--batch"]
    argv += [f"--output_base={tree.parents[1] / 'bazel'}", "build", "--nobuild", *offline.flags]
    toolchain = (tree.parents[1] / "bazel/external" / TARGET).resolve()
    argv.append(f"--override_repository={TARGET}={toolchain}")
    argv += ["--experimental_repository_disable_download", *flags, "//tensorflow:build_info"]
    settings = {"JAVA_HOME": prefix / "lib/jvm", "PATH": os.defpath, "HOME": tmp_path}
    said = subprocess.run(argv, cwd=tree, env=settings, capture_output=True, text=True)
    assert said.returncode == 0, said.stderr
