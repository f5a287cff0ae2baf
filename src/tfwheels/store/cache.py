"""The cache folder: content-addressed results, locked against other runs."""

import fcntl
import hashlib
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from tfwheels.errors import Error
from tfwheels.files import atomic

AREAS = {
    "downloads": "verified archives and packages",
    "tools": "Bazel, compilers, sysroots and Pythons",
    "sources": "unpacked and patched trees",
    "work": "Bazel's workspaces and output",
    "results": "compiled, packaged and tested wheels",
    "logs": "a log per step",
}

_NEARLY_FULL = 50 * 10**6
_PLAIN = re.compile(r"[A-Za-z0-9/._+@-]+")
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# Made by tfwheels.\n"


@dataclass(frozen=True)
class Slot:
    """The place of one step's result. It counts as there only once its record is written."""

    home: Path

    @property
    def path(self) -> Path:
        return self.home / "out"

    @property
    def done(self) -> bool:
        return (self.home / "record.json").exists()

    def record(self) -> bytes:
        return (self.home / "record.json").read_bytes()

    def finish(self, record: object) -> None:
        with atomic(self.home / "record.json") as partial:
            partial.write_bytes(msgspec.json.encode(record))

    def reset(self) -> None:
        (self.home / "record.json").unlink(missing_ok=True)
        remove(self.home)


@dataclass(frozen=True)
class Store:
    root: Path
    instead_of: Path | None = None  # A folder whose name Bazel cannot work under.

    @classmethod
    def default(cls) -> "Store":
        setting = os.environ.get("TFWHEELS_CACHE")
        chosen = (Path(setting).expanduser() if setting else user_cache_path("tfwheels")).resolve()
        if _PLAIN.fullmatch(str(chosen)):
            return cls(chosen)
        # Bazel resolves symlinks, so an alias would not do.
        digest = hashlib.sha256(bytes(chosen)).hexdigest()[:12]
        root = Path("/var/tmp").resolve() / f"tfwheels-{os.getuid()}-{digest}"
        return cls(root, chosen)._owned()

    def _owned(self) -> "Store":
        if (
            self.instead_of
            and os.path.lexists(self.root)
            and self.root.lstat().st_uid != os.getuid()
        ):
            raise Error(f"{self.root} is another user's.", "Set TFWHEELS_CACHE to a plain path.")
        return self

    def slot(self, area: str, name: str) -> Slot:
        return Slot(self.root / area / name)

    @property
    def repositories(self) -> Path:
        """The entries of Bazel's repository cache, each as ALGORITHM/DIGEST/file."""
        return self.root / "downloads/bazel/content_addressable"

    def lock_path(self, name: str) -> Path:
        """For hashes that cannot be recorded beside a recipe. `clean` leaves these."""
        return self.root / "recorded" / f"{name}.json"

    @contextmanager
    def locked(
        self, name: str, waiting: Callable[[], None], *, shared: bool = False
    ) -> Iterator[int]:
        """Hold a lock that the kernel frees however we exit. `waiting` is called if it is taken."""
        path = self.root / "locks" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        with path.open("a") as file:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                waiting()
                fcntl.flock(file, mode)
            yield file.fileno()

    @contextmanager
    def in_use(self, waiting: Callable[[], None]) -> Iterator[None]:
        """Keep `clean` away for the length of a run."""
        self.root.mkdir(0o700 if self.instead_of else 0o777, parents=True, exist_ok=True)
        with self._owned().locked("cache", waiting, shared=True):
            if not (self.root / "CACHEDIR.TAG").exists():
                (self.root / "CACHEDIR.TAG").write_text(_TAG)
            yield

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the cache's disk. `clean` takes any that a killed run has left."""
        (self.root / "work").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root / "work") as name:
            yield Path(name)

    def free_space(self) -> int:
        existing = next(path for path in (self.root, *self.root.parents) if path.exists())
        return shutil.disk_usage(existing).free

    def is_full(self) -> bool:
        """Compilers and Bazel do not always say so when that is why they failed."""
        folders = filter(Path.exists, (self.root / area for area in AREAS))
        return any(shutil.disk_usage(folder).free < _NEARLY_FULL for folder in folders)

    def usage(self) -> dict[str, int]:
        """Bytes by area. A file with several links counts once."""
        seen: set[int] = set()
        sizes = dict.fromkeys(AREAS, 0)
        for area in AREAS:
            for folder, _, names in os.walk(self.root / area):
                for status in (Path(folder, name).lstat() for name in names):
                    if status.st_ino not in seen:
                        seen.add(status.st_ino)
                        sizes[area] += status.st_blocks * 512
        return sizes

    def clean(self, areas: list[str]) -> None:
        def refuse() -> None:
            raise Error("A build is using the cache.", "Run `tfwheels clean` when it has ended.")

        present = [self.root / area for area in areas if (self.root / area).exists()]
        if not present:
            return
        if not (self.root / "CACHEDIR.TAG").exists():
            raise Error(f"{self.root} is not a tfwheels cache.", "Check TFWHEELS_CACHE.")
        with self.locked("cache", refuse):
            for folder in present:
                # Records go first, so that an interrupted clean leaves nothing that looks whole.
                for record in folder.glob("*/record.json"):
                    record.unlink()
                remove(folder)


def remove(folder: Path) -> None:
    """Delete a folder if it is there, though Bazel has made parts of it read-only."""
    if not folder.exists():
        return
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder)
