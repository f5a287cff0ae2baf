"""Facts read from a TensorFlow tree, without running any of it."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from tfwheels.files import read_text

_NUMBER = r"\d+\.\d+\.\d+"
_CONFIG = re.compile(r"--config[= ]([\w-]+)")
_SETUP = "tensorflow/tools/pip_package/setup.py"
_VERSION_FILES = ("tensorflow/tf_version.bzl", "tensorflow/tensorflow.bzl", _SETUP)


@dataclass(frozen=True)
class Tree:
    root: Path

    def version(self) -> str | None:
        pattern = rf"""(?m)^(?:TF_|_)?VERSION = ["']({_NUMBER})"""
        matches = (re.search(pattern, self._read(name)) for name in _VERSION_FILES)
        return next((match[1] for match in matches if match), None)

    def bazel_pin(self) -> str | None:
        match = re.match(rf"{_NUMBER}(rc\d+)?", self._read(".bazelversion").strip())
        return match[0] if match else None

    def bazel_range(self) -> tuple[str, str] | None:
        """The oldest and newest Bazel that configure.py accepts, in the releases that check."""
        text = self._read("configure.py")
        bounds = re.findall(rf"""(?m)^_TF_M(?:IN|AX)_BAZEL_VERSION = ["']({_NUMBER})""", text)
        if call := re.search(rf"check_bazel_version\('({_NUMBER})', '({_NUMBER})'\)", text):
            bounds = list(call.groups())
        return (min(bounds, key=Version), max(bounds, key=Version)) if len(bounds) == 2 else None

    def pythons(self) -> tuple[str, ...]:
        """Those that have a lock file, in the releases with a hermetic Python."""
        names = (
            re.fullmatch(r"requirements_lock_3_(\d+)\.txt", p.name) for p in self.root.iterdir()
        )
        return tuple(f"3.{minor}" for minor in sorted(int(name[1]) for name in names if name))

    def advertised_pythons(self) -> tuple[str, ...]:
        """Those from 3.6 on that setup.py has a classifier for."""
        minors = map(int, re.findall(r"Programming Language :: Python :: 3\.(\d+)", self._setup()))
        return tuple(f"3.{minor}" for minor in sorted(set(minors)) if minor >= 6)

    def requirements(self) -> list[Requirement]:
        """The wheel's, as far as setup.py spells them out."""
        return _declared(self._setup())

    def has_target(self, label: str) -> bool:
        package, _, name = label.removeprefix("//").partition(":")
        text = self._read(f"{package}/BUILD.bazel") or self._read(f"{package}/BUILD")
        return bool(re.search(rf"""(?m)^[^#\n]*\bname *= *["']{re.escape(name)}["']""", text))

    def configs(self) -> list[str]:
        """Those in .bazelrc, and those that configure.py writes. It advertises others too."""
        text = "\n".join(map(self._read, (".bazelrc", "tools/bazel.rc", "configure.py")))
        return sorted(set(re.findall(r"""(?m)(?:^|\(['"])(?:build|common):([\w-]+) """, text)))

    def build_options(self, flags: Sequence[str]) -> list[str]:
        """The lines of its rc files that a build with these flags goes by, on Linux."""
        text = "\n".join(map(self._read, (".bazelrc", "tools/bazel.rc")))
        imported = re.findall(r"(?m)^(?:try-)?import +%workspace%/(\S+)", text)
        text = "\n".join([text, *map(self._read, imported)]).replace("\\\n", " ")
        lines = re.findall(r"(?m)^[ \t]*(?:build|common)(?::(\S+))? +([^#\n]*)", text)
        configs, used = ["", "linux", *_CONFIG.findall(" ".join(flags))], []
        for config in configs:
            used += (own := [options for name, options in lines if name == config])
            configs += sorted({*_CONFIG.findall(" ".join(own))} - {*configs})
        return used

    def _setup(self) -> str:
        return self._read(_SETUP) or self._read(f"{_SETUP}.tpl")

    def _read(self, name: str) -> str:
        path = self.root / name
        return read_text(path) if path.is_file() else ""


def _declared(setup: str) -> list[Requirement]:
    """Those in the first list called REQUIRED_PACKAGES. Later ones serve other kinds of wheel."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes that Python no longer likes.
            statements = ast.parse(setup).body
    except (SyntaxError, ValueError):
        return []
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id="REQUIRED_PACKAGES")], value=ast.List(elts=items)):
                return [each for item in items for each in _requirement(item)]
    return []


def _requirement(item: ast.expr) -> Iterator[Requirement]:
    match item:
        case ast.Constant(value=str(text)):
            with suppress(InvalidRequirement):
                yield Requirement(text)
        case ast.IfExp(body=usual) | ast.Call(ast.Name(id="standard_or_nightly"), [usual, _]):
            yield from _requirement(usual)
