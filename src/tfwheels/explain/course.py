"""How a run went: which of its lines report no failure, and which it got past."""

import re

from tfwheels.explain.log import Window

# What stands before a message that reports no failure: a warning's label, or quoted source code.
_WARNING = re.compile(r"(?:(?i:warning)\]?:|\b[WI](?: \w+/|\d{4} ))(?!.*(?:ERROR|Error|\berror):)")
_SOURCE = re.compile(r"(?:^|\s)\d{1,5}\s\|\s|\braise \w+\(|\bprint\(|(?:^|\s)\++ (?:echo|grep) ")

# The later lines of a warning, CMake's remarks, and the trial compiles of NumPy or Meson.
_CONTINUED = re.compile(
    r"Warning: [^\n]*\n[^\n]{0,40}caused by: [^\n]*\Z"
    r"|CMake (?:Deprecation )?Warning[^\n]*(?:\n(?: [^\n]*)?)+\Z"
    r"|(?m:^)-- [^\n]*\Z"
)
_PROBE = re.compile(
    r"(?:[^\n]*\n){1,4}[^\n]{0,40}(?:failure\.\s+removing: _configtest|Compiler for .*: NO\b)"
)
_IGNORED = re.compile(r"[^\n]*(?:\(ignored\)|: ignored\.)")

_REBUILT = "Build completed successfully"
_SUCCEEDED = (_REBUILT, "Successfully installed", "Configuration finished", "-- Generating done")
_FAILED = ("Build did NOT complete", ": *** ", "build stopped: ", "Configuring incomplete")


def is_quoted(lead: str) -> bool:
    return bool(_SOURCE.search(lead))


def is_warning(lead: str) -> bool:
    return bool(_WARNING.search(lead))


def is_aside(before: str, after: str) -> bool:
    """Whoever said what stands between the two did not stop for it."""
    return bool(_CONTINUED.search(before[-1500:]) or _PROBE.match(after) or _IGNORED.match(after))


def has_success(text: str) -> bool:
    return any(each in text for each in _SUCCEEDED)


class Progress:
    """Finds the last point up to which all went well, whatever was printed on the way.

    A script may go on after a failed build, and then only a build that succeeds makes up for it.
    """

    def __init__(self) -> None:
        self._failed = False

    def read(self, window: Window) -> int | None:
        text, start, stop = window.text, window.start, window.stop
        if (point := text.rfind(_REBUILT, start, stop)) >= 0:
            self._failed, start = False, point
        if not self._failed:
            failures = [at for each in _FAILED if (at := text.find(each, start, stop)) >= 0]
            self._failed, stop = bool(failures), min(failures, default=stop)
            point = max(text.rfind(each, start, stop) for each in _SUCCEEDED)
        return point if point >= 0 else None
