"""The JSON files that users keep. Each opens with the name and version of its format."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from tfwheels.errors import Error
from tfwheels.files import atomic, read_text

T = TypeVar("T")


@dataclass(frozen=True)
class Format(Generic[T]):
    """Reads and writes the type `schema`. `remedy` says how to get a sound file."""

    name: str
    schema: type[T]
    remedy: str
    migrations: tuple[Callable[[dict[str, Any]], dict[str, Any]], ...] = ()  # From 1 to 2, and on.

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def dumps(self, value: T) -> str:
        header = {"format": f"tfwheels-{self.name}", "format_version": self.version}
        text = json.dumps(header | msgspec.to_builtins(value), indent=2, ensure_ascii=False)
        return text.encode(errors="replace").decode() + "\n"  # A file's name may not be UTF-8.

    def write(self, path: Path, value: T) -> None:
        with atomic(path) as partial:
            partial.write_text(self.dumps(value), encoding="utf-8")

    def read(self, path: Path) -> T:
        try:
            return self.loads(read_text(path), str(path))
        except OSError as error:
            raise Error(f"{path}: {error.strerror}.", self.remedy) from error

    def loads(self, data: str | bytes, origin: str) -> T:
        try:
            document = json.loads(data, parse_constant=str)  # NaN is no number of ours.
            self._check_header(document, origin)
            for migrate in self.migrations[document["format_version"] - 1 :]:
                document = migrate(document)
            return msgspec.convert(document, self.schema)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise Error(
                f"{origin} is not a sound {self.name} file: {error}", self.remedy
            ) from error

    def _check_header(self, document: object, origin: str) -> None:
        if not isinstance(document, dict) or document.get("format") != f"tfwheels-{self.name}":
            raise Error(f"{origin} is not a {self.name} file.", self.remedy)
        version = document.get("format_version")
        if not isinstance(version, int) or version < 1:
            raise ValueError("its format_version is not a whole number from 1 up")
        if version > self.version:
            raise Error(
                f"{origin} has {self.name} format {version}; this tfwheels reads {self.version}.",
                "Upgrade tfwheels.",
            )
