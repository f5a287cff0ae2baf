"""As much of TensorFlow 2.14.1 as can be compiled from what Debian and PyPI serve.

The tree, its configure.py, .bazelrc, WORKSPACE and packaging are the real ones, and the recipe is
`2.14`. Two things differ. The wheel and its three large libraries are narrowed to what needs no
LLVM or gRPC, and the repositories that Bazel would download are overridden.
"""

import ast
import difflib
import hashlib
import shutil
import subprocess
import tomllib
import zipfile
from dataclasses import replace
from pathlib import Path

import standin_power
from miniature_full import Mirror
from standin_image import download

from tfwheels import Bazel, Flags
from tfwheels.bazel.stubs import stub_repositories
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import File

FOLDER = Path(__file__).parent / "slice"
PIP = "tensorflow/tools/pip_package"
ABSL = "@com_google_absl//absl"

UNIT_TEST = "//tensorflow/core/platform:file_system_test"

# The new value of an attribute, by package and rule.
NARROWED = {
    ("tensorflow", "tensorflow_framework", "roots"): [
        "//tensorflow/compiler/xla/stream_executor:dnn_proto_cc_impl",
        "//tensorflow/core:framework_internal_impl",
        "//tensorflow/core:lib_internal_impl",
        "//tensorflow/core/framework:tensor",
        "//tensorflow/core/profiler:profiler_impl",
        "//tensorflow/core/util:determinism",
        "//tensorflow/tsl/protobuf:dnn_proto_cc_impl",
    ],
    ("tensorflow", "tensorflow_cc", "roots"): ["//tensorflow/core:op_gen_lib"],
    ("tensorflow/python", "pywrap_tensorflow_internal", "deps"): [
        "//tensorflow/python/framework:python_op_gen",
        "//third_party/python_runtime:headers",
    ],
    # libjpeg-turbo needs an assembler that is not served, and nothing here decodes a JPEG.
    ("tensorflow/tsl/platform/default/build_config", "jpeg", "deps"): [],
    # The pinned re2 brings these containers along. Debian's is older.
    ("tensorflow/core", "framework_internal_headers_lib", "extra_deps"): [
        *(f"{ABSL}/container:flat_hash_{kind}" for kind in ("map", "set")),
        *(f"{ABSL}/strings", f"{ABSL}/types:span"),
    ],
    (PIP, "included_headers", "deps"): [
        "//tensorflow/core:framework",
        "//tensorflow/core:lib",
        "//tensorflow/core:protos_all_cc",
        "//third_party/eigen3",
        "//third_party/py/numpy:headers",
        "@local_config_cuda//cuda:cuda_headers",
    ],
    (PIP, "simple_console", "deps"): ["//tensorflow/core:protos_all_py"],
    (PIP, "build_pip_package", "data"): [
        *("MANIFEST.in", "README", "THIRD_PARTY_NOTICES.txt", "setup.py", "//:LICENSE"),
        *(":included_headers", ":simple_console", ":slice_dtypes", ":slice_ops"),
        "//tensorflow:libtensorflow_framework.so.2",
        "//tensorflow/python:pywrap_tensorflow_internal",
        "//tensorflow/python/framework:_dtypes.so",
        "//tensorflow/python/framework:_pywrap_python_op_gen.so",
        "//tensorflow/python/lib/io:_pywrap_record_io.so",
        "//tensorflow/tsl/python/lib/core:pywrap_ml_dtypes",
        "@pypi_wheel//:pkg",
        "@python//:files",
    ],
}

# The BUILD files that TensorFlow keeps for other projects.
OVERLAYS = {
    "eigen_archive": "third_party/eigen3/eigen_archive.BUILD",
    "farmhash_archive": "third_party/farmhash/farmhash.BUILD",
    "fft2d": "third_party/fft2d/fft2d.BUILD",
    "gif": "third_party/gif.BUILD",
    "highwayhash": "third_party/highwayhash/highwayhash.BUILD",
    "pybind11": "third_party/pybind11.BUILD",
    "snappy": "third_party/snappy.BUILD",
    "zlib": "third_party/zlib.BUILD",
}
PATCHES = {"com_google_protobuf": "third_party/protobuf/protobuf.patch"}
HEADERS = {
    "eigen_archive/Eigen": "Eigen",
    "eigen_archive/unsupported": "unsupported",
    "ml_dtypes/include": "external/ml_dtypes/include",
}

# Loaded from, and never built from.
UNUSED = (
    *("bazel_toolchains", "build_bazel_apple_support", "build_bazel_rules_android"),
    *("build_bazel_rules_apple", "build_bazel_rules_swift", "com_github_grpc_grpc"),
    *("com_google_googleapis", "io_bazel_rules_closure", "llvm-project", "llvm-raw"),
    *("pybind11_bazel", "rules_cuda", "rules_foreign_cc", "rules_jvm_external", "rules_pkg"),
    "tf_runtime",
)


