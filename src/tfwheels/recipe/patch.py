"""Reads a patch, and has `git apply` apply it: whole, or not at all.

git passes in silence over any line that it does not take for a part of a hunk. So such lines are
looked for first, and a patch is refused if one of them was meant as a change.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import unified_diff
from itertools import takewhile
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.executor import Command, Result
from tfwheels.files import read_text

HOW_TO_MAKE = "Make it with `git diff --binary` or `diff -urN a b`."

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_MESSAGE = re.compile(r"-- ?$|(From|commit) [0-9a-f]{7,}\b")  # What follows these is prose.
_NO_CONTENT = re.compile(
    r"Only in .*: |(Binary files|Files|Symbolic links) .* differ$|File .* is a .* while file "
    r"|Submodule \S+ [0-9a-f]+\.\.|diff --(cc|combined) |\*{15}$"
    r"|\d+(,\d+)?[acd]\d+(,\d+)?$"
)
_HEADER = re.compile(  # All that git, diff and Subversion write between two files' hunks.
    r"$|#|(diff|index|Index:|old|new|deleted|(dis)?similarity|rename|copy|literal|delta) |={9}"
    r"|GIT binary patch$|[A-Za-z]([!-~]{5})+$|Common subdirectories: "
)


@dataclass(frozen=True)
class _Line:
    number: int
    text: str
    kind: str  # prose, git (a header of git's), old or new (a file's name), hunk or body.


def read(path: Path) -> str:
    """The text of a sound patch, less the byte order mark and line ends that an editor added."""
    text = read_text(path, "surrogateescape", newline="")
    if re.search(r"(?m)^(@@ -.* @@|\+\+\+ .*|diff --git .*)\r$", text):
        text = text.replace("\r\n", "\n").removesuffix("\r")
    text = text.removesuffix("\n") + "\n"
    if not {line.kind for line in _lines(text, str(path))} & {"git", "hunk"}:
        raise Error(f"{path} is not a patch.", HOW_TO_MAKE)
    return text


def adding(folder: Path) -> str:
    """The text of a patch that adds each file in the folder, if there is such a folder."""
    diffs = (
        unified_diff([], read_text(path).splitlines(), os.devnull, f"b/{path.relative_to(folder)}")
        for path in sorted(filter(Path.is_file, folder.rglob("*")))
    )
    return "".join(line.removesuffix("\n") + "\n" for diff in diffs for line in diff)


def added_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line that the patch adds, after the name of its file."""
    name = ""
    for line in _lines(patch):
        if line.kind == "new":
            name = _name(line.text)
        elif line.kind == "body" and line.text.startswith("+"):
            yield name, line.text[1:]


def files(patch: str, root: Path) -> set[str]:
    """The files under `root` that it reads or changes."""
    lines = list(_lines(patch))
    names = {_path(old, new, root) for old, new in _headers(lines)}
    names |= {m[1] for it in lines if (m := re.match(r"(?:rename|copy) from (.*)", it.text))}
    return {name for name in names if not name.startswith("/") and ".." not in name.split("/")}


def apply(patch: str, root: Path, run: Callable[[Command], Result], *options: str) -> str | None:
    """Returns why the patch does not fit `root`, which is then unchanged."""
    lines, file = list(_lines(patch)), root.parent / "current.patch"
    text = "".join(f"{line}\n" for line in _for_tree(lines, root))
    file.write_text(text, encoding="utf-8", errors="surrogateescape", newline="")
    argv = ["git", "apply", "--whitespace=nowarn", f"-p{int(_has_prefixes(lines))}", *options]
    if not any(it.kind == "body" and it.text[:1] in ("", " ") for it in lines):
        argv.append("--unidiff-zero")
    # Inside somebody's repository, git would skip the files that it takes to be outside its folder.
    env = {"GIT_DIR": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.environ.get("PATH", "")}
    result = run(Command([*argv, file], env, root))
    if result.status == 0:
        return None
    said = [each.removeprefix("error: ") for each in result.output.splitlines()]
    return "; ".join(_with_line(each, lines, root) for each in said[:4])


