"""Uploads a set of wheels, none of them until all are known to be fit."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from pypi_simple import DistributionPackage

from tfwheels.errors import Error, Problems
from tfwheels.files import staging
from tfwheels.target import ARCHES, cpus
from tfwheels.wheel.platforms import Platform
from tfwheels.wheelhouse.distribution import Distribution, read_distributions
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.gate import Policy, admit
from tfwheels.wheelhouse.publish.destination import Destination
from tfwheels.wheelhouse.publish.remote_index import RemoteIndex, UnreadableIndex
from tfwheels.wheelhouse.publish.upload import TransientError, upload

_PAUSES_SECONDS = (1, 2, 4, 8, 15, 30)  # Before each further try at an upload.
_LAG_SECONDS = (1, 2, 4, 8, 15)  # Before each further look for it in the index.
_REFUSAL = "Nothing was uploaded."


@dataclass(frozen=True)
class UploadPlan:
    new: list[Distribution]
    present: list[Distribution]  # At the destination already, with the same hash.


class Publisher:
    def __init__(
        self, destination: Destination, note: Callable[[str], None], *, first_upload: bool = False
    ) -> None:
        self._destination = destination
        self._index = RemoteIndex(destination)
        self._note = note
        self._first_upload = first_upload
        self._listed: dict[str, DistributionPackage] = {}  # By file name.

    def prepare(self, house: Wheelhouse, wheels: Sequence[Path], policy: Policy) -> UploadPlan:
        """Raise every objection to the wheels themselves, or else every clash with the index."""
        policy = replace(policy, for_pypi=self._destination.is_pypi)
        dists = admit(house, wheels, policy, self._note, refusal=_REFUSAL)

        self._index.locate()
        held = self._listed
        for project in sorted({dist.name for dist in dists}):
            held |= (files := self._index.files(project))
            if not (files or self._first_upload):
                self._index.confirm_absent(project)
        present = [dist for dist in dists if dist.filename in held]
        new = [dist for dist in dists if dist.filename not in held]
        clashes = [
            _clash(dist, theirs)
            for dist in present
            if (theirs := self._index.sha256(held[dist.filename])) != dist.sha256
        ]
        if errors := [*clashes, *_mixed_variants(new, held)]:
            raise Problems(_REFUSAL, errors)
        return UploadPlan(new, present)

    def send(self, dist: Distribution) -> None:
        """Upload a private copy of the bytes that were checked, and see that the index has them."""
        with staging() as folder:
            dist.copy(copy := folder / dist.filename)
            self._upload(dist, copy)
        for pause in _LAG_SECONDS:
            if self._has_arrived(dist):
                return
            self._note(f"The index does not list {dist.filename} yet. Looking again in {pause} s.")
            time.sleep(pause)
        if not self._is_listed(dist):
            raise Error(
                f"The server answered as if it took {dist.filename}, but "
                f"{self._index.url} does not list it.",
                "A proxy's sign-in page may have answered in its place: check the address, the "
                "credentials and --index-url. If the index is only slow, run the command again.",
            )

    def holding(self, house: Wheelhouse, dists: list[Distribution]) -> list[Distribution]:
        """The other wheels in those folders that `dists` require, and that the index has too."""
        folders = {house.path, *(dist.path.parent for dist in dists)}
        wanted = {name for it in dists for name in it.requires} - {it.name for it in dists}
        paths = [path for folder in folders for path in Wheelhouse(folder).wheels()]
        named = [path for path in paths if canonicalize_name(path.name.split("-")[0]) in wanted]
        held = []
        for dist in read_distributions(named)[0]:
            with suppress(Error):
                held += [dist] if self._is_listed(dist) else []
        return held

    def address(self, dist: Distribution) -> str:
        """Where the index serves a wheel that it holds."""
        return f"{self._listed[dist.filename].url}#sha256={dist.sha256}"

    def _upload(self, dist: Distribution, copy: Path) -> None:
        for pause in (*_PAUSES_SECONDS, None):
            try:
                return upload(copy, self._destination)
            except Error as error:
                if self._has_arrived(dist):  # Only the answer was lost.
                    return None
                if pause is None or not isinstance(error, TransientError):
                    raise
                self._note(f"{error.message}\nTrying again in {pause} s.")
                time.sleep(pause)
        return None

    def _has_arrived(self, dist: Distribution) -> bool:
        """An index that is down must not hide how the upload went."""
        with suppress(UnreadableIndex):
            return self._is_listed(dist)
        return False

    def _is_listed(self, dist: Distribution) -> bool:
        self._listed |= self._index.files(dist.name)
        file = self._listed.get(dist.filename)
        if file and (theirs := self._index.sha256(file)) != dist.sha256:
            raise _clash(dist, theirs)
        return file is not None


def _clash(dist: Distribution, theirs: str) -> Error:
    return Error(
        f"The index has another {dist.filename}: SHA-256 {theirs}, not {dist.sha256}.",
        "Publish under a new version or name, or leave this wheel out. Replacing a file would "
        "break every install that pins its hash.",
    )


def _mixed_variants(dists: Sequence[Distribution], held: Iterable[str]) -> Iterator[Error]:
    """Among `dists`, or between them and the files that the destination has `held`."""
    variants: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)  # With a version of each.
    changed = set()
    for filename in (*held, *(new := {dist.filename for dist in dists})):
        with suppress(InvalidWheelFilename):
            name, version, _, tags = parse_wheel_filename(filename)
            own = {platform.arch for platform in Platform.all_of(tags)}
            for arch in ARCHES if any(tag.platform == "any" for tag in tags) else own:
                variants[name, arch][cpus.variant(version)] = str(version)
                changed |= {(name, arch)} if filename in new else set()
    mixed = {(key[0], *sorted(variants[key].values())) for key in changed if len(variants[key]) > 1}
    for project, *versions in sorted(mixed):
        yield Error(
            f"The destination would hold {project} {' and '.join(versions)} for one architecture. "
            "pip would choose between them without regard to the CPU.",
            "Give each variant its own destination, choosing wheels with --wheel. "
            "`tfwheels index --out DIR` writes one index for each.",
        )
