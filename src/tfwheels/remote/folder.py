"""A folder of compiled actions, as Bazel's --disk_cache keeps it, and which of them a build uses.

Bazel does not tell which entries it read, and reads none for what its output base already has.
So an entry counts as used if its outputs are the files that the build has left.
"""

import fcntl
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.files import sha256

_DIGEST = re.compile(rb"[0-9a-f]{64}")
# In an ActionResult, an output's path is followed by the digest of a file or of a folder's listing.
_OUTPUT = re.compile(rb"(?s)(bazel-out/[^\0-\x1f]+)([\x12\x1a]).\n@([0-9a-f]{64})")
_FILE = b"\x12"


@dataclass(frozen=True)
class DiskCache:
    folder: Path  # The user's. All that is written or removed is in `root`.

    @property
    def root(self) -> Path:
        return self.folder / "tfwheels-actions"

    @property
    def _lock(self) -> Path:
        return self.root / "lock"

    def fault(self) -> Error | None:
        existing = next(it for it in (self.root, *self.root.parents) if os.path.lexists(it))
        if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
            message = f"--remote-cache {self.folder} is not a folder that you can write to."
            return Error(message, "Name another folder, or a service such as grpc://HOST:PORT.")
        return None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Several builds may share it, and none prunes it while another runs."""
        self.root.mkdir(parents=True, exist_ok=True)
        with self._lock.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    def used(self, tree: Path) -> set[str]:
        """The digests of the entries whose outputs are in `tree`, and of all that they refer to."""
        actions, blobs = self._files()
        found: set[bytes] = set()
        for digest, path in actions.items():
            outputs = _OUTPUT.findall(entry := path.read_bytes())
            there = [it for it in outputs if (tree / os.fsdecode(it[0])).exists()]
            files = [(tree / os.fsdecode(name), its) for name, kind, its in there if kind == _FILE]
            if there and all(it.is_file() and sha256(it) == its.decode() for it, its in files):
                found.update([digest, *_DIGEST.findall(entry)])
                listings = (blobs.get(its) for _, kind, its in outputs if kind != _FILE)
                for listing in filter(None, listings):
                    found.update(_DIGEST.findall(listing.read_bytes()))
        return {each.decode() for each in found}

    def prune(self, kept: Collection[str]) -> int:
        """Remove all else, with what a stopped build left half written. Gives the bytes freed."""
        freed = 0
        with suppress(BlockingIOError), self._lock.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for path in list(self._walk()):
                if path != self._lock and path.name[-64:] not in kept:
                    freed += path.lstat().st_size
                    path.unlink()
        return freed

    def _walk(self) -> Iterator[Path]:
        return (Path(at, name) for at, _, names in os.walk(self.root) for name in names)

    def _files(self) -> tuple[dict[bytes, Path], dict[bytes, Path]]:
        """By digest. An action is at ac/XX/DIGEST, or at ac_DIGEST in the older releases."""
        actions: dict[bytes, Path] = {}
        blobs: dict[bytes, Path] = {}
        for path in self._walk():
            is_action = str(path.relative_to(self.root)).startswith("ac")
            (actions if is_action else blobs)[os.fsencode(path.name[-64:])] = path
        return actions, blobs
