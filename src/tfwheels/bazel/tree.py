"""Facts read from a TensorFlow tree, without running any of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from tfwheels.bazel.requirements import declared
from tfwheels.errors import Error, choices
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
        return declared(self._setup())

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

    def disagreements(self, pin: str, bazel: str, flags: Sequence[str]) -> Iterator[Error]:
        """`pin` is what the recipe says that the tree pins, and `bazel` the one that will run."""
        if (pinned := self.bazel_pin()) not in (None, pin):
            yield Error(
                f"The recipe pins Bazel {pin}, but the tree's .bazelversion says {pinned}.",
                f'Write Bazel("{pinned}") in the recipe.',
            )
        bounds = self.bazel_range()
        if bounds and not Version(bounds[0]) <= Version(bazel) <= Version(bounds[1]):
            yield Error(
                f"configure.py accepts Bazel {bounds[0]} to {bounds[1]}, and not {bazel}.",
                "Name a Bazel in that range in the recipe.",
            )
        if "--enable_workspace" in flags and not any(self.root.glob("WORKSPACE*")):
            yield Error(
                "This tree has no WORKSPACE, and tfwheels does not build with Bzlmod alone.",
                "Build an earlier commit with --ref.",
            )
        configs = self.configs()
        for name in (flag.partition("=")[2] for flag in flags if flag.startswith("--config=")):
            if name not in configs:
                yield Error(f"This tree has no --config={name}.", choices(name, configs))

    def _setup(self) -> str:
        return self._read(_SETUP) or self._read(f"{_SETUP}.tpl")

    def _read(self, name: str) -> str:
        path = self.root / name
        return read_text(path) if path.is_file() else ""
