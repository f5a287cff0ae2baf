"""One run of twine, and what its failure means."""

import html
import os
import re
import sys
import textwrap
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.executor import Command, Executor
from tfwheels.wheelhouse.destination import Destination

_RESPONSE = re.compile(r"Response from \S+:\s+(\d{3})\b(.*?)^(?:ERROR|WARNING) ", re.S | re.M)
_MARKUP = re.compile(r"<head>.*?</head>|<[^<>]*>|\nINFO ", re.S)
_DROPPED = re.compile(r"exceptions\.(Connection|Chunked|Proxy|\w*Timeout)|SSLEOFError")
_TOO_LARGE = re.compile(r"too large|size limit", re.I)
_DUPLICATE = re.compile(
    r"already exist|already been used|previously used|does not allow updat", re.I
)
_LATER = "Run the command again later; it skips what has arrived."
_CREDENTIALS = (
    "Set TWINE_USERNAME and TWINE_PASSWORD, or their like in .pypirc, to an account that may "
    "upload this project."
)


class Transient(Error):
    """Another try may succeed."""


def upload(wheel: Path, destination: Destination, executor: Executor) -> None:
    result = executor.run(_command(wheel, destination))
    if result.status:
        raise _failure(wheel.name, html.unescape(result.output), destination)


def _command(wheel: Path, destination: Destination) -> Command:
    address = destination.upload
    credentials = {"TWINE_USERNAME": address.username, "TWINE_PASSWORD": address.password}
    if destination.is_pypi:  # Left unset, they come from the keyring or trusted publishing.
        credentials = {name: value for name, value in credentials.items() if value}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TWINE_")}
    # A wrapped line could split a password, and hide it from redaction.
    env = inherited | credentials | {"COLUMNS": "10000", "TERM": "xterm"}
    argv: list[str | Path] = [sys.executable, "-P", "-m", "twine", "upload", "--verbose"]
    argv += ["--non-interactive", "--disable-progress-bar", "--repository-url", address.url]
    if destination.ca_cert:
        argv += ["--cert", destination.ca_cert]
    if destination.client_cert:
        argv += ["--client-cert", destination.client_cert]
    return Command([*argv, wheel], env=env)


def _failure(name: str, output: str, destination: Destination) -> Error:
    output = re.sub(r"\x1b\[[\d;]*m", "", output)
    if response := _RESPONSE.search(output):
        words = _MARKUP.sub(" ", destination.redact(response[2]))
        return _refusal(name, int(response[1]), _brief(words), destination)
    said = destination.redact(output).rpartition("\nERROR ")[2].strip()
    if "Traceback" in said:
        said = said.splitlines()[-1]
    if _DROPPED.search(said):
        return Transient(
            f"The connection was lost while uploading {name}: {_brief(said)}",
            f"{_LATER} Some servers hang up on a file that is over their size limit.",
        )
    remedy = "Put right what twine names, and run the command again."
    if "Credential not found" in said:
        remedy = _CREDENTIALS
    return Error(f"twine did not upload {name}: {_brief(said)}", remedy)


def _brief(text: str) -> str:
    return textwrap.shorten(text, 500, placeholder=" ...")


def _refusal(name: str, status: int, said: str, destination: Destination) -> Error:
    def because(cause: str) -> str:
        return f"{name} was not accepted: {cause}.\nThe server said: {status} {said}"

    if status >= 500 or status in (408, 429):
        return Transient(because("the server is failing or busy"), _LATER)
    if status == 413 or _TOO_LARGE.search(said):
        return Error(
            because("it is too large for the index, or for a proxy in front of it"),
            "Have the limit raised, or serve the wheel with `tfwheels index --out DIR`. "
            "--size-limit MB finds this out before any upload.",
        )
    if status == 409 or _DUPLICATE.search(said):
        return Error(
            because("the index has, or once had, a file of that name"),
            "Other bytes need a new version. If these are the same, check --index-url: the file "
            f"is not listed at {destination.index.url}.",
        )
    if status in (401, 403):
        if not (destination.upload.secrets or destination.is_pypi):
            return Error(because("the index wants credentials, and none are set"), _CREDENTIALS)
        return Error(
            because("the credentials are wrong, or may not upload to this project"),
            f"{_CREDENTIALS} If the name is someone else's, change it with `tfwheels rename`.",
        )
    if status == 400:
        return Error(
            because("the index objects to its name or metadata"),
            "Put right what the server names, and run the command again.",
        )
    return Error(
        because(f"{destination.upload.url} does not take uploads"),
        "Check the upload address. It is seldom the one that pip installs from.",
    )
