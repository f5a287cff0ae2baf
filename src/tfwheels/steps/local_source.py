"""Takes a copy of the user's own tree or archive, which is only ever read."""

import filecmp
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.files import sha256
from tfwheels.steps.base import Step, unkeyed
from tfwheels.steps.context import Context
from tfwheels.store import archives

# What git, Python and configure.py leave in a checkout.
_LEFTOVERS = {".git", "__pycache__", ".tf_configure.bazelrc", "python_bin_path.sh"}


class LocalSource(Step):
    area = "sources"

    path: Path = unkeyed()
    sha256: str

    @classmethod
    def at(cls, path: Path) -> "LocalSource":
        return cls(title=f"copy {path.name}", path=path, sha256=_digest(path))

    def run(self, context: Context) -> None:
        out = context.out
        if self.path.is_dir():
            others = (each for each in out.parents[1].glob(f"{self.kind}-*/out") if each != out)
            _copy(self.path, out, max(others, key=os.path.getmtime, default=out))
        else:
            with context.results.scratch() as folder:
                archives.unpack(self.path, folder / "all", strip=0)
                archives.top(folder / "all").replace(out)
        if _digest(out if self.path.is_dir() else self.path) != self.sha256:
            raise Error(f"{self.path} changed while it was read.", "Run the command again.")


def _digest(path: Path) -> str:
    """Of an archive's bytes, or of a tree's names, contents and executable bits."""
    if not path.is_dir():
        return sha256(path)
    digest = hashlib.sha256()
    for each in _files(path):
        what = f"-> {_link(each, path)}" if each.is_symlink() else f"{_mode(each)} {sha256(each)}"
        digest.update(os.fsencode(f"{each.relative_to(path)}\0{what}\0"))
    return digest.hexdigest()


def _copy(root: Path, out: Path, earlier: Path) -> None:
    """A file that an earlier copy has too takes no more room."""
    for file in _files(root):
        copy, old = out / file.relative_to(root), earlier / file.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.is_symlink():
            copy.symlink_to(_link(file, root))
        elif _is_same(old, file):
            copy.hardlink_to(old)
        else:
            shutil.copyfile(file, copy).chmod(_mode(file))


def _files(root: Path, folder: Path | None = None) -> Iterator[Path]:
    """With links. Bazel's own to its output are left out, and so is a virtual environment."""
    for path in sorted((folder or root).iterdir()):
        if path.name in _LEFTOVERS or (path.name.startswith("bazel-") and path.is_symlink()):
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            yield from _files(root, path)


def _link(link: Path, root: Path) -> str:
    """Relative, so that in the copy it leads to the copy."""
    if not (target := Path(os.path.realpath(link))).is_relative_to(root):
        message = f"{link} points outside the tree, where an edit would go unnoticed."
        raise Error(message, "Put a copy in its place, or remove it.")
    return os.path.relpath(target, link.parent)


def _mode(file: Path) -> int:
    return 0o755 if file.stat().st_mode & 0o100 else 0o644


def _is_same(old: Path, file: Path) -> bool:
    alike = old.is_file() and not old.is_symlink() and _mode(old) == _mode(file)
    return alike and filecmp.cmp(old, file, shallow=False)
