"""Tries patches on a tree without changing it."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tfwheels.executor import Executor
from tfwheels.recipe import patch


@dataclass(frozen=True)
class PatchVerdict:
    patch: str
    state: Literal["applies", "already upstream", "conflicts"]
    detail: str = ""


def judge(patches: dict[str, str], tree: Path, scratch: Path, host: Executor) -> list[PatchVerdict]:
    """In order, on copies of the files that they name, so that one may build on another."""
    (copy := scratch / "patched").mkdir(exist_ok=True)
    for name in {name for text in patches.values() for name in patch.files(text, tree)}:
        if (tree / name).is_file() and not (copy / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(tree / name, copy / name)

    verdicts = []
    for name, text in patches.items():
        if not (why := patch.apply(text, copy, host.run)):
            verdicts.append(PatchVerdict(name, "applies"))
        elif patch.apply(text, copy, host.run, "--check", "--reverse") or _left_undeleted(
            text, copy
        ):
            verdicts.append(PatchVerdict(name, "conflicts", f"{why[0].upper()}{why[1:]}."))
        else:
            verdicts.append(PatchVerdict(name, "already upstream"))
    return verdicts


def _left_undeleted(diff: str, root: Path) -> bool:
    """A hunk that only deletes can be reversed wherever its context is, which proves little."""
    paths = filter(Path.is_file, (root / name for name in patch.files(diff, root)))
    text = "\n".join(path.read_text(encoding="utf-8", errors="replace") for path in paths)
    for hunk in re.split(r"(?m)^@@ .*$", diff)[1:]:
        deleted = re.findall(r"(?m)^-(?!-- ) *(\S.*)", hunk)
        if deleted and not re.search(r"(?m)^\+(?!\+\+ )", hunk) and max(deleted, key=len) in text:
            return True
    return False
