"""Dates each edit of the user's, so that pip takes the wheel of the newest.

The date is that of the first build of those contents, and the cache remembers it. So the same edit
keeps its version from one run to the next, and one that is returned to becomes the newest again.
"""

import os
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from tfwheels.files import atomic
from tfwheels.plan.request import Request
from tfwheels.store.cache import Store

_Latest = dict[str, tuple[int, str]]  # By recipe and target, an edit's date and digest.


def date(request: Request, store: Store) -> int:
    """As the number YYYYMMDDHHMMSS."""
    if (epoch := os.environ.get("SOURCE_DATE_EPOCH", "")).isdecimal() and len(epoch) < 12:
        return _number(datetime.fromtimestamp(int(epoch), UTC))
    latest = _read(store)
    floor, _ = latest.get(_key(request), (0, ""))
    same = [day for day, digest in latest.values() if digest == request.changes.digest]
    return max(same) if same and max(same) >= floor else max(_number(datetime.now(UTC)), floor + 1)


def remember(request: Request, store: Store) -> None:
    if changes := request.changes:
        with store.locked("recording", lambda: None), atomic(store.lock_path(".edits")) as partial:
            latest = _read(store) | {_key(request): (changes.date, changes.digest)}
            partial.write_bytes(msgspec.json.encode(latest))


def _read(store: Store) -> _Latest:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(store.lock_path(".edits").read_bytes(), type=_Latest)
    return {}


def _key(request: Request) -> str:
    target = request.target
    return f"{request.entry.name} {target.arch.name} {target.cpu.listed if target.cpu else ''}"


def _number(moment: datetime) -> int:
    return int(f"{moment:%Y%m%d%H%M%S}")
