"""`publish` and `index`: the two ways for wheels to reach pip."""

from contextlib import suppress
from pathlib import Path

from invoke.context import Context

from tfwheels.cli import output
from tfwheels.cli.verb import WHEEL_FLAGS, verb
from tfwheels.errors import Error


@verb(
    help={
        "repository": "A section of .pypirc (or TWINE_REPOSITORY).",
        "repository_url": "The upload address (or TWINE_REPOSITORY_URL).",
        "index_url": "The destination's simple index (default: simple/ under the upload address).",
        "username": "Or TWINE_USERNAME. The password is in TWINE_PASSWORD, .pypirc or the keyring.",
        "config_file": "The .pypirc to read (default: ~/.pypirc).",
        "allow_untested": "Admit wheels that no test has run on. Failed ones never go.",
        "allow_partial": "Admit a release that lacks a Python which its build was asked for.",
        "size_limit": "The largest wheel, in MB (default: 100 for PyPI, otherwise no limit).",
        "dry_run": "Check the wheels and read the index, but upload nothing.",
        **WHEEL_FLAGS,
    },
    repeatable=["wheel"],
)
def publish(
    context: Context,
    repository: str = "",
    repository_url: str = "",
    index_url: str = "",
    username: str = "",
    config_file: str = "",
    allow_untested: bool = False,
    allow_partial: bool = False,
    size_limit: str = "",
    dry_run: bool = False,
    wheelhouse: str = "wheelhouse",
    wheel: list[str] | None = None,
) -> None:
    """Check the wheels, and upload with twine those that the destination lacks."""
    from tfwheels.executor import Host
    from tfwheels.wheelhouse.destination import find_destination
    from tfwheels.wheelhouse.folder import Wheelhouse
    from tfwheels.wheelhouse.pins import install_commands
    from tfwheels.wheelhouse.publish import Policy, Publisher

    policy = Policy(allow_untested, allow_partial, _bytes(size_limit) if size_limit else None)
    destination = find_destination(
        name=repository,
        url=repository_url,
        index_url=index_url,
        username=username,
        config_file=config_file,
    )
    output.note(f"Destination: {destination.upload.url}")
    folder = Wheelhouse(Path(wheelhouse))
    publisher = Publisher(destination, Host(), output.note)
    shipment = publisher.prepare(folder, folder.select(wheel or []), policy)

    for entry in shipment.present:
        output.result(f"Skipped {entry.filename}: the index has these bytes.")
    for entry in shipment.new:
        if dry_run:
            output.result(f"Would upload {entry.filename}")
        else:
            output.note(f"Uploading {entry.filename}")
            publisher.send(entry)
            output.result(f"Uploaded {entry.filename}")
    for command in install_commands(shipment.present + shipment.new, destination.extra_index_url):
        output.result(command)


@verb(help={"out": "The folder to write the index to.", **WHEEL_FLAGS}, repeatable=["wheel"])
def index(
    context: Context, out: str = "", wheelhouse: str = "wheelhouse", wheel: list[str] | None = None
) -> None:
    """Write a static simple index of the wheels, for PIP_EXTRA_INDEX_URL."""
    from tfwheels.wheelhouse.folder import Wheelhouse
    from tfwheels.wheelhouse.index import plan_indexes, write_indexes
    from tfwheels.wheelhouse.pins import install_commands

    if not out:
        raise Error("index needs a folder to write to.", "Give --out DIR.")
    folder = Wheelhouse(Path(wheelhouse))
    indexes = plan_indexes(folder, folder.select(wheel or []))
    for path in write_indexes(Path(out), indexes):
        output.note(f"Removed {path}, which is no longer part of the index.")
    output.note(f"Wrote {out}. Once a web server has that folder, give pip its address instead.")
    for each in indexes:
        for command in install_commands(each.entries, each.url(Path(out))):
            output.result(command)


def _bytes(megabytes: str) -> int:
    with suppress(ValueError, OverflowError):
        if (size := round(float(megabytes.upper().removesuffix("MB")) * 1e6)) > 0:
            return size
    raise Error(f"--size-limit {megabytes} is not a size.", "Give a number of MB, such as 300.")


VERBS = (publish, index)
