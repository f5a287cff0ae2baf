"""How Bazel is told of a remote cache or executor, and how it says that one has failed."""

import json
import os
import re
import shlex
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from packaging.version import Version

from tfwheels.bazel.versions import known
from tfwheels.encryption import guard_credentials
from tfwheels.errors import Error
from tfwheels.redaction import note_setting

OLDEST = "2.0.0"  # Of the pinned releases, the first that has all the flags below.

CREDENTIAL_HELPER = "--experimental_credential_helper"

HEADERS = "TFWHEELS_REMOTE_HEADERS"

ONE_CACHE = "Leave out --remote-cache: an executor has a cache of its own."

_PORTS = {"grpc": 80, "grpcs": 443, "http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)*")  # Bazel can tie credentials to no other.
_HEADER = re.compile(r"([\w.-]+) *[:=] *([!-~][ -~]*)", re.ASCII)
_FOR_SECRETS = f"Put credentials in {HEADERS}, as in 'Authorization: Bearer TOKEN'."

_VARIABLE = re.compile(r"--\w+_env[= ](?P<name>[^=]+)=(?P<value>.+)", re.S)
_NAMED_SECRET = re.compile(  # As in --define=NEXUS_PWD=..., or -Dhttps.proxyPassword=...
    r"[= ](?P<name>[\w.-]*(?i:pwd|pass(?:word|wd)?|secret|token|key|auth|credentials?))"
    r"=(?P<value>.{6,})",
    re.S,
)
_HARMLESS = re.compile(r"(?i:\d|true|false|yes|no|on|off)|/(?:bin|etc|home|lib|opt|usr|var)\b.*")

_REMOTE_ERROR = 34  # One of Bazel's exit codes.
_FATAL = re.compile(r"(?m)^ERROR: (Failed to (?:query remote|init).*|.*\(Exit 34\).*)")
_WARNING = re.compile(r"WARNING: ((?:Reading from |Writing to )?Remote Cache:.*)")


@dataclass(frozen=True)
class Service:
    """`url` holds no credentials, so it may be shown. `headers` may not."""

    url: str
    host: str
    port: int
    instance: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_grpc(self) -> bool:
        return self.url.startswith("grpc")


def is_folder(given: str) -> bool:
    """What may be an address with a slip in it is not made a folder: it could hold a password."""
    return bool(given) and ":" not in given and "@" not in given.partition("/")[0]


def service(flag: str, given: str, schemes: tuple[str, ...]) -> Service:
    """No error repeats the address, which may hold a password."""
    forms = ", ".join(f"{scheme}://HOST:PORT" for scheme in schemes)
    remedy = f"Write one of {forms}. In a password, write / ? # and @ as %2F %3F %23 and %40."
    if flag == "--remote-cache":
        remedy += " Or name a folder, whose path has no colon."
    try:
        parts = urlsplit(given)
        port = parts.port
    except ValueError:
        raise Error(f"{flag} has no valid host and port.", remedy) from None
    if parts.scheme not in schemes:
        raise Error(f"{flag} does not start with {' or '.join(schemes)}.", remedy)
    if not parts.hostname or port == 0 or not re.fullmatch(r"[!-~]+", given):
        raise Error(f"{flag} has no valid host and port.", remedy)
    if parts.query or parts.fragment or "@" in parts.path:
        raise Error(f"{flag} has ?, # or @ after its host.", f"{remedy}\n{_FOR_SECRETS}")
    headers = _headers() | _login(parts)
    if headers and not _HOST.fullmatch(parts.hostname):
        message = f"Bazel cannot give credentials to the host of {flag}."
        raise Error(message, "Use an IPv4 address, or a name of letters, digits, - and dots.")
    if headers:
        guard_credentials(given)
    port = port or _PORTS[parts.scheme]
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    url, path = f"{parts.scheme}://{host}:{port}", parts.path.strip("/")
    if parts.scheme.startswith("grpc"):
        return Service(url, parts.hostname, port, path, headers)
    return Service(f"{url}/{path}".rstrip("/"), parts.hostname, port, "", headers)


def _login(parts: SplitResult) -> dict[str, str]:
    if parts.username is None:
        return {}
    login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return {"authorization": f"Basic {b64encode(login).decode()}"}


