"""The wheels that smoke tests take from an index, found before TensorFlow is compiled."""

import hashlib
import json
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement
from packaging.utils import canonicalize_name

from tfwheels.errors import Error
from tfwheels.plan.build import Plan
from tfwheels.recipe.lock import Key, WantWheels
from tfwheels.recipe.requirements import applying, bare
from tfwheels.run.runner import Runner
from tfwheels.steps.assemble import Assemble
from tfwheels.steps.base import only, walk
from tfwheels.steps.compiling import Compiling
from tfwheels.steps.fetch import Fetch
from tfwheels.steps.requirements import read_setup
from tfwheels.steps.sdist import BuildSdist
from tfwheels.steps.smoke_test import SmokeTest
from tfwheels.target import Target
from tfwheels.wheel import headers
from tfwheels.wheel.archive import Wheel


@dataclass(frozen=True)
class SmokeRequirements:
    """Of all the tests on one Python and platform. A lock answers it under its `key`."""

    python: str
    target: Target
    makers: tuple[BuildSdist | Compiling, ...]  # Of the wheels that are tested.

    @classmethod
    def of(cls, planned: Plan) -> list["SmokeRequirements"]:
        groups: dict[tuple[str, Target], dict[str, BuildSdist | Compiling]] = {}
        for test in (each for each in only(SmokeTest, planned.steps) if each.index):
            maker = [
                each for each in walk([test.wheel]) if isinstance(each, BuildSdist | Compiling)
            ]
            groups.setdefault(cls.group(test), {})[maker[-1].key] = maker[-1]
        return [cls(*group, tuple(makers.values())) for group, makers in groups.items()]

    @staticmethod
    def group(test: SmokeTest) -> tuple[str, Target]:
        target = test.runtime.target
        return test.runtime.python.version, Target(target.arch, target.glibc)

    @property
    def key(self) -> Key:
        """The digest is of the sources and patches that state the requirements."""
        steps = walk(
            each.source if isinstance(each, BuildSdist) else each.job.tree for each in self.makers
        )
        stated = [step.file.sha256 for step in only(Fetch, steps)]
        stated += [patch.text for step in only(Assemble, steps) for patch in step.patches]
        digest = hashlib.sha256(json.dumps(stated).encode()).hexdigest()[:20]
        return Key("wheels for tests", (digest,), self.target.platform, self.python)

    def want(self, runner: Runner) -> WantWheels:
        """Builds the dependencies, as only its wheel says for certain what an sdist requires."""
        required, built = [], []
        for step in self.makers:
            if isinstance(step, Compiling):
                tree, shell = step.job.tree, step.job.shell
                runner.ensure(tree)
                if shell.python and shell.python.install:
                    runner.ensure(shell.python.install)
                results = runner.results
                required += read_setup(results.path(tree), shell, runner.host, results)
                continue
            runner.ensure(step)
            with Wheel(path := runner.results.wheel(step)) as wheel:
                required += headers.values(wheel.metadata_bytes, "Requires-Dist")
            built.append(canonicalize_name(path.name.partition("-")[0]))
        try:
            wanted = {*map(bare, applying(required, self.python, self.target.arch.name))}
        except InvalidRequirement as error:
            message = f"A requirement is not valid: {error}"
            raise Error(message, "Patch it in the recipe.") from error
        return WantWheels(tuple(sorted(wanted)), tuple(built), self.target, self.python)
