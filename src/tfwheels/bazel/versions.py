"""What each Bazel release offers: its binaries and its flags."""

from collections.abc import Iterable, Iterator

from packaging.version import Version

from tfwheels.bazel.flags import FIRST_VERSION
from tfwheels.errors import Error

# An official binary's suffix, and the first release that has one. Any other is bootstrapped.
_BINARIES = {"x86_64": ("linux-x86_64", "0"), "aarch64": ("linux-arm64", "3.4.0")}


def binary(version: str, arch: str) -> str | None:
    suffix, first = _BINARIES.get(arch, (None, "0"))
    return _asset(version, suffix) if suffix and Version(version) >= Version(first) else None


def dist_archive(version: str) -> str:
    return _asset(version, "dist.zip")


def bootstrap_jdk(version: str) -> str:
    since = {"7.2": "21", "6": "11", "0": "8"}
    return next(jdk for first, jdk in since.items() if Version(version) >= Version(first))


def bootstrap_flag(version: str) -> str:
    """Has Bazel compile itself with the JDK at hand, not with one that it would download."""
    if Version(version).major >= 6:
        return "--tool_java_runtime_version=local_jdk"
    return "--host_javabase=@local_jdk//:jdk"


def known(version: str, *flags: str) -> list[str]:
    """Those of our flags that this Bazel has. Each is a help that a build can do without."""
    return [flag for flag in flags if Version(FIRST_VERSION[_name(flag)]) <= Version(version)]


def too_new(version: str, flags: Iterable[str]) -> Iterator[Error]:
    for name in map(_name, flags):
        if Version(first := FIRST_VERSION.get(name, "0")) > Version(version):
            yield Error(f"{name} needs Bazel {first}; this build uses {version}.", "Leave it out.")


def _name(flag: str) -> str:
    return flag.partition("=")[0]


def _asset(version: str, suffix: str) -> str:
    return f"github:bazelbuild/bazel/releases/download/{version}/bazel-{version}-{suffix}"
