"""The kinds of step, in the order that a wheel passes through them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tfwheels.plan.step import Step, unkeyed
from tfwheels.recipe.lock import File
from tfwheels.target import Target


@dataclass(frozen=True, kw_only=True, eq=False)
class Fetch(Step):
    area = "downloads"

    file: File

    @cached_property
    def key(self) -> str:
        return self.file.key


@dataclass(frozen=True, kw_only=True, eq=False)
class Install(Step):
    """A conda environment."""

    area = "tools"

    subdir: str
    packages: tuple[Fetch, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Unpack(Step):
    area = "sources"

    archive: Fetch
    only: tuple[str, ...] = ()


@dataclass(frozen=True)
class Part:
    """A file or folder in a step's result."""

    step: Step
    path: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Assemble(Step):
    """A folder made of copies and written files, then patched. Keys are paths in it."""

    area = "sources"

    copies: tuple[tuple[str, Part], ...] = ()
    texts: Mapping[str, str] = field(default_factory=dict)
    patches: tuple[tuple[str, str], ...] = ()  # Name and text.


@dataclass(frozen=True, kw_only=True, eq=False)
class Toolchain(Step):
    """A Bazel repository around an installed compiler."""

    area = "tools"

    gcc: Install
    build_file: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Stub(Step):
    """A folder of empty repositories that satisfy the tree's load statements."""

    area = "sources"

    tree: Step
    names: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Configure(Step):
    """Takes the workspace for this run, lays the tree in it, and runs configure.py there."""

    area = None

    workspace: str = unkeyed()
    tree: Step
    bazel: Install
    answers: Mapping[str, str]


@dataclass(frozen=True, kw_only=True, eq=False)
class Compile(Step):
    area = "results"

    configure: Configure
    repositories: Mapping[str, Part]
    flags: tuple[str, ...]
    target: str
    outputs: tuple[str, ...]
    downloads: bool = unkeyed()  # May Bazel fetch the repositories that we do not supply?


@dataclass(frozen=True, kw_only=True, eq=False)
class Package(Step):
    area = "results"

    name: str
    version: str
    tag: str
    metadata: Mapping[str, str | tuple[str, ...]]
    files: Mapping[str, Part | str]
    dist_info: Mapping[str, Part | str]


@dataclass(frozen=True, kw_only=True, eq=False)
class Repair(Step):
    """Gives the wheel its manylinux tag, then checks it."""

    area = "results"

    wheel: Step
    platform: str


@dataclass(frozen=True)
class Runtime:
    """A Python to test on. With a `sysroot` it runs under QEMU, on the target's baseline CPU."""

    target: Target
    version: str
    python: Install
    sysroot: Install | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Test(Step):
    """Runs the smoke test once with each set of wheels. Its result is the wheel that passed."""

    area = "results"

    wheel: Step
    runtime: Runtime
    alongside: tuple[tuple[Step, ...], ...]
    index: bool  # May other requirements come from pip's indexes?
    script: str
    promises: Mapping[str, str]


@dataclass(frozen=True, kw_only=True, eq=False)
class Try(Step):
    """Runs the smoke test on a wheel from anywhere, with those in `links` on offer."""

    area = None

    wheel: str
    runtime: Runtime
    links: tuple[str, ...]
    script: str
