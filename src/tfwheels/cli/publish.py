"""`publish`: wheels to a package index."""

from contextlib import suppress
from typing import Annotated

from tfwheels.cli import output
from tfwheels.cli.options import Allowances, Wheels
from tfwheels.cli.verb import verb
from tfwheels.errors import Error
from tfwheels.wheelhouse import install_commands
from tfwheels.wheelhouse.gate import Policy
from tfwheels.wheelhouse.publish.destination import find_destination
from tfwheels.wheelhouse.publish.publisher import Publisher


@verb(
    "Publish",
    "--repository-url https://wheels.example.org/",
    "dist/*.whl --repository internal --dry-run",
)
def publish(
    wheels: Wheels,
    allowed: Allowances,
    repository: Annotated[
        str, "--repository NAME", "A section of .pypirc (or TWINE_REPOSITORY)."
    ] = "",
    repository_url: Annotated[
        str, "--repository-url URL", "The upload address (or TWINE_REPOSITORY_URL)."
    ] = "",
    index_url: Annotated[
        str, "--index-url URL", "Its simple index (default: simple/ under the upload address)."
    ] = "",
    username: Annotated[
        str,
        "--username NAME",
        "Or TWINE_USERNAME. The password is in TWINE_PASSWORD, .pypirc or the keyring.",
    ] = "",
    config_file: Annotated[str, "--config-file FILE", "The .pypirc (default: ~/.pypirc)."] = "",
    first_upload: Annotated[
        bool, "--first-upload", "Trust that a project is new, on an index that lists no projects."
    ] = False,
    size_limit: Annotated[
        str, "--size-limit MB", "The largest wheel (default: PyPI's 100 MiB, or no limit)."
    ] = "",
    dry_run: Annotated[bool, "--dry-run", "Check and read the index, but upload nothing."] = False,
) -> None:
    """Check the wheels, and upload with twine those that the destination lacks."""
    limit = _bytes(size_limit) if size_limit else None
    policy = Policy(allowed.allow_untested, allowed.allow_partial, limit)
    destination = find_destination(
        name=repository,
        url=repository_url,
        index_url=index_url,
        username=username,
        config_file=config_file,
    )
    output.note(f"Destination: {destination.upload.url}")
    publisher = Publisher(destination, output.note, first_upload=first_upload)
    planned = publisher.prepare(wheels.house, wheels.paths(), policy)

    for dist in planned.present:
        output.result(f"Skipped {dist.filename}: the index has these bytes.")
    for dist in planned.new:
        if dry_run:
            output.result(f"Would upload {dist.filename}")
        else:
            output.note(f"Uploading {dist.filename}")
            publisher.send(dist)
            output.result(f"Uploaded {dist.filename}")
    if not (dry_run and planned.new):
        dists = planned.present + planned.new
        earlier = publisher.holding(wheels.house, dists)
        for line in install_commands.script(dists, publisher.address, earlier):
            output.result(line)


def _bytes(megabytes: str) -> int:
    with suppress(ValueError, OverflowError):
        if (size := round(float(megabytes.upper().removesuffix("MB")) * 1e6)) > 0:
            return size
    raise Error(f"--size-limit {megabytes} is not a size.", "Give a number of MB, such as 300.")
