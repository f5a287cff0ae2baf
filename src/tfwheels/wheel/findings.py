"""What a check reports."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Self

from tfwheels.errors import Error
from tfwheels.formats import Format

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    message: str
    found: str
    allowed: str
    remedy: str
    members: tuple[str, ...] = ()  # Every file at fault; the message names only a few.

    def as_error(self) -> Error:
        return Error(f"{self.message} Found: {self.found}. Allowed: {self.allowed}.", self.remedy)


@dataclass(frozen=True)
class Report:
    """`platform` is the most widely installable tag that the binaries bear out.

    It is "any" for a wheel with no binaries, and "unknown" for one that is not for Linux.
    """

    platform: str
    findings: tuple[Finding, ...]

    @classmethod
    def unreadable(cls, message: str, remedy: str) -> Self:
        found, allowed = "a file that cannot be read", "a sound wheel"
        return cls(
            "unknown",
            (Finding("unreadable", "error", message, found, allowed, remedy),),
        )

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def warnings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "warning")


@dataclass(frozen=True)
class Checked:
    wheel: str
    passed: bool
    platform: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Checks:
    wheels: tuple[Checked, ...]


CHECKS = Format("check", 1, Checks, "Run `tfwheels check --json` again.")


def some(names: Collection[str], limit: int = 3) -> str:
    """A list short enough for a sentence."""
    listing = ", ".join(sorted(names)[:limit])
    return f"{listing} and {len(names) - limit} more" if len(names) > limit else listing
