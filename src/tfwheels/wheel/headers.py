"""Reads and edits the headers of METADATA and WHEEL, leaving every other byte as it was."""

import re
from collections.abc import Iterable

from packaging.tags import Tag, parse_tag

from tfwheels.wheel.archive import Wheel

_END = re.compile(rb"^\r?\n|\Z", re.MULTILINE)


def line(field: str, value: str, newline: str = "\n") -> bytes:
    """One header. Further lines of `value` are indented, so that none can start another."""
    return f"{field}: {f'{newline}        '.join(value.splitlines())}{newline}".encode()


def values(document: bytes, field: str) -> list[str]:
    head, _ = _split(document)
    return [value.decode(errors="replace").strip() for value in _pattern(field).findall(head)]


def tags(wheel: Wheel) -> frozenset[Tag]:
    """Those that WHEEL states. Installers go by the file's name instead."""
    lines = values(wheel.read(f"{wheel.dist_info}/WHEEL"), "Tag")
    try:
        return frozenset(tag for each in lines for tag in parse_tag(each))
    except ValueError as error:
        raise wheel.error("a Tag in WHEEL is not PYTHON-ABI-PLATFORM") from error


def replace(document: bytes, field: str, new: Iterable[str]) -> bytes:
    """Put `new` where the field first stood, or else after the last header."""
    head, body = _split(document)
    newline = "\r\n" if head.endswith(b"\r\n") else "\n"
    if not head.endswith(b"\n"):
        head += b"\n"
    before, *after = _pattern(field).split(head)[::2]
    return b"".join([before, *(line(field, value, newline) for value in new), *after, body])


def _split(document: bytes) -> tuple[bytes, bytes]:
    end = next(_END.finditer(document)).start()
    return document[:end], document[end:]


def _pattern(field: str) -> re.Pattern[bytes]:
    return re.compile(rb"(?im)^%s:(.*(?:\n[ \t].*)*)\n?" % re.escape(field.encode()))
