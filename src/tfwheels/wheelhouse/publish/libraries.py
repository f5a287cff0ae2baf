"""The archives of the C library, which a static index serves beside the wheels."""

from collections.abc import Sequence
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.gate import Policy

FOLDER = "c.library"  # No project's name has a dot, once it is normalized.
SUFFIX = ".tar.gz"


def in_wheelhouse(house: Wheelhouse) -> list[Path]:
    return sorted(house.path.glob(f"libtensorflowlite_c-*{SUFFIX}"))


def objections(house: Wheelhouse, archives: Sequence[Path], policy: Policy) -> list[Error]:
    errors = []
    for path in archives:
        receipt = house.history(path, sha256(path))
        if not receipt or receipt.status == "failed":
            why = "failed its test" if receipt else "has no receipt for its present contents"
            errors.append(Error(f"{path.name} {why}.", "Build it again, with --c-library."))
        elif receipt.status == "untested" and not policy.allow_untested:
            errors.append(Error(f"{path.name} is untested.", "Admit it with --allow-untested."))
    return errors
