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
class Verdict:
    """What becomes of a wheel on one machine, if `conditions`, which could not be seen, hold."""

    machine: str
    outcome: Literal["works", "will not install", "will not import"]
    reasons: tuple[str, ...] = ()  # The kinds of the findings that decide it.
    conditions: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.outcome != "works":
            return f"{self.outcome} on {self.machine} ({', '.join(self.reasons)})"
        given = f", given {'; '.join(self.conditions)}" if self.conditions else ""
        return f"will install and import on {self.machine}{given}"


@dataclass(frozen=True)
class Report:
    """`platform` is the most widely installable tag that the binaries bear out.

    It is "any" for a wheel with no binaries, and "unknown" for one that is not for Linux.
    """

    platform: str
    findings: tuple[Finding, ...]
    verdict: Verdict | None = None  # If it was checked against a machine.

    @classmethod
    def unreadable(cls, message: str, remedy: str, machine: str | None = None) -> Self:
        found, allowed = "a file that cannot be read", "a sound wheel"
        return cls(
            "unknown",
            (Finding("unreadable", "error", message, found, allowed, remedy),),
            Verdict(machine, "will not install", ("unreadable",)) if machine else None,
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
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Checks:
    wheels: tuple[Checked, ...]


CHECKS = Format("check", Checks, "Run `tfwheels check --json` again.")


def some(names: Collection[str], limit: int = 3) -> str:
    """A list short enough for a sentence."""
    listing = ", ".join(sorted(names)[:limit])
    return f"{listing} and {len(names) - limit} more" if len(names) > limit else listing
