"""Static simple indexes (PEP 503), which any web server or a file: URL can serve."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from tfwheels.errors import Problems
from tfwheels.files import locked, sha256
from tfwheels.wheelhouse.distribution import Distribution, read_distributions
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.gate import Policy, admit
from tfwheels.wheelhouse.publish import libraries
from tfwheels.wheelhouse.publish.index_folder import REFUSAL, served_files, synchronize
from tfwheels.wheelhouse.receipt import RECEIPT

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
class Site:
    added: list[Distribution]  # The wheels that this run was given.
    kept: list[Distribution]  # Those of earlier runs, unless they have failed since.
    variants: list[str]  # The folder of each tuned variant's own index.
    removed: list[Path]
    archives: list[str]  # Of the C library, by their paths in the folder.


def write_site(
    house: Wheelhouse,
    wheels: Sequence[Path],
    out: Path,
    policy: Policy,
    note: Callable[[str], None],
    *,
    prune: bool,
    archives: Sequence[Path] = (),
) -> Site:
    """Add the wheels to the index at `out`. With `prune`, they take the place of earlier ones."""
    try:
        if errors := libraries.objections(house, archives, policy):
            raise Problems(REFUSAL, errors)
        added = admit(house, wheels, policy, note, refusal=REFUSAL)
    except Problems as refused:
        receipts = (house.history(each, sha256(each)) for each in served_files(out))
        if not any(each and each.status == "failed" for each in receipts):
            raise
        _write(house, [], (), out, note, prune=False)
        raise Problems("No wheel was added.", refused.errors) from None
    return _write(house, added, archives, out, note, prune=prune)


def _write(
    house: Wheelhouse,
    added: list[Distribution],
    archives: Sequence[Path],
    out: Path,
    note: Callable[[str], None],
    *,
    prune: bool,
) -> Site:
    out.mkdir(parents=True, exist_ok=True)
    with locked(out, lambda: note(f"Waiting for another run to finish writing {out}.")):
        names = {dist.filename for dist in added}
        earlier = [] if prune else [it for it in served_files(out) if it.name not in names]
        kept, errors = read_distributions(earlier)
        if errors:
            raise Problems(REFUSAL, errors)

        files: dict[str, Distribution | bytes] = {}  # Wheels go before the pages that link to them.
        failed = set()
        for dist in (dists := [*kept, *added]):
            files[location(dist)] = dist
            files[f"{location(dist)}.metadata"] = dist.metadata
            served = house.history(out / location(dist), dist.sha256)
            known = house.history(dist.path, dist.sha256)
            if receipt := known.after(served) if known else served:
                files[f"{location(dist)}.receipt.json"] = RECEIPT.dumps(receipt).encode()
            if receipt and receipt.status == "failed":
                failed.add(dist.filename)
                note(
                    f"warning: {dist.filename} has failed a test since it was added, and is yanked."
                )
        indexes = _by_variant(dists)
        for prefix, listed in indexes.items():
            files.update(_pages(prefix, listed, failed))
        sound = [dist for dist in kept if dist.filename not in failed]
        old = [] if prune else served_files(out, libraries.SUFFIX)
        files.update(packed := dict(_archives(house, [*old, *archives])))
        variants = [prefix for prefix in indexes if prefix]
        served_archives = [name for name in packed if name.endswith(libraries.SUFFIX)]
        return Site(added, sound, variants, synchronize(out, files), served_archives)


def _archives(house: Wheelhouse, paths: Sequence[Path]) -> Iterator[tuple[str, bytes]]:
    """With their receipts and a page. Of two with one name, the later stands."""
    links = []
    for name, path in sorted({path.name: path for path in paths}.items()):
        yield f"{libraries.FOLDER}/{name}", (content := path.read_bytes())
        digest = hashlib.sha256(content).hexdigest()
        if receipt := house.history(path, digest):
            yield f"{libraries.FOLDER}/{name}.receipt.json", RECEIPT.dumps(receipt).encode()
        links.append(_link(name, {"href": f"{quote(name)}#sha256={digest}"}))
    if links:
        yield f"{libraries.FOLDER}/index.html", _page("The C library", links)


def location(dist: Distribution) -> str:
    return f"{dist.name}/{dist.filename}"


def _by_variant(dists: Sequence[Distribution]) -> dict[str, list[Distribution]]:
    """pip prefers a tuned wheel on any CPU, so each variant has an index to itself.

    That also lists the other projects' portable wheels. No project's folder can clash with a
    variant's, since normalized names have no dot.
    """
    variants = _grouped(dists, lambda dist: dist.variant)
    indexes = {"": (portable := variants.pop("", []))}
    for variant, tuned in variants.items():
        names = {dist.name for dist in tuned}
        indexes[f"variant.{variant}/"] = tuned + [it for it in portable if it.name not in names]
    return indexes


def _grouped(
    dists: Iterable[Distribution], key: Callable[[Distribution], str]
) -> dict[str, list[Distribution]]:
    return {name: list(group) for name, group in groupby(sorted(dists, key=key), key)}


def _pages(prefix: str, dists: list[Distribution], failed: set[str]) -> Iterator[tuple[str, bytes]]:
    projects = _grouped(sorted(dists, key=location), lambda dist: dist.name)
    top = "../../" if prefix else "../"
    for project, own in projects.items():
        links = (_file_link(dist, top, dist.filename in failed) for dist in own)
        yield f"{prefix}{project}/index.html", _page(project, links)
    links = (_link(project, {"href": f"{project}/"}) for project in projects)
    yield f"{prefix}index.html", _page("Simple index", links)


def _file_link(dist: Distribution, top: str, has_failed: bool) -> str:
    attributes = {
        "href": f"{top}{quote(location(dist))}#sha256={dist.sha256}",
        # pip then resolves without downloading the wheel (PEP 658).
        "data-core-metadata": f"sha256={hashlib.sha256(dist.metadata).hexdigest()}",
    }
    if dist.requires_python:
        attributes["data-requires-python"] = dist.requires_python
    if has_failed:  # pip then takes it only for a requirement that pins its version (PEP 592).
        attributes["data-yanked"] = "It has failed a test."
    return _link(dist.filename, attributes)


def _link(text: str, attributes: dict[str, str]) -> str:
    pairs = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    return f"<a {pairs}>{escape(text)}</a><br>"


def _page(title: str, links: Iterable[str]) -> bytes:
    return _PAGE.format(title=escape(title), links="\n".join(links)).encode()
