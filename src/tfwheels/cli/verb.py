"""Turns a function into an invoke task that behaves like any other command-line program."""

import functools
import inspect
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from invoke.context import Context
from invoke.exceptions import Exit
from invoke.tasks import Task

from tfwheels.cli import output
from tfwheels.errors import Error

WHEEL_FLAGS = {
    "wheelhouse": "The folder of wheels (default: ./wheelhouse).",
    "wheel": "Act on this wheel, not on the whole wheelhouse. Repeatable.",
}

Body = Callable[..., None]


def verb(help: Mapping[str, str], repeatable: Sequence[str] = ()) -> Callable[[Body], Task[Body]]:
    """Parameters become flags, and those with no default positionals. `help` has one line each."""

    def decorate(body: Body) -> Task[Body]:
        parameters = inspect.signature(body).parameters

        @functools.wraps(body)
        def run(context: Context, /, **arguments: Any) -> None:
            if {"--help", "-h"} & {value for value in arguments.values() if isinstance(value, str)}:
                # invoke takes `build --help` as a recipe of that name.
                from tfwheels.cli import main

                task.help = dict(help)  # invoke has used up the first copy.
                return main(["--help", task.name])
            try:
                if context.config.run.dry:  # invoke keeps --dry for itself, and runs the task.
                    if "dry_run" not in parameters:
                        raise Error(f"{task.name} has no dry run.", "Leave out --dry.")
                    arguments["dry_run"] = True
                body(context, **arguments)
            except Error as error:
                output.error(error)
                raise Exit(code=1) from None
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                raise Exit(code=128 + signal.SIGPIPE) from None
            except OSError as error:
                output.error(Error.from_os(error))
                raise Exit(code=1) from None
            except KeyboardInterrupt:
                output.note("Interrupted. The same command goes on from here.")
                raise Exit(code=128 + signal.SIGINT) from None
            return None

        task: Task[Body] = Task(
            run,
            name=body.__name__.rstrip("_").replace("_", "-"),
            help=dict(help),
            iterable=list(repeatable),
            auto_shortflags=False,
        )
        return task

    return decorate
