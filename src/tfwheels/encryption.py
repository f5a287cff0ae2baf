"""Credentials go unencrypted to another machine only if the user has named that machine."""

import os
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from tfwheels.errors import Error

ALLOWED = "TFWHEELS_UNENCRYPTED_HOSTS"


def is_exposed(url: str, trusted: Iterable[str] = ()) -> bool:
    """Could others read or change what is sent there, without the user having accepted that?"""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme not in ("http", "grpc") or host == "localhost":
        return False
    with suppress(ValueError):
        if ip_address(host).is_loopback:
            return False
    named = {*os.environ.get(ALLOWED, "").lower().replace(",", " ").split(), *trusted}
    return named.isdisjoint({host, parts.netloc.rpartition("@")[2].lower()})


def guard_credentials(url: str, trusted: Iterable[str] = ()) -> None:
    """Call this before credentials are sent to `url`."""
    if is_exposed(url, trusted):
        scheme, host = urlsplit(url).scheme, urlsplit(url).hostname
        raise Error(
            f"Your credentials would go to {host} unencrypted, over {scheme}.",
            f"Use an address that starts with {scheme}s. If you trust the network between the two "
            f"machines, set {ALLOWED}={host}.",
        )
