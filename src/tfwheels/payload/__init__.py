"""Scripts that run on a target. They keep to the syntax and library of Python 3.6."""
