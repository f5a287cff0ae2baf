"""tflite-runtime 2.22, a development snapshot: today's interpreter and XNNPACK."""

from tfwheels import Debian, DebianSources, Flags, Recipe, Release, Repository

# It has TensorFlow at commit 999d49c1, of 2026-05-18, and the libraries that were tested with it.
CHROMIUM = Debian("chromium_150.0.7871.100.orig.tar.xz")
ARCHES = ("aarch64", "armv6l", "armv7l", "ppc64le", "riscv64", "x86_64")
NOT_IN_DEBIAN = ("3.10", "3.12")

recipe = Recipe(
    product="tflite-runtime-cmake",
    source=Release("2.22.0.dev20260518"),
    based_on="lite-2.22",  # A copy of this file then uses our checksums.
    pythons=("3.9", "3.10", "3.11", "3.12", "3.13", "3.14"),
    arches=ARCHES,
    no_interpreter={
        "armv6l": NOT_IN_DEBIAN,
        "armv7l": NOT_IN_DEBIAN,
        "ppc64le": (*NOT_IN_DEBIAN, "3.9", "3.13"),  # Trixie's has not been run.
        "riscv64": (*NOT_IN_DEBIAN, "3.9", "3.11"),
    },
    proven=dict.fromkeys(ARCHES, "compiled and run"),
    tools=("flatbuffers=25.9.23",),
    flags=(
        Flags("-DXNNPACK_BUILD_ALL_MICROKERNELS=OFF", why="the others are only for its tests"),
        Flags(
            *(f"-DXNNPACK_ENABLE_{each}=OFF" for each in ("KLEIDIAI", "ARM_SME", "ARM_SME2")),
            why="no registry has KleidiAI's source, and the SME kernels are its own",
        ),
        Flags(
            "-DTFLITE_ENABLE_RUY=ON",
            why="as upstream's Bazel build has it on Arm, for what XNNPACK does not take",
            arches=("aarch64", "armv7l"),
        ),
        Flags(
            *(
                f"-DXNNPACK_ENABLE_ARM_{each}=OFF"
                for each in ("BF16", "DOTPROD", "FP16_SCALAR", "FP16_VECTOR")
            ),
            why="a CPU that has these installs the wheel for armv7l",
            arches=("armv6l",),
        ),
        Flags(
            "-DXNNPACK_ENABLE_RISCV_VECTOR=OFF",
            why="with them it has no kernels for a CPU without vectors, and hangs there",
            arches=("riscv64",),
        ),
        Flags(
            "-DTFLITE_ENABLE_XNNPACK=OFF",
            why="it has no vector kernels for POWER, and Eigen has",
            arches=("ppc64le",),
        ),
    ),
    patches=(
        "lite-2.22-cmake.patch",
        "lite-2.22-no-warning.patch",
        "lite-2.22-mirror-pad.patch",
        "lite-2.22-quantized-operators.patch",
        "lite-2.22-recurrent.patch",
        "lite-kernels.patch",
        "lite-shapes.patch",
        "lite-2.22-shapes-xnnpack.patch",
        "lite-2.22-later-versions.patch",
        "lite-2.22-interpreter.patch",
        "lite-2.22-quick-kernels.patch",
    ),
    build_requires=(
        'numpy==2.0.2; python_version < "3.13"',
        'numpy==2.1.3; python_version == "3.13"',
        'numpy==2.3.2; python_version >= "3.14"',
    ),
    debian=DebianSources(
        tensorflow=CHROMIUM,
        folder="third_party/tflite/src",
        repositories=(
            Repository("abseil-cpp", CHROMIUM, folder="third_party/abseil-cpp"),
            Repository(
                "cpuinfo",
                CHROMIUM,
                folder="third_party/cpuinfo/src",
                patches=("cpuinfo-unknown-cache.patch",),
            ),
            Repository("eigen", CHROMIUM, folder="third_party/eigen3/src"),
            Repository("farmhash", CHROMIUM, folder="third_party/farmhash/src"),
            Repository("fft2d", Debian("oourafft_1.0.orig.tar.gz")),
            Repository("flatbuffers", CHROMIUM, folder="third_party/flatbuffers/src"),
            Repository("fp16", CHROMIUM, folder="third_party/fp16/src"),
            Repository("fxdiv", CHROMIUM, folder="third_party/fxdiv/src"),
            Repository("gemmlowp", CHROMIUM, folder="third_party/gemmlowp/src"),
            Repository("ml_dtypes", CHROMIUM, folder="third_party/ml_dtypes/src"),
            Repository("neon2sse", CHROMIUM, folder="third_party/neon_2_sse/src"),
            Repository("pthreadpool", CHROMIUM, folder="third_party/pthreadpool/src"),
            Repository("pybind11", Debian("pybind11_2.10.3.orig.tar.gz")),
            Repository("ruy", CHROMIUM, folder="third_party/ruy/src"),
            Repository(
                "xnnpack",
                CHROMIUM,
                folder="third_party/xnnpack/src",
                patches=(
                    "xnnpack-same-padding.patch",
                    "xnnpack-longer-calls.patch",
                    "xnnpack-less-memory.patch",
                    "xnnpack-x86-kernels.patch",
                    "xnnpack-neon-kernels.patch",
                    "xnnpack-without-neon.patch",
                ),
            ),
        ),
    ),
)
