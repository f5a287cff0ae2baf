"""Empty stand-ins for repositories that the tree loads from, but that our target never uses.

TensorFlow's WORKSPACE would otherwise fetch LLVM, gRPC and more, only to read a few macros.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

_LOAD = re.compile(r'^load\(\s*"@([\w.-]+)//([\w/-]*):(\w[\w/-]*\.bzl)"([^)]*)\)', re.MULTILINE)
_SYMBOL = re.compile(r'"(\w+)"')

# Packages that we do load refer to targets of these kinds, so they must exist.
_NATIVE = {"proto_library", "py_binary", "py_library", "py_test"}


def stub_repositories(tree: Path, names: Collection[str]) -> dict[str, str]:
    """Files, by path under a folder of repositories, that define all that `tree` loads."""
    files = {f"{name}/WORKSPACE": "" for name in names}
    symbols: defaultdict[PurePosixPath, set[str]] = defaultdict(set)
    for text in _starlark(tree):
        for repository, package, file, imported in _LOAD.findall(text):
            if repository in names:
                folder = PurePosixPath(repository, package.strip("/"))
                files[str(folder / "BUILD")] = ""
                symbols[folder / file].update(_SYMBOL.findall(imported))
    return files | {str(path): "\n".join(map(_macro, sorted(s))) for path, s in symbols.items()}


def _starlark(tree: Path) -> Iterator[str]:
    for folder, _, names in os.walk(tree):
        for name in names:
            if name.endswith(("BUILD", "WORKSPACE", ".bazel", ".bzl")):
                yield Path(folder, name).read_text(encoding="latin-1")


def _macro(name: str) -> str:
    body = f"native.{name}(*args, **kwargs)" if name in _NATIVE else "pass"
    return f"def {name}(*args, **kwargs):\n    {body}\n"
