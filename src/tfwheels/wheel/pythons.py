"""Which Pythons does a wheel's tag stand for, and what does the wheel require on them?"""

import re
from collections.abc import Iterator

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag

from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.platforms import Number, Platform, dotted

_LAST_MINOR = 30  # Where the search ends for a tag that is open to later Pythons.


def pythons_of(tag: Tag) -> list[Number]:
    if not (match := re.fullmatch(r"[a-z]+(\d)(\d{1,3})?", tag.interpreter)):
        return []
    major, minor = int(match[1]), int(match[2] or 0)
    is_open = tag.interpreter.startswith("py") or tag.abi.startswith("abi3")
    last = (7 if major == 2 else _LAST_MINOR) if is_open else minor
    return [(major, each) for each in range(minor, last + 1)]


def admitted_pythons(wheel: Wheel) -> list[Number]:
    """Those of its tags that Requires-Python admits in some patch release."""
    admits = SpecifierSet(wheel.requires_python or "").contains
    tagged = sorted({python for tag in wheel.tags for python in pythons_of(tag)})
    return [p for p in tagged if any(admits(dotted((*p, patch))) for patch in range(30))]


def requirements_on(wheel: Wheel, python: Number) -> Iterator[Requirement]:
    """What pip installs with the wheel on its own platform, with no extra asked for."""
    environment = {
        "python_version": dotted(python),
        "python_full_version": dotted((*python, 0)),
        "extra": "",
    }
    if claims := Platform.all_of(wheel.tags):
        environment |= {"platform_machine": claims[0].arch}
    for requirement in wheel.requires:
        try:
            if not requirement.marker or requirement.marker.evaluate(environment):
                yield requirement
        except (UndefinedComparison, UndefinedEnvironmentName, KeyError, ValueError) as error:
            raise wheel.error(f"the marker of {str(requirement)!r} has no meaning") from error


def exact_python(wheel: Wheel) -> str | None:
    """The one standard CPython that it is for, such as 3.11."""
    exact = [tag for tag in wheel.tags if re.fullmatch(r"cp3\d+m?", tag.abi)]
    return "3." + min(exact, key=str).interpreter.removeprefix("cp3") if exact else None
