"""Makes a Lite recipe from a newer Chromium archive, and from our newest recipe's choices."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from packaging.version import Version

from tfwheels.authoring.adapt import starting_points
from tfwheels.errors import Error
from tfwheels.executor import Executor
from tfwheels.files import read_text
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.model import Debian, DebianSources, Recipe, Release, Repository
from tfwheels.run.patches import PatchVerdict, judge
from tfwheels.tree import Tree

_PRODUCT = "tflite-runtime-cmake"
_REMEDY = (
    "Give --source the name or the path of such a file, as in chromium_VERSION.orig.tar.xz. "
    "`apt-get source --print-uris chromium` shows the current one."
)


def archive_named(source: str | None) -> Debian:
    name = PurePosixPath(source or "").name
    if not re.fullmatch(r"chromium_[\d.]+\.orig\.tar\.xz", name, re.ASCII):
        raise Error("A Lite recipe is drafted from Debian's source archive of Chromium.", _REMEDY)
    return Debian(name)


def newest() -> Entry:
    return max(starting_points(_PRODUCT), key=lambda entry: Version(entry.recipe.source.version))


@dataclass
class Snapshot:
    """`root` is where `folders` of the archive are unpacked."""

    old: Entry
    archive: Debian
    root: Path
    host: Executor
    verdicts: list[PatchVerdict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    misfits: list[Error] = field(default_factory=list)

    @property
    def _sources(self) -> DebianSources:
        if not self.old.written.debian:
            raise Error(f"{self.old.path} names no sources.", "Give it `debian`, or move it away.")
        return self.old.written.debian

    @property
    def _vendored(self) -> list[Repository]:
        return [it for it in self._sources.repositories if it.archive == self._sources.tensorflow]

    @property
    def _about(self) -> PurePosixPath:
        """Chromium says here which commit of TensorFlow it has."""
        return PurePosixPath(self._sources.folder).with_name("README.chromium")

    @property
    def folders(self) -> list[str]:
        return [str(self._about.parent), *(each.folder for each in self._vendored)]

    def recipe(self) -> Recipe:
        old, sources, source = self.old.written, self._sources, self._release()
        patches = self._fitting(old.patches, sources.folder)
        sources = replace(
            sources,
            tensorflow=self.archive,
            patches=self._fitting(sources.patches, sources.folder),
            repositories=tuple(map(self._repository, sources.repositories)),
        )
        tools = tuple(map(self._tool, old.tools or ()))
        return replace(old, source=source, patches=patches, debian=sources, tools=tools, proven={})

    def _release(self) -> Release:
        about, version = self.root / self._about, Tree(self.root / self._sources.folder).version()
        date = about.is_file() and re.search(r"(?m)^Date: (\d{4})-(\d\d)-(\d\d)", read_text(about))
        if not (version and date):
            message = f"{self.archive.file} has no TensorFlow that states its version and date."
            raise Error(message, f"It was looked for in {self._about.parent}. Try another release.")
        return Release(f"{version}.dev{''.join(date.groups())}")

    def _repository(self, old: Repository) -> Repository:
        if old not in self._vendored:
            return old
        if not (self.root / old.folder).is_dir():
            message = f"The archive has no {old.folder}, where {old.name} used to be."
            self.misfits.append(Error(message, "Correct that Repository in the recipe."))
        return replace(old, archive=self.archive, patches=self._fitting(old.patches, old.folder))

    def _fitting(self, names: tuple[str, ...], folder: str) -> tuple[str, ...]:
        (scratch := self.root.with_name("patched") / folder).mkdir(parents=True, exist_ok=True)
        texts = {name: self.old.patch(name) for name in names}
        verdicts = judge(texts, self.root / folder, scratch, self.host)
        self.verdicts += verdicts
        return tuple(each.patch for each in verdicts if each.state == "applies")

    def _tool(self, old: str) -> str:
        """What flatc writes compiles only with the headers of its own version."""
        folders = (each.folder for each in self._vendored if each.name == old.partition("=")[0])
        for header in (self.root / each / "include/flatbuffers/base.h" for each in folders):
            text = read_text(header) if header.is_file() else ""
            numbers = re.findall(r"(?m)^#define FLATBUFFERS_VERSION_\w+ (\d+)", text)
            if len(numbers) == 3 and (new := f"flatbuffers={'.'.join(numbers)}") != old:
                self.notes.append(f"tools: {new} takes the place of {old}, to suit its headers.")
                return new
        return old
