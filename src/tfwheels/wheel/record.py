"""RECORD, the list of a wheel's files with their hashes and sizes."""

import base64
import csv
import hashlib
import io
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tfwheels.wheel.archive import Wheel

ALGORITHMS = ("sha256", "sha384", "sha512")


class Row(NamedTuple):
    hash: str
    size: str

    @property
    def algorithm(self) -> str:
        return self.hash.partition("=")[0]


def row_of(chunks: Iterable[bytes], algorithm: str = "sha256") -> Row:
    digest, size = hashlib.new(algorithm), 0
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
    encoded = base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
    return Row(f"{algorithm}={encoded}", str(size))


def unlisted(dist_info: str) -> set[str]:
    """The files that RECORD cannot hold a hash of: itself, and signatures over it."""
    return {f"{dist_info}/RECORD{suffix}" for suffix in ("", ".jws", ".p7s")}


def read(wheel: Wheel) -> dict[str, Row]:
    """What RECORD claims. A wheel without one claims nothing."""
    member = f"{wheel.dist_info}/RECORD"
    if member not in wheel.names:
        return {}
    try:
        lines = csv.reader(io.StringIO(wheel.read(member).decode(), newline=""))
        rows = {name: Row(digest.rstrip("="), size) for name, digest, size in filter(None, lines)}
    except (ValueError, csv.Error) as error:
        raise wheel.error("RECORD is not UTF-8 lines of path, hash and size") from error
    exempt = unlisted(wheel.dist_info)
    return {name: row for name, row in rows.items() if not (name in exempt or name.endswith("/"))}


def dumps(rows: Mapping[str, Row], dist_info: str) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows((name, *row) for name, row in rows.items())
    writer.writerow((f"{dist_info}/RECORD", "", ""))
    return text.getvalue().encode()
