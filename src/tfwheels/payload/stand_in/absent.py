"""This is in the place of a module that only Google's package has."""

raise ImportError(
    "{} is not in this ai-edge-litert, which is a stand-in by tfwheels and not Google's. It has "
    "no CompiledModel, accelerators or tools. Use ai_edge_litert.interpreter.Interpreter or, on "
    "x86_64 and aarch64, install Google's wheel from PyPI.".format(__name__),
    name=__name__,
)
