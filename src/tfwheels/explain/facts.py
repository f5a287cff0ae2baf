"""What can be said of a message beyond its words: the fields that a kind tests and prints."""

import copy
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from tfwheels.explain import speaker
from tfwheels.explain.log import Window
from tfwheels.explain.signature import plain
from tfwheels.explain.symbols import demangle, owner
from tfwheels.wheel.platforms import Platform

_SDIST = re.compile(r"(?:Downloading|Using cached) (?:\S*/)?([\w.-]+?)-\d\S*\.(tar\.gz|zip|whl)")
_PIP_FOLDER = re.compile(
    r"/pip[-_](?:install|build|wheel)[-_](?!env)\w+/([A-Za-z][\w.-]*?)(?:_[0-9a-f]{32})?(?![\w.-])"
)
_FRAME = re.compile(r"(?<![^\s'])([^\s':]+\.py)(?:', line \d+,|:\d+)? in (<module>)?")
_INSTALLED = re.compile(r"(?:(?:site|dist)-packages/|\.runfiles/org_tensorflow/)(\w+)")


class SystemPackage(msgspec.Struct, forbid_unknown_fields=True):
    debian: str
    rpm: str = ""


class Fields(Mapping[str, str]):
    """What a signature captured, and what follows from that, which is worked out on demand."""

    def __init__(self, window: Window, match: re.Match[str]) -> None:
        self.window, self.match = window, match
        self._known = {name: plain(text).strip() for name, text in match.groupdict().items()}

    def including(self, named: Mapping[str, str]) -> "Fields":
        if not named:
            return self
        more = copy.copy(self)
        more._known = {**self._known, **named}
        return more

    def __getitem__(self, name: str) -> str:
        if name not in self._known:
            self._known[name] = _DERIVED[name](self)
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


def _install(fields: Fields) -> str:
    """How to get the library, header or program that is missing."""
    name = fields.get("library") or fields.get("header") or fields.get("program")
    name = (
        name.removeprefix("/usr/include/")
        if name
        else f"lib{fields['link'].removeprefix('lib')}.so"
    )
    name = name if fields.get("header") else name.rpartition("/")[2]
    for pattern, package in _packages().items():
        if match := re.fullmatch(pattern, name):
            rpm = f", or `dnf install {package.rpm}` on Red Hat's systems" * bool(package.rpm)
            return f"Run `apt install {match.expand(package.debian)}` on Debian's systems{rpm}."
    return f"Install the package that `apt-file search {name}` or `dnf provides '*/{name}'` names."


@cache
def _packages() -> dict[str, SystemPackage]:
    data = Path(__file__).with_name("packages.toml").read_bytes()
    return msgspec.toml.decode(data, type=dict[str, SystemPackage])


def _project(fields: Fields) -> str:
    """The one that the message names, or else the one that pip was building from source."""
    if requirement := fields.get("requirement"):
        return canonicalize_name(re.split(r"[^\w.-]", requirement)[0].rstrip("."))
    if folder := _PIP_FOLDER.search(fields["near"]):
        return canonicalize_name(folder[1])
    name, form = (_SDIST.findall(fields["before"]) or [("", "")])[-1]
    return canonicalize_name(name) if form != "whl" else ""


def _importing(fields: Fields) -> str:
    """The installed package whose import raised this, if no code of the user's ran since."""
    frames = _FRAME.findall(fields["before"].rpartition("Traceback (most")[2])
    for path, is_import in reversed(frames):
        installed = _INSTALLED.search(path)
        if is_import or not (installed or "/lib/python" in path):
            return installed[1] if installed else ""
    return ""


def _block(fields: Fields) -> str:
    """The rest of the line, and the indented lines that go on from it, as one."""
    return " ".join(re.split(r"\n(?=\S)", fields["after"])[0].split())


def _whole_symbol(fields: Fields) -> str:
    """A terminal may have broken a mangled name across lines."""
    symbol = fields["symbol"].rstrip(".")
    rest = re.match(r"(?:\n\w{8,}(?=[]']*(?:\n|$)))+", fields["after"])
    return symbol + "".join(rest[0].split()) if rest and symbol.startswith("_Z") else symbol


def _tag_is_false(fields: Fields) -> str:
    """auditwheel gives its verdict on sound wheels too, so compare it with the wheel's name."""
    names = re.findall(r"-([\w.]+)\.whl", fields["before"][-600:]) or ["manylinux2014_x"]
    promised = [p.libc for tag in names[-1].split(".") if (p := Platform.parse(tag)) and p.libc]
    earned = Platform.parse(fields["tag"])
    is_false = promised and earned and not () < earned.libc <= min(promised)
    return "yes" if is_false else ""


_DERIVED: dict[str, Callable[[Fields], str]] = {
    "line": lambda f: plain(f.window.text[slice(*f.window.extent(f.match))]),
    "before": lambda f: plain(f.window.before(f.match)),
    "after": lambda f: plain(f.window.after(f.match)),
    "near": lambda f: plain(f.window.near(f.match)),
    "block": _block,
    "speaker": lambda f: speaker.role(f["line"]),
    "script": lambda f: speaker.build_script(f["before"]),
    "name": lambda f: demangle(_whole_symbol(f)).partition("(")[0][:200],
    "owner": lambda f: owner(_whole_symbol(f)),
    "install": _install,
    "project": _project,
    "importing": _importing,
    "tag_is_false": _tag_is_false,
}
