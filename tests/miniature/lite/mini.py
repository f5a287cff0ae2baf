from tfwheels import Bazel, Debian, DebianSources, Flags, Recipe, Release, Repository

recipe = Recipe(
    product="tflite-runtime",
    source=Release("0.1.0"),
    pythons=("3.6", "3.12"),
    arches=("aarch64", "x86_64"),
    no_interpreter={"aarch64": ("3.6",)},
    bazel=Bazel("6.1.0", conda="6.5.0"),
    flags=(Flags("--config=monolithic", why="as the real one"),),
    build_requires=(
        'numpy==1.19.5; python_version < "3.9"',
        'numpy==2.0.2; python_version >= "3.9"',
    ),
    stubs=("rules_unused",),
    smoke_test="../smoke.py",
    debian=DebianSources(
        tensorflow=Debian("tensorflow_0.1.0.orig.tar.gz"),
        repositories=(
            Repository(
                "kernels",
                Debian("kernels_1.orig.tar.gz"),
                overlay={"BUILD.bazel": "third_party/kernels.BUILD"},
                patches=("name.patch",),
            ),
        ),
    ),
)