def _headers() -> dict[str, str]:
    headers = {}
    for number, line in enumerate(os.environ.get(HEADERS, "").splitlines(), 1):
        if match := _HEADER.fullmatch(line.strip()):
            headers[match[1].lower()] = match[2]
        elif line.strip():
            message = f"Line {number} of {HEADERS} is not a header."
            raise Error(message, "Write one to a line, in ASCII, as NAME: VALUE.")
    return headers


def check_pair(cache: Service, executor: Service) -> None:
    remedy = ONE_CACHE
    if not cache.is_grpc:
        raise Error("Bazel cannot use an HTTP cache together with an executor.", remedy)
    if cache.instance != executor.instance:
        raise Error("The cache and the executor name different instances.", remedy)
    if cache.host == executor.host and cache.headers != executor.headers:
        raise Error("The cache and the executor have different logins on one host.", remedy)


def check_flags(given: Iterable[str]) -> None:
    """Refuse a --bazel-flag with credentials for a service, which Bazel would write to its logs."""
    for flag in given:
        name = re.split(r"[=\s]", flag)[0]
        if re.fullmatch(r"--(remote|bes)_(\w+_)?header", name):
            raise Error(f"--bazel-flag={name} would be recorded in the receipt.", _FOR_SECRETS)
        if name in ("--remote_cache", "--remote_http_cache", "--remote_executor"):
            ours = "--remote-executor" if "executor" in name else "--remote-cache"
            raise Error(f"--bazel-flag={name} would be recorded in the receipt.", f"Use {ours}.")


def note_secrets(flags: Sequence[str]) -> None:
    """A variable is how a password reaches a build, so only its name is shown and recorded."""
    for before, flag in zip(["", *flags], flags, strict=False):
        whole = f"{before}={flag}" if re.fullmatch(r"--\w+", before) and flag[:1] != "-" else flag
        setting = _VARIABLE.fullmatch(whole) or _NAMED_SECRET.search(whole)
        if setting and not _HARMLESS.fullmatch(setting["value"]):
            note_setting(setting["name"], setting["value"])


def flags(
    version: str, cache: Service | None, executor: Service | None, *, hermetic: bool
) -> list[str]:
    if not (main := executor or cache):
        return []
    found = [
        "--nobuild_event_json_file_path_conversion",  # Or Bazel uploads what the events mention.
        # The toolchain is thousands of files, whose tree would be hashed anew for each action.
        *known(version, "--experimental_remote_merkle_tree_cache"),
    ]
    if main.instance:
        found.append(f"--remote_instance_name={main.instance}")
    if cache:
        found.append(f"--remote_cache={cache.url}")
    if executor:
        # TensorFlow's .bazelrc keeps every action here. Where actions use the cache's own Python
        # and tools, by absolute paths, only the compiler can run elsewhere.
        strategy = "--spawn_strategy=" if hermetic else "--strategy=CppCompile="
        found += [f"--remote_executor={executor.url}", f"{strategy}remote,local"]
        found.append("--remote_timeout=600")  # The first actions wait for the toolchain's upload.
        # Each carries 100 calls, and a gRPC server cancels those that wait beyond a thousand.
        found.append("--remote_max_connections=8")
    return found


def folder_flags(version: str, folder: str | Path) -> list[str]:
    """Bazel 7 would leave outputs in the folder, where pruning could not compare them."""
    outputs = ["--remote_download_outputs=all"] if Version(version).major >= 7 else []
    return [f"--disk_cache={folder}", *outputs]


def platform_flag(name: str, value: str) -> str:
    """A property is part of every action's key, and a scheduler picks workers by it."""
    return f"--remote_default_exec_properties={name}={value}"


def write_helper(service: Service, path: Path) -> str:
    """Write a program that gives the service's headers, and return the flag that names it.

    Bazel copies its options, rc files and environment into its logs and events, but never what a
    credential helper says. The helper is for one host, as downloads would use it too.
    """
    answer = json.dumps({"headers": {name: [value] for name, value in service.headers.items()}})
    path.touch(0o700)
    path.write_text(f"#!/bin/sh\nread -r _\nprintf %s {shlex.quote(answer)}\n")
    return f"{CREDENTIAL_HELPER}={service.host}={path}"


def cache_warning(line: str) -> str | None:
    match = _WARNING.match(line)
    return match[1] if match else None


def failure(status: int, output: str) -> str | None:
    """Bazel's words, if it was a remote service that stopped it."""
    if status != 0 and (match := _FATAL.search(output)):
        return match[1][:300]
    return "Bazel reports a remote error" if status == _REMOTE_ERROR else None
