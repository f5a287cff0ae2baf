"""Finds the external repositories that a build compiles in, and keeps their licences."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tfwheels.bazel import linked
from tfwheels.component import Component
from tfwheels.plan.steps import Invocation
from tfwheels.runner.job import Job, failed
from tfwheels.runner.workspace import Workspace

# What a compile leaves beside its outputs.
_LISTING, LICENCES = "components.json", "licences"


@dataclass(frozen=True)
class Survey:
    components: tuple[Component, ...]
    external: Path

    def keep(self, folder: Path) -> None:
        (folder / _LISTING).write_bytes(msgspec.json.encode(self.components))
        for component in self.components:
            root = self.external / component.name
            for licence in linked.licences(root):
                copy = folder / LICENCES / component.name / licence.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(licence, copy)


def kept(folder: Path) -> list[Component]:
    return msgspec.json.decode((folder / _LISTING).read_bytes(), type=list[Component])


def survey(build: Invocation, options: Sequence[str], workspace: Workspace, job: Job) -> Survey:
    def ask(verb: str, *arguments: str) -> list[str]:
        answer: list[str] = []
        result = workspace.bazel(job, verb, *arguments, on_line=answer.append)
        if result.status != 0:
            remedy = "Mend the first error in the log."
            raise failed(result, "Bazel could not list what the build is made of", remedy)
        return answer

    labels = ask("cquery", *options, *linked.query(build.configure.bazel.version, build.target))
    names = sorted(set(filter(None, map(linked.repository, labels))))
    components = {name: Component(name) for name in names}
    if downloaded := [name for name in names if name not in build.repositories]:
        supplied = [each for each in options if each.startswith(linked.QUERY_OPTIONS)]
        for name, archive, sha256 in linked.archives(
            ask("query", *supplied, *linked.definitions(downloaded))
        ):
            components[name] = Component(name, archive=archive, sha256=sha256)
    return Survey(tuple(components.values()), workspace.output_base / "external")
