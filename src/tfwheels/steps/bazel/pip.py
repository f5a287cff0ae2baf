"""From 2.14, TensorFlow has Bazel run pip. This gives that pip the site's settings."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tfwheels.executor import Command
from tfwheels.steps.context import Context

# Without this, pip is started with --isolated. Bazel fetches again whenever its value changes.
READS_SETTINGS = {"RULES_PYTHON_PIP_ISOLATED": "0"}


@contextmanager
def settings(folder: Path, context: Context) -> Iterator[dict[str, str]]:
    """The variable that names a file in `folder`, which may hold a password and so is not kept."""
    mirrors, network = context.mirrors, context.mirrors.network("pypi")
    indexes = mirrors.of("pypi")
    values = {
        "index-url": " ".join(indexes[:1]),
        "extra-index-url": " ".join(indexes[1:]),
        "no-index": "" if indexes else "yes",
        "find-links": " ".join(mirrors.links()),
        "trusted-host": " ".join(network.trusted_hosts),
        "proxy": network.proxies.get("https"),
    }
    with context.commands.host.afterwards(Command(["rm", "-rf", folder])):
        folder.mkdir(0o700, exist_ok=True)
        for name, path in (
            ("cert", network.certificates),
            ("client-cert", network.client_certificate),
        ):
            if path and Path(path).is_file():  # A container sees only the cache.
                values[name] = str(shutil.copyfile(path, folder / name))
        lines = [f"{name} = {value}\n" for name, value in values.items() if value]
        (folder / "pip.conf").write_text("".join(["[global]\n", *lines]), encoding="utf-8")
        yield {"PIP_CONFIG_FILE": str(folder / "pip.conf")}
