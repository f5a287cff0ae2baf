load("@local_config_python//:python.bzl", "PYTHON")
load("//tensorflow:tensorflow.bzl", "VERSION")

TAG = PYTHON.split("/")[3]

# Each Python's wheel has a name of its own, so Bazel leaves the last one's beside it.
genrule(
    name = "wheel",
    srcs = ["setup.py", "//tensorflow:package"],
    outs = ["wheel_house/tensorflow-%s-%s-linux_x86_64.whl" % (VERSION, TAG)],
    cmd = """
        sources=$$(mktemp -d) && destination=$$PWD/$(@D)
        for file in $(locations //tensorflow:package); do
            install -D $$file $$sources/$${file#*/bin/}
        done
        cp $(location setup.py) $$sources && cd $$sources && touch tensorflow/python/__init__.py
        %s setup.py --quiet bdist_wheel --dist-dir $$destination
    """ % PYTHON,
)
