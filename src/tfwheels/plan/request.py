"""What the user asked for, with nothing left open."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256

from packaging.version import Version

from tfwheels.files import read_text
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.model import Compiler, Flags, Recipe
from tfwheels.steps.assemble import Patch
from tfwheels.steps.commands import Environment
from tfwheels.steps.local_source import LocalSource
from tfwheels.target import Arch, Target
from tfwheels.target.cpus import flags_for_gcc

ENGINES = ("docker", "podman", "host")
MODES = ("native", "cross", "emulated")
SOURCES = ("debian", "upstream")

_SYSROOTS = ("2.39", "2.34", "2.28", "2.17")  # The versions of glibc that conda-forge has.


@dataclass(frozen=True)
class Setup:
    """One way to compile for a target."""

    mode: str
    system: Arch  # Of the machine or the image that commands run in.
    builder: Arch  # What the build tool and the compiler are programs for.
    why: str
    needs_image: bool = False
    brings_compiler: bool = False  # Otherwise it uses the system's.


@dataclass(frozen=True)
class Changes:
    """The user's own, to what the recipe builds."""

    source: LocalSource | None = None
    patches: tuple[Patch, ...] = ()
    date: int = 0  # pip compares the numbers in a local version, and takes the highest.

    def __bool__(self) -> bool:
        return bool(self.source or self.patches)

    @property
    def digests(self) -> list[tuple[str, str]]:
        """By name, as a receipt lists them."""
        tree = [(f"source:{self.source.path.name}", self.source.sha256)] if self.source else []
        return [*tree, *((f"patch:{each.name}", each.sha256) for each in self.patches)]

    @property
    def digest(self) -> str:
        """The same contents give the same, whatever their names and places."""
        return sha256(" ".join(each for _, each in self.digests).encode()).hexdigest()[:8]

    @property
    def mark(self) -> str:
        return f"patched.{self.date}.{self.digest}" if self else ""


@dataclass(frozen=True, kw_only=True)
class Request:
    entry: Entry
    recipe: Recipe  # The entry's, unless the command line has changed its tree or its Bazel.
    target: Target
    setup: Setup
    compiler: Compiler | None = None  # A locked one, for a product that would use the system's.
    system_compiler: Compiler | None = None  # The image's or this machine's, if it has been read.
    engine: str = "host"
    image: str | None = None
    pythons: tuple[str, ...]
    sources: str
    distribution: str
    changes: Changes = Changes()
    build_tag: str | None = None
    bazel_flags: tuple[str, ...] = ()
    unit_tests: tuple[str, ...] = ()
    c_library: bool = False
    testable: bool = True  # False if neither this machine nor its QEMU can run the target's CPU.

    @property
    def environment(self) -> Environment:
        return Environment(self.setup.system, self.engine, self.image)

    @property
    def platform(self) -> str | None:
        """The tag that wheels must earn. The machine's own compiler promises none."""
        if self.compiler:
            return self.compiled_for.platform
        return self.target.platform if self.image or self.setup.brings_compiler else None

    @property
    def compiled_for(self) -> Target:
        """A locked compiler brings the recipe's glibc along, even to an image with a later one."""
        limit = min(Version(self.recipe.glibc), Version(self.target.glibc))
        glibc = next((each for each in _SYSROOTS if Version(each) <= limit), _SYSROOTS[-1])
        return replace(self.target, glibc=glibc)

    @property
    def version(self) -> str:
        """A tuned or changed wheel says so, and cannot be taken for the plain release."""
        version, cpu = self.recipe.source.version, self.target.cpu
        if self.recipe.product.startswith("tflite-runtime"):
            # Installers pass over a pre-release, for PyPI's wheel of 2023. The date still marks it.
            version = re.sub(r"\.dev(?=\d{8}$)", ".", version)
        local = ".".join(filter(None, [cpu.variant if cpu else "", self.changes.mark]))
        return str(Version(f"{version}+{local}")) if local else version

    @property
    def cpu_flags(self) -> tuple[str, ...]:
        cpu, compiler = self.target.cpu, self.compiler
        if cpu and compiler and compiler.family == "gcc":
            return flags_for_gcc(cpu, compiler.major)
        return cpu.flags if cpu else ()

    @property
    def recipe_flags(self) -> list[str]:
        return self.applying(self.recipe.flags)

    def applying(self, groups: Iterable[Flags]) -> list[str]:
        arch = self.target.arch.name
        return [flag for it in groups if not it.arches or arch in it.arches for flag in it.flags]

    @property
    def smoke_test(self) -> str | None:
        """The recipe's own, if it has one."""
        return self.recipe.smoke_test and read_text(self.entry.file(self.recipe.smoke_test))

    def can_run(self, python: str) -> bool:
        return self.testable and self.has_interpreter(python)

    def has_interpreter(self, python: str) -> bool:
        return python not in self.recipe.no_interpreter.get(self.target.arch.name, ())
