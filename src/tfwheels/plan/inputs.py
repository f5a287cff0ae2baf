"""Turns wants into download steps by way of a lock, and notes those that the lock lacks."""

from dataclasses import dataclass, field

from tfwheels.errors import Error
from tfwheels.recipe.lock import File, Lock, Want, WantConda, WantDebs, WantFile
from tfwheels.steps.fetch import Fetch
from tfwheels.steps.install import Install
from tfwheels.steps.runtime import Runtime
from tfwheels.steps.shell import Python
from tfwheels.target import Arch, Target

_CURRENT = {"3.13": "trixie", "3.14": "forky"}
DEBIAN_SUITES = {
    "armhf": {"3.9": "bullseye", "3.11": "bookworm", **_CURRENT},
    "ppc64el": {"3.11": "bookworm", **_CURRENT},
    "riscv64": _CURRENT,
}


@dataclass
class Inputs:
    lock: Lock
    wanted: dict[Want, tuple[File, ...] | None] = field(default_factory=dict)

    @property
    def missing(self) -> list[Want]:
        """While there are any, the plan has placeholders: it can be shown but not run."""
        return [want for want, files in self.wanted.items() if files is None]

    def fetch(self, want: Want) -> Fetch:
        (step,) = self.fetch_all(want)
        return step

    def fetch_all(self, want: Want) -> tuple[Fetch, ...]:
        if want not in self.wanted:
            self.wanted[want] = self.lock.get(want)
        files = self.wanted[want]
        if files is None:
            files = (File(want.name if isinstance(want, WantFile) else f"unlocked:{want}", ""),)
        return tuple(Fetch(title=f"fetch {file.filename}", file=file) for file in files)

    def install(self, what: str, arch: Arch, *specs: str) -> Install:
        packages = self.fetch_all(WantConda(arch.conda_subdir, specs))
        return Install(title=f"install {what}", subdir=arch.conda_subdir, packages=packages)

    def python(self, version: str, arch: Arch) -> Install:
        specs = (f"python={version}", "libstdcxx")  # Wheels expect the system to have the second.
        return self.install(f"Python {version} ({arch.name})", arch, *specs)

    def runtime(self, version: str, target: Target, *, emulated: bool) -> Runtime:
        arch = target.arch
        if not arch.has_numpy and emulated:
            root = self._debian_python(version, arch.debian_name)
            return Runtime(target, Python(version, root), root)
        sysroot = None
        if emulated:
            sysroot = self.install(
                f"glibc {target.glibc} ({arch.name})", arch, sysroot_spec(target)
            )
        return Runtime(target, Python(version, self.python(version, arch)), sysroot)

    def _debian_python(self, version: str, arch: str) -> Install:
        suites = DEBIAN_SUITES[arch]
        if version not in suites:
            raise Error(
                f"Debian has no Python {version} for {arch} to test on.",
                f"Test it on such a machine. Here, {', '.join(suites)} can be tested.",
            )
        names = (f"python{version}-minimal", f"libpython{version}-stdlib", "python3-numpy")
        want = WantDebs(suites[version], arch, (*names, "libstdc++6"), is_floating=True)
        title = f"install Debian's Python {version} and NumPy ({arch})"
        return Install(title=title, subdir=None, packages=self.fetch_all(want))


def sysroot_spec(target: Target) -> str:
    return f"sysroot_{target.arch.conda_subdir}={target.glibc}"
