cc_binary(name = "generate", srcs = ["generate.c"])

# Runs a tool built for this machine, as flatc is. A test can hold it up with --define=gate=FILE.
genrule(
    name = "weights",
    outs = ["weights.h"],
    cmd = """
        while [ -e "$(gate)" ]; do touch "$(gate).reached"; sleep 0.1; done
        $(location :generate) > $@
    """,
    tools = [":generate"],
)

cc_binary(
    name = "_pywrap_tensorflow_interpreter_wrapper.so",
    srcs = ["wrapper.c", "weights.h"],
    linkopts = ["-Wl,-rpath,$$ORIGIN/../../.."],
    linkshared = True,
    deps = ["@kernels", "@pypi_numpy//:numpy_headers", "@python//:python_headers"],
)
