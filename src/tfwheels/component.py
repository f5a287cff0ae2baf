"""Something that is compiled into a wheel, as its bill of materials lists it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Component:
    name: str
    version: str | None = None
    archive: str | None = None  # The file that it came in, whose hash `sha256` is.
    sha256: str | None = None
    folder: str = ""  # Of the archive, if that holds more than this.
    patches: tuple[str, ...] = ()
    licence: str | None = None  # An SPDX expression, where there is no file to go by.
