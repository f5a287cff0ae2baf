"""A wheel's bill of materials (CycloneDX, PEP 770), and the licences of what is compiled into it.

The plan knows where each source came from. The compile's survey tells which of them it used.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

import msgspec
from packaging.utils import canonicalize_name

from tfwheels._version import __version__
from tfwheels.recipe.model import Recipe
from tfwheels.steps.assemble import Assemble
from tfwheels.steps.base import Step
from tfwheels.steps.compiling import Compiling
from tfwheels.steps.context import Context
from tfwheels.steps.fetch import Unpack
from tfwheels.steps.local_source import LocalSource

_LISTING, LICENCES = "survey.json", "licences"
_LICENCE = re.compile(r"(?i)(licen[cs]e|copying|copyright|notice).*")


_IN_WHEEL = "licenses/third_party"


@dataclass(frozen=True)
class Component:
    name: str
    version: str | None = None
    archive: str | None = None  # The file that it came in, whose hash `sha256` is.
    sha256: str | None = None
    folder: str = ""  # Of the archive, if that holds more than this.
    patches: tuple[str, ...] = ()
    licence: str | None = None  # An SPDX expression, where there is no file to go by.


LIBSTDCXX = Component("libstdc++", licence="GPL-3.0-or-later WITH GCC-exception-3.1")


@dataclass(frozen=True)
class Survey:
    """What a compile found that it had compiled in. It leaves this beside its outputs."""

    components: tuple[Component, ...]
    licences: dict[str, bytes]  # By REPOSITORY/PATH.
    complete: bool

    def keep(self, folder: Path) -> None:
        (folder / _LISTING).write_bytes(msgspec.json.encode(self))
        for name, text in self.licences.items():
            (folder / LICENCES / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / LICENCES / name).write_bytes(text)


class AddSbom(Step):
    area = "results"

    wheel: Step
    compiled: Step
    always: tuple[Component, ...]
    supplied: Mapping[str, Component]  # These count only if the survey found them.

    @classmethod
    def of(
        cls, recipe: Recipe, python: str, wheel: Step, compiled: Compiling, *runtimes: Component
    ) -> "AddSbom":
        """`runtimes` are the compiler's libraries that are linked in."""
        tensorflow = _component("tensorflow", compiled.job.tree, recipe.source.version)
        given = compiled.job.repositories
        names = [each.name for each in recipe.debian.repositories] if recipe.debian else []
        return cls(
            title=f"list the components of {python}",
            wheel=wheel,
            compiled=compiled,
            always=(replace(tensorflow, licence="Apache-2.0"), *runtimes),
            supplied={name: _component(name, given[name].step) for name in names if name in given},
        )

    def run(self, context: Context) -> None:
        """No date or serial number goes in, so the same build gives the same bytes."""
        from tfwheels.wheel import record
        from tfwheels.wheel.archive import Wheel
        from tfwheels.wheel.writer import WheelMember, WheelWriter

        folder, path = context.results.path(self.compiled), context.results.wheel(self.wheel)
        survey = msgspec.json.decode((folder / _LISTING).read_bytes(), type=Survey)
        found = [self.supplied.get(each.name, each) for each in survey.components]
        context.log(" ".join(each.name for each in found))
        components = sorted([*self.always, *found], key=lambda each: each.name)
        licences = sorted(survey.licences, key=Path)
        with Wheel(path) as wheel:
            bill = _bill(wheel.name, str(wheel.version), components, licences)
            if not survey.complete:
                bill["compositions"] = [{"aggregate": "incomplete"}]
            files = {f"{_IN_WHEEL}/{name}": survey.licences[name] for name in licences}
            files["sboms/tfwheels.cdx.json"] = json.dumps(bill, indent=2).encode() + b"\n"
            writer = WheelWriter.of(wheel, record.read(wheel))
            for name, content in files.items():
                writer.members[f"{wheel.dist_info}/{name}"] = WheelMember(content)
            writer.save(context.out / path.name)


def licence_files(folder: Path) -> list[Path]:
    """Those at the top; or a level down; or the README, where old packages state their terms."""
    places = (("*", _LICENCE), ("*/*", _LICENCE), ("*", re.compile(r"(?i)readme.*")))
    for pattern, name in places:
        if found := [
            p for p in sorted(folder.glob(pattern)) if name.fullmatch(p.name) and p.is_file()
        ]:
            return found
    return []


def _component(name: str, source: Step, version: str | None = None) -> Component:
    """`source` is the step that unpacks it, or the one that then patches it."""
    folder = ""
    patches: tuple[str, ...] = ()
    if isinstance(source, Assemble):
        patches = tuple(patch.name for patch in source.patches)
        folder, source = source.copies[0][1].path, source.copies[0][1].step
    if isinstance(source, LocalSource):  # Its name would make the wheel depend on where it lay.
        return Component(name, version, sha256=source.sha256, patches=patches)
    assert isinstance(source, Unpack)
    file = source.archive.file
    if debian := re.fullmatch(r"[^_]+_(.+)\.orig\.tar\.\w+", file.filename):
        version = version or (None if folder else debian[1])
    return Component(name, version, file.filename, file.sha256, folder, patches)


def _bill(
    name: str, version: str, components: list[Component], licences: list[str]
) -> dict[str, object]:
    purl = f"pkg:pypi/{canonicalize_name(name)}@{quote(version)}"
    itself = {"type": "library", "name": name, "version": version}
    tool = {"type": "application", "name": "tfwheels", "version": __version__}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "component": {"bom-ref": purl, **itself, "purl": purl},
            "tools": {"components": [tool]},
        },
        "components": [_described(each, licences) for each in components],
        "dependencies": [{"ref": purl, "dependsOn": [each.name for each in components]}],
    }


def _described(component: Component, licences: list[str]) -> dict[str, object]:
    own = [f"{_IN_WHEEL}/{each}" for each in licences if each.startswith(f"{component.name}/")]
    properties = {
        "archive": [component.archive] if component.archive else [],
        "folder": [component.folder] if component.folder else [],
        "patch": component.patches,
        "license-file": own,
    }
    described = {
        "bom-ref": component.name,
        "type": "library",
        "name": component.name,
        "version": component.version,
        "hashes": component.sha256 and [{"alg": "SHA-256", "content": component.sha256}],
        "licenses": component.licence and [{"expression": component.licence}],
        "properties": [
            {"name": f"tfwheels:{name}", "value": value}
            for name, values in properties.items()
            for value in values
        ],
    }
    return {key: value for key, value in described.items() if value}
