"""pip's indexes, proxy and certificates, as pip itself works them out."""

import re
import sys
from pathlib import Path

import msgspec

from tfwheels.errors import Error
from tfwheels.executor import Command, Executor
from tfwheels.store.settings import Settings
from tfwheels.web import Network

# `pip config list` prints each file's values in the order of the files' names, and so does not tell
# which one wins. The parser of `pip install` does. pip is made to run in a process of its own.
_ASK = """
import json
from pip._internal.commands import create_command
options, _ = create_command("install").parse_args([])
print("options:", json.dumps(vars(options), default=str))
"""


class _Options(msgspec.Struct):
    index_url: str
    extra_index_urls: list[str]
    no_index: bool
    find_links: list[str]
    proxy: str | None
    cert: str | None
    client_cert: str | None
    trusted_hosts: list[str]


def settings(executor: Executor) -> Settings:
    given = _ask(executor)
    indexes = [] if given.no_index else [given.index_url, *given.extra_index_urls]
    network = Network(
        dict.fromkeys(("http", "https"), given.proxy) if given.proxy else {},
        certificates=given.cert,
        client_certificate=given.client_cert,
        trusted_hosts=tuple(host.lower() for host in given.trusted_hosts),
    )
    links = [
        it if ":" in it else Path(it).expanduser().resolve().as_uri() for it in given.find_links
    ]
    return Settings(indexes, network, links)


def _ask(executor: Executor) -> _Options:
    said = executor.run(Command([sys.executable, "-P", "-c", _ASK])).output
    if answer := re.search(r"(?m)^options: (.*)", said):
        return msgspec.json.decode(answer[1], type=_Options, strict=False)
    # pip's own message quotes the line, which may hold a password.
    place = re.search(r"'([^'\n]+)',?\s+\[?line:? +(\d+)", said)
    where = f"{place[1]}, line {place[2]}: " if place else ""
    remedy = (
        "`pip install --help` shows why. It takes [sections], in UTF-8 with no byte order mark."
    )
    raise Error(f"{where}pip cannot read its settings.", remedy)