def serve(mirror: Mirror, cache: Path, arch: str, narrowed=NARROWED) -> None:
    """Give the mirror the recipe `slice` and its tree. A container sees the rest in `cache`."""
    listed = tomllib.loads((FOLDER / "sources.toml").read_text())
    archives = {name: download(File(**each)) for name, each in listed.items()}
    own = [path.read_bytes() for path in sorted(FOLDER.glob("*/**/*")) if path.is_file()]
    entry = catalog.find("2.14")
    released, patches = entry.recipe, [*map(entry.read, entry.recipe.patches)]
    recipe_of_sources = [listed, own, patches, OVERLAYS, PATCHES, HEADERS, UNUSED]
    digest = hashlib.sha256(repr(recipe_of_sources).encode())
    sources = cache / "slice" / digest.hexdigest()[:12]
    if not sources.exists():
        _lay_sources(archives, patches, sources.with_suffix(".partial")).rename(sources)

    overrides = (each for each in sorted(sources.iterdir()) if each.name != "tensorflow")
    recipe = replace(
        released,
        source=replace(released.source, repository="debian/tensorflow"),  # Not GitHub's bytes.
        bazel=Bazel(released.bazel.version, conda="6.5.0"),
        flags=(
            *released.flags,
            Flags(
                *(f"--override_repository={each.name}={each}" for each in overrides),
                "--coverage_output_generator=@bazel_tools//tools/test:collect_coverage",
                "--coverage_report_generator=@bazel_tools//tools/test:collect_coverage",
                why="these cannot be downloaded",
            ),
        ),
        patches=(*released.patches, "slice.patch"),
        build_requires=("numpy==1.23.5", "wheel==0.38.4"),  # As the tree locks them.
        dependencies=(),
        smoke_test="smoke.py",
        disk_gb=4,
    )
    if arch == "ppc64le":
        recipe = replace(
            recipe,
            pythons=(standin_power.PYTHON,),
            compilers=(),  # Debian's Python keeps one of its headers among the system's.
            build_requires=("setuptools<68", "wheel==0.38.4"),
        )
    mirror.recipe("slice", recipe)
    mirror.put("recipes/slice.patch", _narrowing(sources / "tensorflow", arch, narrowed).encode())
    mirror.put("recipes/smoke.py", (FOLDER / "smoke.py").read_bytes())
    tag = f"debian/tensorflow/archive/v{released.source.version}.tar.gz"
    mirror.put(tag, archives["tensorflow"].read_bytes())


def _lay_sources(archives: dict[str, Path], patches: list[str], root: Path) -> Path:
    shutil.rmtree(root, ignore_errors=True)
    for name, archive in archives.items():
        if name != "released":
            (root / name).mkdir(parents=True)
            extract = ["tar", "-xf", archive, "--strip-components=1", "--no-same-owner"]
            subprocess.run(extract, cwd=root / name, check=True)
    with zipfile.ZipFile(archives["released"]) as wheel:
        for place, folder in HEADERS.items():
            prefix = f"tensorflow/include/{folder}/"
            for member in wheel.infolist():
                if member.filename.startswith(prefix):
                    member.filename = f"{place}/{member.filename.removeprefix(prefix)}"
                    wheel.extract(member, root)
    for table in ("perl_groups.cc", "unicode_casefold.cc", "unicode_groups.cc"):
        shutil.copy(
            root / "grpcio/third_party/re2/re2" / table, root / "com_googlesource_code_re2/re2"
        )
    shutil.rmtree(root / "grpcio")
    tree = root / "tensorflow"
    for patch in patches:
        subprocess.run(["patch", "-sp1"], input=patch, text=True, cwd=tree, check=True)
    for name, overlay in OVERLAYS.items():
        shutil.copy(tree / overlay, root / name / "BUILD.bazel")
    for name, patch in PATCHES.items():
        subprocess.run(["patch", "-sp1", f"--input={tree / patch}"], cwd=root / name, check=True)
    # Debian's benchmark is older than a macro that the WORKSPACE loads from it.
    for name, text in stub_repositories(root, [*UNUSED, "com_google_benchmark"]).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    shutil.copytree(FOLDER / "repositories", root, dirs_exist_ok=True)
    for repository in root.iterdir():
        (repository / "WORKSPACE").touch()
    return root


def _narrowing(tree: Path, arch: str, narrowed) -> str:
    """The patch is made here, so that none of TensorFlow's text is kept with the tests."""
    texts = {}
    for (package, rule, attribute), labels in narrowed.items():
        text = texts.get(name := f"{package}/BUILD") or (tree / name).read_text()
        texts[name] = _with_attribute(text, rule, attribute, labels)
    texts[f"{PIP}/BUILD"] += (FOLDER / "generated.BUILD").read_text()
    texts[f"{PIP}/list_dtypes.py"] = (FOLDER / "list_dtypes.py").read_text()
    if arch == "ppc64le":  # PyPI has no wheels of the others, and the slice uses none of them.
        kept = "install_requires=[r for r in REQUIRED_PACKAGES if 'protobuf' in r or 'ppc' in r]"
        setup = (tree / PIP / "setup.py").read_text()
        texts[f"{PIP}/setup.py"] = setup.replace("install_requires=REQUIRED_PACKAGES", kept)
    lines = []
    for name, text in texts.items():
        old = (tree / name).read_text() if (tree / name).exists() else ""
        sides = (each.splitlines(keepends=True) for each in (old, text))
        lines += difflib.unified_diff(*sides, f"a/{name}", f"b/{name}")
    return "".join(lines)


def _with_attribute(text: str, rule: str, attribute: str, labels: list[str]) -> str:
    calls = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call))
    rules = ({keyword.arg: keyword.value for keyword in call.keywords} for call in calls)
    (value,) = (r[attribute] for r in rules if getattr(r.get("name"), "value", None) == rule)
    lines = text.split("\n")
    before, after = lines[value.lineno - 1][: value.col_offset], lines[value.end_lineno - 1]
    lines[value.lineno - 1 : value.end_lineno] = [
        f"{before}{labels}{after[value.end_col_offset :]}"
    ]
    return "\n".join(lines)
