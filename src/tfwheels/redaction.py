"""Keeps passwords and tokens out of what is printed, logged or stored.

A secret cannot be told by its looks. So each one is noted here at the moment when we read it, from
a setting or a flag, and exactly that text is hidden from then on.
"""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import unquote, urlsplit

HIDDEN = "****"

_DISTINCTIVE = 8  # A shorter secret is hidden only beside its name, as it may be an ordinary word.

# People leave / and # in a password unescaped, so a login runs up to the last @.
_LOGIN = re.compile(
    r"(?<=://)(?!git@)(?:[^\s/:@\[]{0,300}:(?!\d+[/?#])\S{0,2000}|[^\s/]{1,2000})(?=@(?!sha256:))"
)
_QUERY = re.compile(r"(https?://[^\s?]{1,2000}\?)([^\s\"')]+)")

# Some mirrors take a token as a folder of their address. Only these words are known to be none.
_FOLDER = re.compile(
    r"(?:[-_.+/]|\d{1,2}(?!\d)|all|anaconda|api|apt|archive|artifactory|cache|channels?|cloud|conda"
    r"|debian|forge|get|github|index|linux|local|main|mirrors?|nexus|org|packages|proxy|public|pub"
    r"|pypi|python|remote|repository|repo|root|simple|snapshot|t|virtual|web|wheels|whl)*+"
)

_VARIABLE = re.compile(r"--\w+_env[= ](?P<name>[^=]+)=(?P<value>.+)", re.S)
_NAMED_SECRET = re.compile(  # As in --define=NEXUS_PWD=..., or -Dhttps.proxyPassword=...
    r"[= ](?P<name>[\w.-]*(?i:pwd|pass(?:word|wd)?|secret|token|key|auth|credentials?))"
    r"=(?P<value>.{6,})",
    re.S,
)
_HARMLESS = re.compile(r"(?i:\d|true|false|yes|no|on|off)|/(?:bin|etc|home|lib|opt|usr|var)\b.*")

_phrases: dict[str, str] = {}  # A secret with its surroundings, and what to show in their place.
_secrets: set[str] = set()


def note_setting(name: str, value: str) -> None:
    """The value of NAME=VALUE may be a secret, however a shell or JSON then quotes it."""
    quoted = shlex.quote(value)
    for spelling in (value, quoted, shlex.quote(f" {value}")[2:-1], json.dumps(value)[1:-1]):
        _phrases[f"{name}={spelling}"] = f"{name}={HIDDEN}"
    _secrets.add(value)


def note_flags(flags: Sequence[str]) -> None:
    """A variable is how a password reaches a build, so only its name is shown and recorded."""
    for before, flag in zip(["", *flags], flags, strict=False):
        whole = f"{before}={flag}" if re.fullmatch(r"--\w+", before) and flag[:1] != "-" else flag
        setting = _VARIABLE.fullmatch(whole) or _NAMED_SECRET.search(whole)
        if setting and not _HARMLESS.fullmatch(setting["value"]):
            note_setting(setting["name"], setting["value"])


def note_address(url: str) -> None:
    """The address of a mirror or a proxy may have a secret in its login, path or query."""
    login, at, _ = url.split("://", 1)[-1].rpartition("@")
    if at and (":" in login or "/" not in login):
        password = login.partition(":")[2] or login  # Some servers take a token as the name.
        _phrases[f"{login}@"] = f"{HIDDEN}@"
        _secrets.update((password, unquote(password)))
    with suppress(ValueError):
        parts = urlsplit(url)
        folders = [it if _FOLDER.fullmatch(it) else HIDDEN for it in parts.path.split("/")]
        if parts.scheme.startswith("http") and HIDDEN in folders:
            host = parts.netloc.rpartition("@")[2]
            _phrases[host + parts.path] = host + "/".join(folders)
        if parts.query:
            _phrases[f"?{parts.query}"] = f"?{HIDDEN}"


def mask(text: str) -> str:
    """For any text. It changes only logins in URLs, and noted secrets beside their names."""
    for phrase in sorted(_phrases, key=len, reverse=True):
        if phrase in text:
            whole = re.escape(phrase) + r"(?!\w)" * phrase[-1].isalnum()
            text = re.sub(whole, _phrases[phrase].replace("\\", r"\\"), text)
    return _LOGIN.sub(HIDDEN, text)


def redact(text: str, known: Iterable[str] = ()) -> str:
    """For what another program or a server says, which may repeat a secret in any place."""
    text = mask(text)
    distinctive = (each for each in _secrets if len(each) >= _DISTINCTIVE)
    for secret in sorted({*distinctive, *filter(None, known)}, key=len, reverse=True):
        edges = (r"(?<!\w)", r"(?!\w)") if len(secret) < _DISTINCTIVE else ("", "")
        text = re.sub(re.escape(secret).join(edges), HIDDEN, text)
    return _QUERY.sub(lambda url: url[1] + re.sub(r"=[^&]+", f"={HIDDEN}", url[2]), text)
