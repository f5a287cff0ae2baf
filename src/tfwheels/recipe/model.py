"""The vocabulary of a recipe. docs/recipes.md describes each field."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field


@dataclass(frozen=True)
class Release:
    """GitHub's archive of the tag `v<version>`."""

    version: str
    _: KW_ONLY
    repository: str = "tensorflow/tensorflow"


@dataclass(frozen=True)
class Git:
    """Whatever `ref` names when the build starts. `version` stands in until the tree is read."""

    ref: str
    _: KW_ONLY
    version: str
    repository: str = "tensorflow/tensorflow"


@dataclass(frozen=True)
class Bazel:
    """The release's own pin.

    `conda` names a conda-forge build to use in its place. `substitutes` names, by architecture,
    an official binary that the release accepts, for where the pin has none.
    """

    version: str
    _: KW_ONLY
    conda: str | None = None
    substitutes: Mapping[str, str] = field(default_factory=dict)


NO_BAZEL = Bazel("")


@dataclass(frozen=True)
class Compiler:
    """What compiles full TensorFlow, such as "clang 18" or "gcc 10". No `arches` means all.

    `cxx_abi` is libstdc++'s, "old" or "new". `why` is the reason if upstream's wheel has another.
    """

    name: str
    _: KW_ONLY
    cxx_abi: str = "new"
    arches: tuple[str, ...] = ()
    why: str = ""

    @property
    def family(self) -> str:
        return self.name.partition(" ")[0]

    @property
    def major(self) -> str:
        return self.name.partition(" ")[2]

    @property
    def title(self) -> str:
        return self.name.replace("gcc", "GCC").replace("clang", "Clang")


@dataclass(frozen=True)
class Dependency:
    """A requirement of the wheel. It is built from its sdist wherever PyPI has no binary.

    `needs` are conda-forge packages of the libraries that it links to. `env` is set while it
    builds, with `{prefix}` standing for the folder that they are installed in. `patches` are
    applied to the sdist.
    """

    requirement: str
    _: KW_ONLY
    needs: tuple[str, ...] = ()
    build_requires: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    patches: tuple[str, ...] = ()


@dataclass(frozen=True, init=False)
class Flags:
    """Options for `bazel build` or `cmake`, with their reason. No `arches` means all of them."""

    flags: tuple[str, ...]
    why: str
    arches: tuple[str, ...]

    def __init__(self, *flags: str, why: str, arches: tuple[str, ...] = ()) -> None:
        object.__setattr__(self, "flags", flags)
        object.__setattr__(self, "why", why)
        object.__setattr__(self, "arches", arches)


@dataclass(frozen=True)
class Debian:
    """The upstream tarball of a Debian source package, by its file name."""

    file: str


@dataclass(frozen=True)
class Repository:
    """Stands in for a source that Bazel or CMake would download.

    `folder` is the part of the archive to take. `overlay` maps files of the repository to the
    files of TensorFlow's tree that supply them.
    """

    name: str
    archive: Debian
    _: KW_ONLY
    folder: str = ""
    overlay: Mapping[str, str] = field(default_factory=dict)
    patches: tuple[str, ...] = ()


@dataclass(frozen=True)
class DebianSources:
    """Everything that the build compiles, taken from a Debian mirror: `--sources debian`.

    `patches` follow the recipe's own, and may count on these revisions of the repositories.
    `folder` is where TensorFlow is in its archive.
    """

    tensorflow: Debian
    repositories: tuple[Repository, ...]
    patches: tuple[str, ...] = ()
    folder: str = ""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    source: Release | Git
    pythons: tuple[str, ...]
    arches: tuple[str, ...]
    bazel: Bazel = NO_BAZEL
    based_on: str | None = None
    refused: Mapping[str, str] = field(default_factory=dict)
    product: str = "tensorflow"
    image: str = "quay.io/pypa/manylinux2014_{arch}:2025.04.19-1"
    glibc: str = "2.17"
    tools: tuple[str, ...] | None = None
    gcc: str | None = None
    compilers: tuple[Compiler, ...] = ()
    flags: tuple[Flags, ...] = ()
    patches: tuple[str, ...] = ()
    build_requires: tuple[str, ...] = ()
    dependencies: tuple[str | Dependency, ...] = ()
    no_interpreter: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    stubs: tuple[str, ...] = ()
    debian: DebianSources | None = None
    disk_gb: int | None = None
    smoke_test: str | None = None
    proven: Mapping[str, str] = field(default_factory=dict)

    @property
    def dependency_wheels(self) -> tuple[Dependency, ...]:
        """`dependencies`, once the catalog has looked up those that are only named."""
        return tuple(Dependency(d) if isinstance(d, str) else d for d in self.dependencies)
