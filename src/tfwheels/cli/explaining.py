"""`explain`: the cause of a failure, from its log."""

import sys
from pathlib import Path

from invoke.context import Context
from invoke.exceptions import Exit

from tfwheels.cli import output
from tfwheels.cli.verb import verb
from tfwheels.errors import Error


@verb(help={"log": "The log of a build, upload, install or import; - for standard input."})
def explain(context: Context, log: str) -> None:
    """Name the cause of a failed build, install or import, and the remedy."""
    from tfwheels.explain import explain, explain_stream

    if log != "-":
        diagnoses = explain(Path(log))
    elif sys.stdin:
        with open(sys.stdin.fileno(), "rb", closefd=False) as stdin:
            diagnoses = explain_stream(stdin)
    else:
        raise Error("Standard input is closed.", "Pipe a log in, or give its path.")
    if diagnoses:
        output.result("\n\n".join(map(str, diagnoses)))
        raise Exit(code=1)
    output.result("No known failure was recognised in this log.")
    output.note("If it is of a failure, start at its first error. If it is compressed, unpack it.")


VERBS = (explain,)
