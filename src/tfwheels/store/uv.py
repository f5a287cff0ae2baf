"""uv, aimed at a target. Unlike pip it reads markers and tags as another machine would."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from tfwheels.executor import Command
from tfwheels.store.mirrors import Mirrors
from tfwheels.target import Target

_NAMED = ("aarch64", "x86_64")  # The architectures of ours that --python-platform knows.
_GLIBCS = (17, 28, *range(31, 41))  # And the minor versions of glibc.


def uv_pip(
    arguments: Sequence[str],
    target: Target,
    python: str,
    mirrors: Mirrors | None,
    folders: Sequence[Path] = (),
) -> Command:
    """`uv pip ARGUMENTS`, binaries only. Indexes go by the environment, to stay out of logs.

    The wheels in `folders` are on offer beside those of the mirrors.
    """
    env = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    indexes = mirrors.of("pypi") if mirrors else []
    if mirrors:
        from tfwheels.web import address, environment_proxies, local_path

        network = mirrors.network("pypi")
        env |= environment_proxies()
        for scheme, url in network.proxies.items():
            env |= dict.fromkeys((f"{scheme}_proxy", f"{scheme.upper()}_PROXY"), address(url))
        links = [it for it in mirrors.links() if it[:5] != "file:" or local_path(it).exists()]
        settings = {
            "UV_INDEX_URL": " ".join(indexes[:1]),
            "UV_EXTRA_INDEX_URL": " ".join(indexes[1:]),
            "UV_INDEX_STRATEGY": "unsafe-best-match",  # As pip does.
            "UV_FIND_LINKS": ",".join([*(each.absolute().as_uri() for each in folders), *links]),
            "SSL_CERT_FILE": network.certificates,
            "SSL_CLIENT_CERT": network.client_certificate,
            "UV_INSECURE_HOST": " ".join(network.trusted_hosts),
        }
        env |= {name: value for name, value in settings.items() if value}
    options = [
        *("--no-config", "--no-cache", "--color=never", "--only-binary=:all:"),
        f"--python-version={python}",
        *([] if indexes else ["--no-index"]),
    ]
    if (arch := target.arch.name) in _NAMED:
        minor = max(each for each in _GLIBCS if each <= int(target.glibc.removeprefix("2.")))
        options.append(f"--python-platform={arch}-manylinux_2_{minor}")
        options.append(f"--python={sys.executable}")
    else:  # This gives the target's tags and markers, but with this machine's glibc.
        env |= {"_PYTHON_HOST_PLATFORM": f"linux-{arch}", "TFWHEELS_PYTHON": sys.executable}
        options.append(f"--python={Path(__file__).with_name('foreign_python.sh')}")
    return Command([find_uv_bin(), "pip", *arguments, *options], env)
