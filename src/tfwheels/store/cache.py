"""The cache folder: content-addressed results, locked against other runs."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from tfwheels.errors import DISK_FULL, FREE_SPACE, Error
from tfwheels.files import PARTIAL, remove, staging, take_lock
from tfwheels.store.slot import Slot

AREAS = {
    "downloads": "verified archives and packages",
    "tools": "Bazel, compilers, sysroots and Pythons",
    "sources": "unpacked and patched trees",
    "work": "Bazel's workspaces and output",
    "results": "compiled, packaged and tested wheels",
    "logs": "a log per step",
}

# What we keep beside slots and workspaces. TFWHEELS_CACHE may hold the user's own files too.
_OTHERS = (
    "downloads/bazel/content_addressable",
    f"downloads/repodata/{'[0-9a-f]' * 8}.*",
    "downloads/repodata/shards-v[0-9]",
    f"logs/{'[0-9]' * 8}-{'[0-9]' * 6}-*-[0-9]*/[0-9][0-9][0-9]*-*.log",
    f"work/{PARTIAL}",
)
_NEARLY_FULL = 50 * 10**6
_PLAIN = re.compile(r"[A-Za-z0-9/._+@-]+")
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# Made by tfwheels.\n"


@dataclass(frozen=True)
class Store:
    root: Path
    instead_of: Path | None = None  # A folder whose name Bazel cannot work under.
    _sound: set[Path] = field(default_factory=set, compare=False, repr=False)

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
        return Slot(self.root / area / name, self._sound)

    @property
    def repositories(self) -> Path:
        """The entries of Bazel's repository cache, each as ALGORITHM/DIGEST/file."""
        return self.root / "downloads/bazel/content_addressable"

    @property
    def failures(self) -> Path:
        """The receipts of wheels that have failed a test. `clean` leaves these."""
        return self.root / "recorded/failures"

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
        with path.open("a") as file:
            take_lock(file.fileno(), waiting, shared=shared)
            yield file.fileno()

    @contextmanager
    def in_use(self, waiting: Callable[[], None]) -> Iterator[None]:
        """Keep `clean` away for the length of a run."""
        self.root.mkdir(0o700 if self.instead_of else 0o777, parents=True, exist_ok=True)
        with self._owned().locked("cache", waiting, shared=True):
            if [path.name for path in self.root.iterdir()] == ["locks"]:
                # Backups skip a folder that has this, so it goes only where all is ours.
                (self.root / "CACHEDIR.TAG").write_text(_TAG)
            try:
                yield
            except OSError as error:
                path = error.filename2 or error.filename
                ours = Path(path).is_relative_to(self.root) if path else self.is_full()
                if error.errno in DISK_FULL and ours:
                    raise Error(f"{error.strerror}: {self.root}", FREE_SPACE) from error
                raise

    def scratch(self) -> AbstractContextManager[Path]:
        """A temporary folder on the cache's disk."""
        return staging(self.root / "work")

    def free_space(self) -> int:
        existing = next(path for path in (self.root, *self.root.parents) if path.exists())
        return shutil.disk_usage(existing).free

    def is_full(self) -> bool:
        """Compilers and Bazel do not always say so when that is why they failed."""
        folders = filter(Path.exists, (self.root / area for area in AREAS))
        return any(shutil.disk_usage(folder).free < _NEARLY_FULL for folder in folders)

    def usage(self) -> dict[str, int]:
        """Our bytes, by area. A file with several links counts once."""
        seen: set[int] = set()
        sizes = dict.fromkeys(AREAS, 0)
        for area in AREAS:
            for status in (file.lstat() for path in self._ours(area) for file in _files(path)):
                if status.st_ino not in seen:
                    seen.add(status.st_ino)
                    sizes[area] += status.st_blocks * 512
        return sizes

    def clean(self, areas: list[str]) -> list[Path]:
        """Delete what tfwheels made in these areas, and return what else is in them."""

        def refuse() -> None:
            raise Error("A build is using the cache.", "Run `tfwheels clean` when it has ended.")

        if not (present := [area for area in areas if (self.root / area).is_dir()]):
            return []
        if not (self.root / "locks/cache").exists():
            raise Error(f"{self.root} is not a tfwheels cache.", "Check TFWHEELS_CACHE.")
        with self.locked("cache", refuse):
            for path in (path for area in present for path in self._ours(area)):
                if path.is_dir() and not path.is_symlink():
                    Slot(path).reset()
                remove(path)
                with suppress(OSError):  # The first folder that is not empty stays, as does a link.
                    for parent in path.relative_to(self.root).parents[:-1]:
                        (self.root / parent).rmdir()
        return sorted(path for area in present for path in self.root.glob(f"{area}/*"))

    def _ours(self, area: str) -> list[Path]:
        """A workspace is known by the lock that a run took on it: work/NAME by locks/work-NAME."""
        made = [
            path
            for path in self.root.glob(f"{area}/*")
            if Slot(path).exists or os.path.lexists(self.root / "locks" / f"{area}-{path.name}")
        ]
        patterns = (pattern for pattern in _OTHERS if pattern.startswith(f"{area}/"))
        return made + [path for pattern in patterns for path in self.root.glob(pattern)]


def _files(path: Path) -> Iterator[Path]:
    if path.is_symlink() or not path.is_dir():
        yield path
        return
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in names)
