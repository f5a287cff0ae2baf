"""A stand-in is a small wheel under one of Google's names, which requires a wheel of ours."""

from packaging.utils import canonicalize_name

from tfwheels.wheel import headers
from tfwheels.wheel.archive import Wheel

KEYWORD = "tfwheels-stand-in"

# Google has a wheel for every system of these architectures that ours run on. So there a stand-in
# goes in a subfolder of the wheelhouse, where no installer looks unless it is told to.
ON_REQUEST = "on-request"
SERVED_BY_GOOGLE = ("aarch64", "x86_64")


def provider(wheel: Wheel) -> str | None:
    """The project that does the work, if the wheel is a stand-in."""
    if wheel.requires and KEYWORD in headers.values(wheel.metadata_bytes, "Keywords"):
        return canonicalize_name(wheel.requires[0].name)
    return None
