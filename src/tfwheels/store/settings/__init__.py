"""What this machine's apt, conda and pip are told: their mirrors, and how to reach them."""

from dataclasses import dataclass, field

from tfwheels.web import Network


@dataclass(frozen=True)
class Settings:
    mirrors: list[str]  # With none, the site allows no download from that origin.
    network: Network = field(default_factory=Network)
    links: list[str] = field(default_factory=list)  # pip's find-links: folders or pages of files.
