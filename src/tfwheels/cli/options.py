"""Options that several verbs take. Those of a build are in plan/options.py."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tfwheels.store.cache import Store
from tfwheels.wheelhouse.folder import Wheelhouse

Json = Annotated[bool, "--json", "Print the result as JSON."]
On = Annotated[str, "--on HOST", "Run on that machine, over ssh. Nothing is left there."]


@dataclass(frozen=True)
class Wheels:
    named: Annotated[
        Sequence[str], "[--wheel] WHEEL", "Files, globs or folders (default: the wheelhouse)."
    ] = ()
    folder: Annotated[str, "--wheelhouse DIR", "The folder of wheels (default: ./wheelhouse)."] = (
        "wheelhouse"
    )

    @property
    def house(self) -> Wheelhouse:
        return Wheelhouse(Path(self.folder), Store.default().failures)

    def paths(self) -> list[Path]:
        return self.house.select(expanded([_in_folder(each) for each in self.named]))


@dataclass(frozen=True)
class Allowances:
    """What `index` and `publish` refuse unless they are told otherwise."""

    allow_untested: Annotated[
        bool, "--allow-untested", "Admit wheels that no test has run on. Failed ones never go."
    ] = False
    allow_partial: Annotated[
        bool,
        "--allow-partial",
        "Admit a release that lacks a Python which its build was asked for.",
    ] = False


def _in_folder(name: str) -> str:
    return str(Path(glob.escape(name), "*.whl")) if name and Path(name).is_dir() else name


def expanded(patterns: Sequence[str]) -> list[str]:
    """For globs that no shell has seen. One that matches nothing stays, to be named as missing."""
    paths = []
    for each in patterns:
        matches = [] if Path(each).exists() else glob.glob(each, recursive=True)  # noqa: PTH207
        paths += sorted(matches) or [each]
    return paths
