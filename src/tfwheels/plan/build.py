"""Plans a build: from a request and a lock to one chain of steps for each wheel."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePosixPath

from packaging.version import Version

from tfwheels import payload
from tfwheels.bazel import toolchain
from tfwheels.bazel.configure import ANSWERS
from tfwheels.bazel.python import numpy_range
from tfwheels.plan import sources, tools
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.request import Request
from tfwheels.plan.step import Step, walk
from tfwheels.plan.steps import Compile, Configure, Package, Part, Repair, Test
from tfwheels.recipe.lock import WantWheel
from tfwheels.recipe.products import PRODUCTS
from tfwheels.recipe.requirements import numpy_pin
from tfwheels.target import python_tags


@dataclass(frozen=True)
class Plan:
    request: Request
    bazel: str
    wheels: dict[str, Step]  # The last step for each Python.

    @property
    def steps(self) -> list[Step]:
        return walk(self.wheels.values())


def plan(request: Request, inputs: Inputs) -> Plan:
    planner = _Planner(request, inputs)
    return Plan(request, planner.bazel, {each: planner.wheel(each) for each in request.pythons})


class _Planner:
    def __init__(self, request: Request, inputs: Inputs) -> None:
        self.request = request
        self.inputs = inputs
        self.recipe = request.entry.recipe
        self.product = PRODUCTS[self.recipe.product]
        self.arch = request.target.arch
        self.bazel = self.recipe.bazel.conda or self.recipe.bazel.version
        self.tree = sources.tree(request, inputs)
        self.configure = Configure(
            title="configure",
            workspace=f"{request.entry.name}-{self.arch.name}-{request.sources}",
            tree=self.tree,
            bazel=inputs.install(f"Bazel {self.bazel}", request.host, f"bazel={self.bazel}"),
            answers=ANSWERS,
        )
        self.repositories = sources.repositories(request, inputs, self.tree)
        self.repositories |= tools.toolchains(request, inputs)

    def wheel(self, python: str) -> Step:
        runnable = python not in self.recipe.no_interpreter.get(self.arch.name, ())
        package = self._package(python, self._compile(python, runnable))
        platform = self.request.target.platform
        repair = Repair(title=f"repair and check {python}", wheel=package, platform=platform)
        return self._test(python, repair) if runnable else repair

    def _compile(self, python: str, runnable: bool) -> Compile:
        request, inputs = self.request, self.inputs
        own = [
            flag
            for group in self.recipe.flags
            if not group.arches or self.arch.name in group.arches
            for flag in group.flags
        ]
        headers = {
            "python": tools.python_headers(request, inputs, python, borrowed=not runnable),
            "pypi_numpy": tools.numpy_headers(request, inputs, python, self._numpy(python)),
        }
        return Compile(
            title=f"compile {python}",
            configure=self.configure,
            repositories=self.repositories | headers,
            flags=(
                "--compilation_mode=opt",
                "--incompatible_strict_action_env",
                *toolchain.flags(self.arch),
                *own,
                *request.bazel_flags,
            ),
            target=self.product.target,
            outputs=self.product.outputs,
            downloads=request.sources == "upstream",
        )

    def _package(self, python: str, compiled: Compile) -> Package:
        product, version = self.product, self.recipe.source.version
        parts = [Part(compiled, path) for path in product.outputs]
        parts += [Part(self.tree, path) for path in product.modules]
        contents: dict[str, Part | str] = {PurePosixPath(part.path).name: part for part in parts}
        contents["__init__.py"] = f"__version__ = {version!r}\n__git_version__ = 'v{version}'\n"
        return Package(
            title=f"package {python}",
            name=self.request.name or product.distribution,
            version=version,
            tag="-".join([*python_tags(python), f"linux_{self.arch.name}"]),
            metadata={
                "Summary": product.summary,
                "License": "Apache-2.0",
                "Requires-Python": f">={min(self.recipe.pythons, key=Version)}",
                "Requires-Dist": self._numpy_requirements(),
            },
            files={f"{product.package}/{name}": content for name, content in contents.items()},
            dist_info={"licenses/LICENSE": Part(self.tree, "LICENSE")},
        )

    def _numpy_requirements(self) -> tuple[str, ...]:
        """The same lines for every wheel of the release, as some resolvers read only one."""
        pythons = sorted(self.recipe.pythons, key=Version)
        groups = groupby(pythons, lambda python: numpy_range(self._numpy(python)))
        starts = [(allowed, next(group)) for allowed, group in groups]
        lines = []
        for index, (allowed, first) in enumerate(starts):
            bounds = [f'python_version >= "{first}"'] if index else []
            bounds += [f'python_version < "{later}"' for _, later in starts[index + 1 : index + 2]]
            lines.append(f"numpy{allowed}; {' and '.join(bounds)}".removesuffix("; "))
        return tuple(lines)

    def _test(self, python: str, wheel: Step) -> Test:
        target, own = self.request.target, self.recipe.smoke_test
        allowed = f"numpy{numpy_range(self._numpy(python))}"
        wants = (WantWheel(allowed, target, python, "oldest"), WantWheel(allowed, target, python))
        return Test(
            title=f"test {python}",
            wheel=wheel,
            runtime=self.inputs.runtime(python, target, emulated=True),
            alongside=tuple({each.key: (each,) for each in map(self.inputs.fetch, wants)}.values()),
            index=False,
            script=self.request.entry.read(own) if own else payload.smoke(self.product.package),
            promises={} if own else self.product.promises,
        )

    def _numpy(self, python: str) -> Version:
        version = numpy_pin(self.recipe.build_requires, python, self.arch.name)
        assert version, "a recipe without one does not load"
        return version
