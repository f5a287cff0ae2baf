"""A bundle is an export of the store: a manifest, its checksum, and files named by their hashes.

No member's name is ever used as a path. The manifest says where each belongs.
"""

import hashlib
import io
import shutil
import tarfile
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from tfwheels.bundle.manifest import MANIFEST, Image, Manifest, RepositoryEntry
from tfwheels.errors import Error
from tfwheels.files import atomic, human_size, sha256
from tfwheels.store.cache import Store

MAX_MANIFEST = 4 * 10**6  # One of lite-2.14 has under 100 kB.
MAX_STRAYS = 20  # With more members than this that it does not list, the rest is not read.
SIGNATURE = rb'manifest\.json\0.*"format": "tfwheels-bundle"'

_MANIFEST, _CHECKSUM = "manifest.json", "manifest.sha256"
_Content = io.BufferedReader


class _Header(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> "_Header":
        """tarfile's hook. Without it, an extended header of any size would be loaded."""
        self.size = min(max(self.size, 0), Path(str(tar.name)).stat().st_size)
        self.offset_data = self.offset + tarfile.BLOCKSIZE
        tar.offset = self.offset_data + self.size + -self.size % tarfile.BLOCKSIZE
        return self


def write(path: Path, manifest: Manifest, store: Store, images: Mapping[Image, Path]) -> None:
    """The same manifest always gives the same bytes. Its files are compressed already."""
    text = MANIFEST.dumps(manifest).encode()
    homes = _homes(manifest, store, images)
    # GNU's format has sizes of over 8 GB with no extended header.
    with atomic(path) as partial, tarfile.open(partial, "w", format=tarfile.GNU_FORMAT) as tar:

        def add(name: str, file: IO[bytes]) -> None:
            header = tarfile.TarInfo(name)
            header.size = file.seek(0, io.SEEK_END)
            file.seek(0)
            tar.addfile(header, file)

        add(_MANIFEST, io.BytesIO(text))
        add(_CHECKSUM, io.BytesIO(_checksum(text)))
        for digest, label in manifest.contents().items():
            if sha256(source := homes[digest][0]) != digest:
                message = f"The cache's copy of {label} is damaged: {source}"
                raise Error(message, "Run `tfwheels clean --area downloads`, and try again.")
            with source.open("rb") as file:
                add(f"sha256/{digest}", file)


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> "Bundle":
        """Read the manifest alone."""
        remedy = "Name the file that `tfwheels bundle` wrote, neither compressed nor repacked."
        if path.exists() and not path.is_file():
            raise Error(f"{path} is not a file.", remedy)
        error = Error(f"{path} is not a bundle: it does not start with {_MANIFEST}.", remedy)
        with suppress(tarfile.ReadError), tarfile.TarFile(path, tarinfo=_Header) as tar:
            if not (first := tar.next()) or first.name != _MANIFEST or not first.isreg():
                raise error
            if first.size > MAX_MANIFEST:
                limit = human_size(MAX_MANIFEST)
                raise Error(f"{path}: its manifest has more than {limit}.", MANIFEST.remedy)
            error = Error(f"{path}: its manifest is truncated or damaged.", MANIFEST.remedy)
            text, second = _content(tar, first).read(), tar.next()
            if second and second.isreg() and _content(tar, second).read(999) == _checksum(text):
                return cls(path, MANIFEST.loads(text, f"The manifest of {path}"))
        raise error

    def faults(self) -> list[Error]:
        """All that is wrong with the file. Nothing is written."""
        return self._read(lambda file, _: hashlib.file_digest(file, "sha256").hexdigest())[1]

    def unpack(self, store: Store, images: Mapping[Image, Path]) -> list[Error]:
        """Add what is sound to the store, and return what is wrong with the rest.

        `images` says which of the images' archives are wanted, and where.
        """
        homes = _homes(self.manifest, store, images)
        with store.scratch() as folder:
            sound, faults = self._read(lambda file, sha: _copy(file, sha, homes[sha], folder))
        for file in self.manifest.lock.files:
            slot = store.slot("downloads", file.key)
            if file.sha256 in sound and not slot.done:
                slot.finish({})
        for each in self.manifest.repositories:
            for name in each.ids if each.sha256 in sound else ():
                (store.repositories / each.key / name).touch()
        return faults

    def _read(self, take: Callable[[_Content, str], str]) -> tuple[set[str], list[Error]]:
        """Return the hashes of the sound members, and the faults. `take` reads and hashes one."""
        labels = {f"sha256/{digest}": label for digest, label in self.manifest.contents().items()}
        absent, sound, faults, strays, lacks = dict(labels), set(), [], 0, "lacks"
        try:
            for member, file in self._members(labels):
                if file and (label := absent.get(member.name)):
                    digest = member.name.removeprefix("sha256/")
                    if (found := take(file, digest)) == digest:
                        sound.add(digest)
                    else:
                        faults.append(f"{label} is damaged: its SHA-256 is {found}, not {digest}")
                    del absent[member.name]
                    continue
                if label := labels.get(member.name):
                    faults.append(f"{label} is {'there twice' if file else 'no plain file'}")
                else:
                    faults.append(f"member {member.name!r} is not in its manifest")
                if (strays := strays + 1) > MAX_STRAYS:
                    faults.append(f"it has more than {MAX_STRAYS} such members")
                    absent.clear()  # They may yet follow.
                    break
        except tarfile.ReadError:
            lacks = "is truncated, and lacks"
        faults += [f"it {lacks} {', '.join(absent.values())}"] if absent else []
        return sound, [Error(f"{self.path.name}: {each}.", MANIFEST.remedy) for each in faults]

    def _members(self, listed: Container[str]) -> Iterator[tuple[tarfile.TarInfo, _Content | None]]:
        """After a bad header only a `listed` name counts, as a member may be a tar file itself."""
        with tarfile.TarFile(self.path, tarinfo=_Header, ignore_zeros=True) as tar:
            end = 0
            for number, member in enumerate(iter(tar.next, None)):
                tar.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
                if member.offset == end or member.name in listed:
                    end = tar.offset
                    if number >= 2:  # After the manifest and its checksum.
                        yield member, _content(tar, member) if member.isreg() else None


def repository(folder: Path) -> RepositoryEntry:
    """Describe one entry of Bazel's repository cache."""
    file, ids = folder / "file", sorted(path.name for path in folder.glob("id-*"))
    key = f"{folder.parent.name}/{folder.name}"
    digest = folder.name if folder.parent.name == "sha256" else sha256(file)
    return RepositoryEntry(key, digest, file.stat().st_size, tuple(ids))


def _homes(manifest: Manifest, store: Store, images: Mapping[Image, Path]) -> dict[str, list[Path]]:
    """Where the bytes of each hash belong."""
    homes = defaultdict(list)
    for file in manifest.lock.files:
        homes[file.sha256].append(store.slot("downloads", file.key).path / file.filename)
    for each in manifest.repositories:
        homes[each.sha256].append(store.repositories / each.key / "file")
    for image, path in images.items():
        homes[image.sha256].append(path)
    return homes


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> _Content:
    return cast(_Content, tar.extractfile(member))


def _copy(file: _Content, digest: str, homes: list[Path], scratch: Path) -> str:
    """Return the file's hash. Only if that is `digest` is it kept, and then as it was read."""
    # A file that is there may be a download that was cut short.
    lacking = [path for path in {*homes} if not path.is_file() or sha256(path) != digest]
    if not lacking:
        return hashlib.file_digest(file, "sha256").hexdigest()
    with (scratch / digest).open("wb") as copy:
        shutil.copyfileobj(file, copy)
    found = sha256(scratch / digest)
    for path in lacking if found == digest else ():
        with atomic(path) as partial:
            (shutil.move if path == lacking[-1] else shutil.copyfile)(scratch / digest, partial)
    return found


def _checksum(manifest: bytes) -> bytes:
    return f"{hashlib.sha256(manifest).hexdigest()}  {_MANIFEST}\n".encode()
