"""The flags of a build, as they were typed. cli/verb.py reads their annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, get_type_hints

Text = str | None
Texts = Sequence[str]


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """Those that choose a build's inputs, which `bundle` takes too."""

    arch: Annotated[Text, "--arch ARCH", "The architecture (default: this machine's)."] = None
    board: Annotated[Text, "--board NAME", "Such as raspberry-pi-4; `targets` lists them."] = None
    cpu: Annotated[
        Text, "--cpu CPU", "Tune for a name such as x86-64-v3, native, or a file from `probe`."
    ] = None
    pythons: Annotated[Texts, "--python X.Y", "Only these Pythons, as in --python 3.9 3.10."] = ()
    engine: Annotated[
        Text, "--engine NAME", "docker, podman or host (default: host for lite, else a container)."
    ] = None
    mode: Annotated[
        Text, "--mode MODE", "native, cross or emulated (default: the fastest that is possible)."
    ] = None
    image: Annotated[Text, "--image IMAGE", "The container image (default: the recipe's)."] = None
    ref: Annotated[Text, "--ref REF", "A tag, branch or commit, in place of the release."] = None
    patches: Annotated[Texts, "--patch FILE", "Apply these too, after the recipe's own."] = ()
    bazel: Annotated[Text, "--bazel VERSION", "Use this Bazel (default: the release's)."] = None
    sources: Annotated[
        Text, "--sources FROM", "debian or upstream (default: debian, where the recipe allows)."
    ] = None


@dataclass(frozen=True, kw_only=True)
class Options(InputOptions):
    several: ClassVar = ("arch", "board", "cpu")  # Given more than once, each has its own build.

    unit_tests: Annotated[Texts, "--unit-tests TARGET", "Also run `bazel test` on these."] = ()
    source: Annotated[
        Text,
        "--source PATH",
        "A tree or archive, in place of the release. It is only read.",
    ] = None
    build_tag: Annotated[
        Text, "--build-tag N", "Number a rebuild of the same version, so that an index takes it."
    ] = None
    c_library: Annotated[
        bool, "--c-library", "Also leave libtensorflowlite_c.so and its headers, as an archive."
    ] = False
    name: Annotated[Text, "--name NAME", "The distribution's name."] = None
    jobs: Annotated[Text, "--jobs N", "Compilers at once (default: from cores and memory)."] = None
    bazel_flags: Annotated[
        Texts, "--bazel-flag FLAG", "An option for `bazel build`, as in --bazel-flag=--copt=-g."
    ] = ()
    remote_cache: Annotated[
        Text,
        "--remote-cache URL",
        "Share compiled actions through a Bazel cache, grpc://HOST:PORT, or through a folder.",
    ] = None
    remote_executor: Annotated[
        Text, "--remote-executor URL", "Compile on the workers of this Remote Execution service."
    ] = None
    stop_after: Annotated[
        Text, "--stop-after TIME", "Stop after this long, as in 5h30m, and exit with status 75."
    ] = None
    bundle: Annotated[
        Text, "--bundle FILE", "Take the inputs, and any choice left open, from this bundle."
    ] = None
    offline: Annotated[
        bool, "--offline", "Use only the cache and the bundle, and list all that they lack."
    ] = False


def flag(field: str) -> str:
    """As it is typed."""
    return str(get_type_hints(Options, include_extras=True)[field].__metadata__[0].split()[0])