def _lines(patch: str, name: str = "The patch") -> Iterator[_Line]:
    texts, in_prose, old, new = patch.split("\n")[:-1], True, 0, 0
    kind, last = "prose", "prose"
    # diff says "Only in" in the user's language, but names one of its two folders in any.
    compared = re.search(r"(?m)^diff -(?!-git).* (\S+?)/\S* (\S+?)/\S*$", patch)
    folders = "|".join(map(re.escape, compared.groups())) if compared else "(?!)"
    remark = re.compile(rf"(?!diff ).*(?<![\w/.])({folders})(/\S*)?( ?[:\uff1a]| .* ({folders})/)")

    def refusal(why: str) -> Error:
        return Error(f"{name}, line {number}: {why}\n| {text[:200]}", HOW_TO_MAKE)

    for number, text in enumerate(texts, 1):
        if text.startswith("\\") and last == "body":
            kind = "body"
        elif old or new:
            kind, old, new = "body", old - (text[:1] != "+"), new - (text[:1] != "-")
            if min(old, new) < 0 or text[:1] not in ("", " ", "+", "-"):
                raise refusal("the hunk's lines are not those that its header counts.")
        elif text.startswith("--- ") and "".join(texts[number : number + 1]).startswith("+++ "):
            kind, in_prose = "old", False
        elif last == "old":
            kind = "new"
        elif hunk := _HUNK.match(text):
            kind, old, new = "hunk", int(hunk[2] or 1), int(hunk[3] or 1)
            if last not in ("new", "body"):
                raise refusal("this hunk does not follow a file's name or another hunk.")
        elif _NO_CONTENT.match(text) or remark.match(text):
            raise refusal("this names a change that is not in the patch as a unified diff.")
        elif text.startswith("diff --git "):
            kind, in_prose = "git", False
        else:
            kind, in_prose = "prose", in_prose or bool(_MESSAGE.match(text))
            if not (in_prose or _HEADER.match(text.rstrip())) or re.match(
                r"\s+(@@ -\d|\+\+\+ \S)", text
            ):
                raise refusal("this line is in no hunk, so it would be left out.")
        yield _Line(number, text, last := kind)
    if old or new:
        raise refusal("the patch ends in the middle of a hunk.")


def _headers(lines: list[_Line]) -> list[tuple[_Line, _Line]]:
    return [(line, lines[line.number]) for line in lines if line.kind == "old"]


def _name(header: str) -> str:
    return re.sub(r"\t.*| +\d{4}-\d\d-\d\d \d.*", "", header[4:]).strip('" ')


def _path(old: _Line, new: _Line, root: Path) -> str:
    """A file's path in the tree, whichever folders the two sides of the diff were in."""
    names = [name for name in (_name(new.text), _name(old.text)) if name != os.devnull] or [""]
    *ours, file = names[0].split("/")
    theirs = names[-1].split("/")[:-1]
    shared = [
        a
        for a, _ in takewhile(
            lambda it: it[0] == it[1], zip(ours[::-1], theirs[::-1], strict=False)
        )
    ]
    if names[0].startswith("b/") and names[-1].startswith(("a/", "b/")):
        shared = ours[:0:-1]
    elif ours == theirs and ours and not (root / ours[0]).is_dir():
        shared.pop()
    return "/".join([*shared[::-1], file])


def _has_prefixes(lines: list[_Line]) -> bool:
    """`git diff --no-prefix` gives both sides one name, or starts as its "rename from" does."""
    for line in (each for each in lines if each.kind == "git"):
        sides = line.text.removeprefix("diff --git ")
        moved = (re.match(r"(?:rename|copy) from (.*)", it.text) for it in lines[line.number :][:4])
        if re.fullmatch(r"(.+) \1", sides) or any(
            it and sides.startswith(f"{it[1]} ") for it in moved
        ):
            return False
    return True


def _for_tree(lines: list[_Line], root: Path) -> Iterator[str]:
    """With its paths from the top of the tree, and with CRLF where a file there has that."""
    prefix, by_git = "a/" * _has_prefixes(lines), False
    is_exact = any(line.text.endswith("\r") for line in lines if line.kind == "body")
    path, present, usually_crlf = "", set[str](), False
    for line, following in zip(lines, [*lines[1:], replace(lines[0], text="")], strict=True):
        text = line.text
        by_git = line.kind == "git" or (by_git and line.kind != "hunk")
        if line.kind == "old":
            path = _path(line, following, root)
            content = _content(root / path)
            present = set(content.split("\n")[:-1])
            usually_crlf = 2 * content.count("\r\n") > content.count("\n")
        if line.kind in ("old", "new") and not by_git and _name(text) != os.devnull:
            text = text[:4] + text[4:].replace(_name(text), prefix + path, 1)
        elif line.kind == "body" and not (is_exact or text.startswith("\\")):
            sign, rest = text[:1] or " ", text[1:]
            is_known = sign != "+" and (rest in present) != (f"{rest}\r" in present)
            crlf = rest not in present if is_known else usually_crlf
            text = sign + rest + "\r" * (crlf and not following.text.startswith("\\"))
        yield text


def _content(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""


def _with_line(said: str, lines: list[_Line], root: Path) -> str:
    """git names the place in the file where a hunk fails. This adds its place in the patch."""
    failed = re.fullmatch(r"patch failed: (.*):(\d+)|(.*?): .*", said)
    for old, new in _headers(lines) if failed else ():
        if failed and _path(old, new, root) == (failed[1] or failed[3]):
            hunks = (it for it in lines[new.number :] if re.match(rf"@@ -{failed[2]}\b", it.text))
            if failed[1]:
                number = next(hunks, old).number
                return f"the hunk at line {number} of the patch does not match {failed[1]}"
            return said if said.endswith("does not apply") else f"line {old.number}: {said}"
    return said
