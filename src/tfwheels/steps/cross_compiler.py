"""Makes a foreign image compile at native speed.

The image stays the target's own, so its headers and libraries decide what is built, and its GCC
driver how that is linked, as on a machine of that architecture. The work is done by Debian's x86_64
cross tools of the same GCC, which get a loader and libraries that nothing else in the image looks
for. Bazel runs on those too, and so do the utilities that TensorFlow's scripts call for each file.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.executor import Command
from tfwheels.recipe.lock import WantDebs
from tfwheels.steps.base import Step
from tfwheels.steps.commands import Environment
from tfwheels.steps.context import Context
from tfwheels.steps.install import Install
from tfwheels.target import Arch

BUILDER = "x86_64"

_SUITES = {"9": "bullseye", "10": "bullseye", "11": "bookworm", "12": "bookworm"}
_SUITES |= {"13": "trixie", "14": "trixie"}

_SHELL = "/usr/local/bin/native-sh"  # The image's own would cost each compile two starts of QEMU.
_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_DRIVERS = {"c++": "g++", "cc": "gcc", "g++": "g++", "gcc": "gcc"}
_BINUTILS = ("ar", "as", "ld", "ld.bfd", "ld.gold", "nm", "objcopy", "objdump", "ranlib", "strip")
_UTILITIES = ("basename", "cat", "cp", "dirname", "find", "grep", "ln", "mkdir", "mv", "rm", "sed")

# Run in the image.
_DESCRIBE = f"""
echo "version $(gcc -dumpversion)"
gcc -E -dM -xc /dev/null | grep -q __PIE__ && echo "pie yes"
for name in {" ".join((*_DRIVERS, *_BINUTILS))}; do
    found=$(command -v $name) && echo "$name $found"
done
for language in c c++; do
    gcc -E -v -x$language /dev/null 2>&1 | sed -n '/^#include </,/^End/s/^ //p' |
        while read -r folder; do echo "$language-headers $(readlink -f "$folder")"; done
done
"""


class CrossCompiler(Step):
    """Programs for PATH, that stand in front of the image's own."""

    area = "tools"

    environment: Environment
    gcc: str
    debian: Install

    def run(self, context: Context) -> None:
        said = context.commands.within(self.environment).run(
            Command(["sh", "-c", _DESCRIBE]),
            "The image's GCC does not run",
            "Name an image that has gcc and g++ on its PATH.",
        )
        if (compiler := _ImageCompiler(said.output)).major != self.gcc:
            raise Error(
                f"{self.environment.image} has GCC {compiler.major}, and the recipe {self.gcc}.",
                "Set `gcc` in the recipe to the image's, or use --mode emulated.",
            )
        (folder := context.out / "bin").mkdir()
        debian = context.results.path(self.debian)
        for name, text in compiler.scripts(debian, self.environment.arch, folder):
            (folder / name).write_text(f"#!{_SHELL}\n{text}\n")
            (folder / name).chmod(0o755)


def packages(gcc: str, arch: Arch) -> WantDebs:
    if not (suite := _SUITES.get(gcc)):
        raise Error(
            f"Debian has no GCC {gcc} to cross-compile with.",
            f"Use an image that has GCC {', '.join(_SUITES)}, or --mode emulated.",
        )
    triple = arch.gnu_triple
    names = [*(f"{each}-{gcc}-{triple}" for each in ("g++", "gcc", "cpp")), f"binutils-{triple}"]
    names += [f"binutils-gold-{triple}"] if suite == "trixie" else []
    names += [f"libgcc-{gcc}-dev-{arch.debian_name}-cross", "libstdc++6"]
    names += ["bash", "coreutils", "dash", "findutils", "grep", "sed"]
    return WantDebs(suite, "amd64", tuple(names))


def mounts(debian: Path) -> dict[str, Path]:
    """What a container needs of the installed packages, by its path inside."""
    return {
        "/lib64/ld-linux-x86-64.so.2": (debian / _LIBRARIES / "ld-linux-x86-64.so.2").resolve(),
        f"/{_LIBRARIES}": debian / _LIBRARIES,
        _SHELL: debian / "usr/bin/dash",
    }


@dataclass(frozen=True)
class _ImageCompiler:
    """What _DESCRIBE printed."""

    description: str

    def all(self, fact: str) -> list[str]:
        return re.findall(rf"(?m)^{re.escape(fact)} (.+)", self.description)

    @property
    def major(self) -> str:
        return "".join(self.all("version")).partition(".")[0]

    def scripts(self, debian: Path, arch: Arch, folder: Path) -> Iterator[tuple[str, str]]:
        """The shell scripts of a `folder` that goes first on PATH, by name."""
        own = f"usr/lib*/gcc-cross/{arch.gnu_triple}/{self.major}"
        (intrinsics,) = debian.glob(f"{own}/include")  # They must be those of their compiler.
        programs, parts = debian / "usr/bin", f"-B{folder}/"
        for name, kind in _DRIVERS.items():
            compiles = _exec(programs / f"{arch.gnu_triple}-{kind}-{self.major}", parts)
            for driver in self.all(name):  # Its plug-in is no library for an x86_64 linker.
                links = _exec(driver, parts, "-fno-use-linker-plugin")
                yield name, f'for each; do [ "$each" = -c ] && {compiles}; done\n{links}'
        for name in filter(self.all, _BINUTILS):
            yield name, _exec(programs / f"{arch.gnu_triple}-{name}")
        for name in _UTILITIES:
            yield name, _exec(programs / name)
        # It would warn of the image's locale, and TensorFlow takes a warning for a failure.
        yield "bash", f"export LANG=${{LC_ALL:-$LANG}}; unset LC_ALL\n{_exec(programs / 'bash')}"
        for name, language in (("cc1", "c"), ("cc1plus", "c++")):
            (program,) = debian.glob(f"{own}/{name}")
            headers = [
                f"-isystem{intrinsics if _is_gccs_own(each) else each}"
                for each in self.all(f"{language}-headers")
            ]
            defaults = [] if self.all("pie") else ["-fno-PIE"]
            after = shlex.join(["-nostdinc", *headers, "-include", "/usr/include/stdc-predef.h"])
            yield name, f"{_exec(program, *defaults)} {after}"


def _is_gccs_own(folder: str) -> bool:
    return bool(re.search(r"/lib/gcc/[^/]+/[^/]+/include$", folder))


def _exec(program: str | Path, *arguments: str) -> str:
    return f'exec {shlex.join([str(program), *arguments])} "$@"'
