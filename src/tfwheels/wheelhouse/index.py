"""Static simple indexes (PEP 503), which any web server or a file: URL can serve."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

from tfwheels.errors import Error, Problems
from tfwheels.wheelhouse.admission import failure_errors
from tfwheels.wheelhouse.entry import Entry, read_entries
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.mirror import mirror

_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="pypi:repository-version" content="1.0">
<title>{title}</title>
</head>
<body>
{links}
</body>
</html>
"""


@dataclass(frozen=True)
class Index:
    """pip prefers any local version to none, so each has an index to itself."""

    variant: str | None
    entries: Sequence[Entry]

    @property
    def prefix(self) -> str:
        """Its folder. No project's can clash with it, since normalized names have no dot."""
        return f"variant.{self.variant}/" if self.variant else ""

    def url(self, out: Path) -> str:
        return f"{out.resolve().as_uri()}/{self.prefix}"


def plan_indexes(wheelhouse: Wheelhouse, wheels: Sequence[Path]) -> list[Index]:
    """The portable index, then one for each variant with the other projects' portable wheels."""
    entries, errors = read_entries(wheels)
    for entry in entries:
        try:
            errors += failure_errors(entry, wheelhouse.receipt(entry.path))
        except Error as unreadable:
            errors.append(unreadable)
    if errors:
        raise Problems("Nothing was written.", errors)

    portable = [entry for entry in entries if not entry.version.local]
    indexes = [Index(None, portable)]
    for variant in sorted({entry.version.local for entry in entries if entry.version.local}):
        tuned = [entry for entry in entries if entry.version.local == variant]
        names = {entry.name for entry in tuned}
        indexes.append(Index(variant, tuned + [e for e in portable if e.name not in names]))
    return indexes


def write_indexes(out: Path, indexes: Sequence[Index]) -> list[Path]:
    """Wheels go before the pages that link to them. Returns the outdated files it removed."""
    files: dict[str, Entry | bytes] = {}
    for entry in (entry for index in indexes for entry in index.entries):
        files[_location(entry)] = entry
        files[f"{_location(entry)}.metadata"] = entry.metadata
    for index in indexes:
        files.update(_pages(index))
    return mirror(out, files)


def _location(entry: Entry) -> str:
    return f"{entry.name}/{entry.filename}"


def _pages(index: Index) -> Iterator[tuple[str, bytes]]:
    projects = sorted({entry.name for entry in index.entries})
    top = "../../" if index.variant else "../"
    for project in projects:
        links = (_file_link(entry, top) for entry in index.entries if entry.name == project)
        yield f"{index.prefix}{project}/index.html", _page(project, links)
    links = (_link(project, {"href": f"{project}/"}) for project in projects)
    yield f"{index.prefix}index.html", _page("Simple index", links)


def _file_link(entry: Entry, top: str) -> str:
    attributes = {
        "href": f"{top}{quote(_location(entry))}#sha256={entry.sha256}",
        # pip then resolves without downloading the wheel (PEP 658).
        "data-core-metadata": f"sha256={hashlib.sha256(entry.metadata).hexdigest()}",
    }
    if entry.requires_python:
        attributes["data-requires-python"] = entry.requires_python
    return _link(entry.filename, attributes)


def _link(text: str, attributes: dict[str, str]) -> str:
    pairs = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    return f"<a {pairs}>{escape(text)}</a><br>"


def _page(title: str, links: Iterable[str]) -> bytes:
    return _PAGE.format(title=escape(title), links="\n".join(links)).encode()
