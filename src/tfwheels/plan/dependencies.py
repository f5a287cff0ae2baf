"""Plans the wheels that PyPI lacks for the target, and the packages that a build needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfwheels.plan import sources, system
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.request import Request
from tfwheels.recipe.lock import WantRelease, WantWheels
from tfwheels.recipe.model import Dependency
from tfwheels.recipe.requirements import applying, bare
from tfwheels.steps.assemble import Assemble
from tfwheels.steps.base import Part, Step
from tfwheels.steps.fetch import Fetch, Unpack
from tfwheels.steps.install import InstallWheels
from tfwheels.steps.repair import Repair
from tfwheels.steps.runtime import NEWEST_GLIBC
from tfwheels.steps.sdist import BuildSdist
from tfwheels.steps.smoke_test import SmokeTest


@dataclass
class Dependencies:
    """For one Python. Each dependency may use those that the recipe lists before it."""

    request: Request
    inputs: Inputs
    python: str
    built: dict[str, Step] = field(default_factory=dict)  # Tested wheels, by project.

    @classmethod
    def of(cls, request: Request, inputs: Inputs, python: str) -> "Dependencies":
        """They are portable, whatever the CPU, and the system's own compiler builds them."""
        portable = replace(request, target=replace(request.target, cpu=None), compiler=None)
        return cls(portable, inputs, python)

    def __post_init__(self) -> None:
        for dependency in self.request.recipe.dependency_wheels:
            for requirement in self._applying([dependency.requirement]):
                want = WantRelease(bare(requirement), self.request.target, self.python)
                release = self.inputs.fetch(want)
                if release.file.filename.endswith((".tar.gz", ".zip")):
                    name = canonicalize_name(requirement.name)
                    self.built[name] = self._from_sdist(name, dependency, release)

    def installed(self, purpose: str, requirements: Iterable[str]) -> InstallWheels | None:
        """Install the requirements, with the wheels that we build in place of PyPI's."""
        if not (wanted := self._applying(requirements)):
            return None
        target = self.request.target
        want = WantWheels(tuple(map(bare, wanted)), tuple(self.built), target, self.python)
        named = {canonicalize_name(each.name) for each in wanted}
        ours = [wheel for name, wheel in self.built.items() if name in named]
        if ours and not self.request.platform:  # Their tag is whatever this machine's glibc gave.
            target = replace(target, glibc=NEWEST_GLIBC)
        return InstallWheels(
            title=f"install what {purpose} needs to build for {self.python}",
            target=target,
            python=self.python,
            wheels=(*self.inputs.fetch_all(want), *ours),
        )

    def _from_sdist(self, name: str, dependency: Dependency, sdist: Fetch) -> SmokeTest:
        request, label = self.request, f"{name} for {self.python}"
        libraries = None
        if needs := dependency.needs:
            libraries = self.inputs.install(", ".join(needs), request.target.arch, *needs)
        packages = self.installed(
            name, ["build", "setuptools", "wheel", *dependency.build_requires]
        )
        source: Step = Unpack(title=f"unpack {sdist.file.filename}", archive=sdist)
        if patches := sources.patches(request, dependency.patches):
            source = Assemble(title=f"patch {name}", copies=(("", Part(source)),), patches=patches)
        built = BuildSdist(
            title=f"build {label}",
            source=source,
            shell=system.shell(request, self.inputs, self.python, packages),
            libraries=libraries,
            env={"LDFLAGS": " ".join(request.target.arch.link_flags), **dependency.env},
        )
        return SmokeTest(
            title=f"test {label}",
            wheel=Repair(
                title=f"repair and check {label}",
                wheel=built,
                platform=request.platform,
                libraries=Part(libraries, "lib") if libraries else None,
            ),
            runtime=system.runtime(request, self.inputs, self.python),
            alongside=(tuple(self.built.values()),),
        )

    def _applying(self, requirements: Iterable[str]) -> list[Requirement]:
        return applying(requirements, self.python, self.request.target.arch.name)
