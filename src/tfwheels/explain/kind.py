"""A kind of failure, and the signatures by which it shows in a log."""

import re
from collections.abc import Callable
from dataclasses import dataclass

# Every repetition is bounded, which is what keeps the search linear.
_MEANINGS = {
    "...": r".{0,200}?",
    "'": r"[^\w\s]{1,3}",  # Straight, curly, escaped, or lost to a wrong encoding.
    " ": r"(?:[^\S\n]{1,8}+|[^\S\n]{0,200}+\n.{0,60}?)",  # A wrapped line may open with a time.
}
_SPECIAL = re.compile(f"({'|'.join(map(re.escape, _MEANINGS))})")
_LETTERS_ONLY = re.sub(rb"[^A-Za-z]", b" ", bytes(range(256)))


@dataclass(frozen=True)
class Kind:
    """In a signature `...` is any text, `'` any quotation mark, and a space may be a line break.

    `unless` sees the log up to the end of a matching line, and says whether that one is harmless.
    """

    name: str
    signatures: tuple[str, ...]
    cause: str
    remedy: str
    unless: Callable[[str], bool] = lambda _: False


class Signature:
    """Compiled for searching. No text matches `pattern` without holding each of `words`."""

    def __init__(self, template: str) -> None:
        parts = _SPECIAL.split(template)
        self.pattern = re.compile("".join(_MEANINGS.get(part) or re.escape(part) for part in parts))
        self.words = sorted(words(template), key=len, reverse=True)


def words(text: str) -> set[bytes]:
    """The distinct runs of ASCII letters."""
    return set(text.encode().translate(_LETTERS_ONLY).split())
