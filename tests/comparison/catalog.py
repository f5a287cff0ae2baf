"""The register of operators. Each has a function that adds a valid use of it to a graph."""

OPERATORS = {}

FLOAT = "float32 float32"  # Twice, so that it is chosen more often.
QUANTIZED = f"{FLOAT} int8 uint8"
NUMBERS = f"{QUANTIZED} int32 float16"


def operator(names, types=FLOAT):
    def register(make):
        OPERATORS.update(dict.fromkeys(names.split(), (make, types.split())))
        return make

    return register
