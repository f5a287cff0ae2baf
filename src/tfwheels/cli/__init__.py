"""The front ends: a file for each verb. Only this package prints, or imports invoke or nox."""

import os
import sys


def main(arguments: list[str] | None = None) -> None:
    if sys.getfilesystemencoding() != "utf-8":  # Wheels and sources name their files in UTF-8.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    try:
        from tfwheels.cli.program import run  # Here, as Ctrl-C may come during the imports.

        run(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
        raise SystemExit(130) from None
