"""What a bundle is for, and the name and hash of everything in it. It holds no address."""

import re
from dataclasses import dataclass
from typing import Any

import msgspec

from tfwheels.formats import Format
from tfwheels.recipe.lock import Lock, from_version_1

_SHA256 = "[0-9a-f]{64}"
_IMAGE = r"[\w{][\w./:{}-]*"
_WORD = r"\w[\w.+~!=@-]{0,199}"  # Safe as one part of a path, and never an option.


@dataclass(frozen=True)
class Ref:
    name: str
    commit: str

    def __post_init__(self) -> None:
        _require("[0-9a-f]{40}", self.commit)


@dataclass(frozen=True)
class RepositoryEntry:
    """An entry of Bazel's repository cache. From Bazel 7 on, it is found only with its `ids`."""

    key: str  # As `sha256/DIGEST`, by the checksum that the tree gives for it.
    sha256: str
    size: int
    ids: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _require(_SHA256, self.sha256)
        _require(rf"sha256/{self.sha256}|(sha1|sha384|sha512|blake3)/[0-9a-f]{{40,128}}", self.key)
        for each in self.ids:
            _require("id-[0-9a-f]{40,128}", each)


@dataclass(frozen=True)
class Image:
    """`sha256` and `size` are of the archive that the engine saved."""

    name: str
    id: str
    sha256: str
    size: int

    def __post_init__(self) -> None:
        _require(_IMAGE, self.name)
        _require(_SHA256, self.sha256)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    recipe: str
    version: str
    arch: str
    cpu: str | None = None
    builder: str  # The architecture that its compilers and Bazel run on.
    pythons: tuple[str, ...]
    sources: str
    ref: Ref | None = None
    image: str | None = None  # As --image takes it, where `{arch}` may stand for two of `images`.
    images: tuple[Image, ...] = ()
    repositories: tuple[RepositoryEntry, ...] = ()
    lock: Lock  # The bundle has every file of it.

    def __post_init__(self) -> None:
        if self.image is not None:
            _require(_IMAGE, self.image)
        for file in self.lock.files:
            _require(rf"(conda|debian|github|pypi):{_WORD}(/{_WORD})*", file.name)
            _require(_SHA256, file.sha256)

    def contents(self) -> dict[str, str]:
        """The hash of each member that the bundle must have, and what to call it in a message."""
        labels = {file.sha256: file.filename for file in self.lock.files}
        labels |= {each.sha256: f"Bazel's download {each.key}" for each in self.repositories}
        return labels | {image.sha256: f"the image {image.name}" for image in self.images}


def _require(pattern: str, text: str) -> None:
    """These texts become paths in the cache and arguments of the engine."""
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError(f"{text[:200]!r} is not a name or hash that a bundle may have")


def _from_version_1(manifest: dict[str, Any]) -> dict[str, Any]:
    return manifest | {"lock": from_version_1(msgspec.convert(manifest.get("lock"), dict))}


_AGAIN = "Copy it again, or make another with `tfwheels bundle`."
MANIFEST = Format("bundle", Manifest, _AGAIN, migrations=(_from_version_1,))
