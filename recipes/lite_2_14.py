"""tflite-runtime 2.14: the TensorFlow Lite interpreter, with XNNPACK."""

from tfwheels import Bazel, Debian, DebianSources, Flags, Recipe, Release, Repository

# One tarball with revisions of XNNPACK, ruy and their dependencies that work together.
CHROMIUM = Debian("chromium_120.0.6099.224.orig.tar.xz")
ARCHES = ("aarch64", "armv7l", "ppc64le", "x86_64")
NOT_IN_DEBIAN = ("3.6", "3.7", "3.8", "3.10", "3.12")

recipe = Recipe(
    product="tflite-runtime",
    source=Release("2.14.1"),
    based_on="lite-2.14",  # A copy of this file then uses our checksums.
    pythons=("3.6", "3.7", "3.8", "3.9", "3.10", "3.11", "3.12", "3.13"),
    arches=ARCHES,
    refused={"riscv64": "only lite-2.22 has been compiled for it"},
    no_interpreter={
        "aarch64": ("3.6", "3.7", "3.8"),
        "armv7l": NOT_IN_DEBIAN,
        "ppc64le": (*NOT_IN_DEBIAN, "3.9", "3.13"),  # Only bookworm's has been run.
    },
    proven=dict.fromkeys(ARCHES, "compiled and run"),
    bazel=Bazel("6.1.0", conda="6.5.0"),
    flags=(
        Flags("--config=monolithic", why="one extension module, with no framework library"),
        Flags("--copt=-O3", "--linkopt=-s", why="fast code, and no symbol table to download"),
        Flags("--define=tensorflow_mkldnn_contraction_kernel=0", why="Lite does not use oneDNN"),
        Flags(
            "--define=tflite_with_xnnpack=true",
            "--define=tflite_with_xnnpack_qs8=true",
            "--define=tflite_with_xnnpack_qu8=true",
            why="XNNPACK by default, for int8 and uint8 models too",
            arches=("aarch64", "armv7l", "x86_64"),
        ),
        Flags(
            "--per_file_copt=XNNPACK.*fma3@-fschedule-insns,-fsched-pressure",
            why="or GCC keeps one accumulator of the float matrix product in memory",
            arches=("x86_64",),
        ),
        Flags(
            "--define=tflite_with_xnnpack=false",
            why="this XNNPACK has no sources for POWER",
            arches=("ppc64le",),
        ),
    ),
    patches=(
        "lite-2.14-no-perl.patch",
        "lite-2.14-power.patch",
        "lite-2.14-quantized-mean.patch",
        "lite-2.14-same-padding.patch",
        "lite-kernels.patch",
        "lite-shapes.patch",
        "lite-2.14-shapes.patch",
    ),
    build_requires=(
        'numpy==1.19.5; python_version < "3.9"',
        'numpy==2.0.2; python_version >= "3.9" and python_version < "3.13"',
        'numpy==2.1.3; python_version >= "3.13"',
    ),
    stubs=(
        "bazel_toolchains",
        "build_bazel_apple_support",
        "build_bazel_rules_android",
        "build_bazel_rules_apple",
        "build_bazel_rules_swift",
        "com_github_grpc_grpc",
        "com_google_benchmark",
        "com_google_googleapis",
        "com_google_protobuf",
        "io_bazel_rules_closure",
        "llvm-raw",
        "pypi",
        "rules_cuda",
        "rules_foreign_cc",
        "rules_jvm_external",
        "rules_pkg",
        "rules_proto",
        "rules_python",
        "tf_runtime",
    ),
    debian=DebianSources(
        tensorflow=Debian("tensorflow_2.14.1+dfsg.orig.tar.xz"),
        patches=("lite-2.14-dynamic-range.patch",),
        repositories=(
            Repository("bazel_skylib", Debian("bazel-skylib_1.0.3.orig.tar.xz")),
            Repository("rules_cc", Debian("bazel-rules-cc_0.0.4.orig.tar.xz")),
            Repository("rules_java", Debian("bazel-rules-java_4.0.0.orig.tar.xz")),
            Repository("com_google_absl", Debian("abseil_20220623.1.orig.tar.gz")),
            Repository("gemmlowp", Debian("gemmlowp_0.0~git20211220.e844ffd.orig.tar.xz")),
            Repository(
                "arm_neon_2_x86_sse",
                Debian("neon-2-sse_0.0.0~git20220912.a15b489.orig.tar.xz"),
                overlay={"BUILD.bazel": "third_party/arm_neon_2_x86_sse.BUILD"},
            ),
            Repository(
                "farmhash_archive",
                Debian("farmhash_0~git20190513.0d859a8.orig.tar.xz"),
                overlay={"BUILD.bazel": "third_party/farmhash/farmhash.BUILD"},
            ),
            Repository(
                "fft2d",
                Debian("oourafft_1.0.orig.tar.gz"),
                overlay={"BUILD.bazel": "third_party/fft2d/fft2d.BUILD"},
            ),
            Repository(
                "flatbuffers",
                Debian("flatbuffers_23.5.26+dfsg.orig.tar.xz"),
                overlay={
                    "BUILD.bazel": "third_party/flatbuffers/flatbuffers.BUILD",
                    "build_defs.bzl": "third_party/flatbuffers/build_defs.bzl",
                },
            ),
            Repository(
                "pybind11",
                Debian("pybind11_2.10.3.orig.tar.gz"),
                overlay={"BUILD.bazel": "third_party/pybind11.BUILD"},
            ),
            Repository(
                "XNNPACK",
                CHROMIUM,
                folder="third_party/xnnpack/src",
                patches=(
                    "xnnpack-cache-blocks.patch",
                    "xnnpack-moved-workspace.patch",
                    "xnnpack-120-same-padding.patch",
                ),
            ),
            Repository("cpuinfo", CHROMIUM, folder="third_party/cpuinfo/src"),
            Repository("FXdiv", CHROMIUM, folder="third_party/fxdiv/src"),
            Repository("pthreadpool", CHROMIUM, folder="third_party/pthreadpool/src"),
            Repository(
                "FP16",
                CHROMIUM,
                folder="third_party/fp16/src",
                overlay={"BUILD.bazel": "third_party/FP16/FP16.BUILD"},
            ),
            Repository(
                "eigen_archive",
                CHROMIUM,
                folder="third_party/eigen3/src",
                overlay={"BUILD.bazel": "third_party/eigen3/eigen_archive.BUILD"},
            ),
            Repository(
                "ruy",
                CHROMIUM,
                folder="third_party/ruy/src",
                overlay={"BUILD.bazel": "third_party/ruy/BUILD"},
                patches=("ruy-public-labels.patch",),
            ),
        ),
    ),
)
