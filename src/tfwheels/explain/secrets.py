"""Hides secrets in the lines that we quote from a log.

The log may be anybody's, so its secrets are not known to us. They are found by where they stand:
as the value of a setting or a flag whose name says that it is one.
"""

import re

from tfwheels.redaction import HIDDEN, redact

_WORD = r"(?:pass(?:w(?:or)?d|phrase)|secret|(?:api|access|secret)[-_]?key|authorization|token)"
_NAME = rf"(?:{_WORD}|_(?:pwd|pass|pat|auth|credentials?))"
_PROGRAM = r"(?:\blogin|\btwine upload|\bmysql\w*|\bsshpass)\b.{0,200}? "
_CLOSING = "\"'\\)]},"  # These are left in place, so that quoted text stays well formed.

# In each, the secret is the last group that takes part.
_PLACES = (
    # A line of a settings file, whose value may have spaces.
    re.compile(rf"^[ \t]*[\w.-]{{0,80}}{_NAME}[ \t]*[=:][ \t]+(\S.*)", re.I | re.M),
    # A flag, a variable or a header. It is no part of a path or a label, nor a parser's "token:".
    re.compile(
        rf"(?<![\w/:.-])[\w.-]{{0,80}}{_NAME}(?:[ \t]*=|(?<!\w token)[\"']?:)(?![=:])[ \t]*"
        r"(?:\\?[\"'])?(?:(?:basic|bearer|token) +)?(\S+)",
        re.I,
    ),
    re.compile(rf"(?:--[a-z-]*(?:password|token) +(?!-)|{_PROGRAM}-p *)('.*?'|\".*?\"|\S+)"),
    re.compile(r"\b(?:curl|wget)\b.{0,300}? (?:-\w*[uU]|--(?:proxy-)?user)[ =]*[^\s:]*:(\S+)"),
    re.compile(r"(?i:proxy)[= ]+[\w.%-]+:(?!//)(\S+)(?=@)"),
    re.compile(r"https?://[^\s/]+/t/([^\s/]+)(?=/)"),  # conda's token.
    # Tokens that show their kind: PyPI's, GitHub's and GitLab's.
    re.compile(r"\b(pypi-Ag[\w-]{20,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,})"),
)


def without_secrets(text: str) -> str:
    text = redact(text)
    for place in _PLACES:
        text = place.sub(_hide, text)
    return text


def _hide(match: re.Match[str]) -> str:
    group = match.lastindex or 0
    secret = match[group].rstrip(_CLOSING)
    before = match[0][: match.start(group) - match.start()]
    return before + (HIDDEN if secret else "") + match[group][len(secret) :]
