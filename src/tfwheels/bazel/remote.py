"""How Bazel is told of a remote cache or executor, and how it says that one has failed."""

import json
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

from tfwheels.bazel.versions import known
from tfwheels.errors import Error
from tfwheels.remote.services import FOR_SECRETS, Service

OLDEST = "2.0.0"  # Of the pinned releases, the first that has all the flags below.

CREDENTIAL_HELPER = "--experimental_credential_helper"

_REMOTE_ERROR = 34  # One of Bazel's exit codes.
_FATAL = re.compile(r"(?m)^ERROR: (Failed to (?:query remote|init).*|.*\(Exit 34\).*)")
_WARNING = re.compile(r"WARNING: ((?:Reading from |Writing to )?Remote Cache:.*)")


def check_flags(given: Iterable[str]) -> None:
    """Refuse a --bazel-flag with credentials for a service, which Bazel would write to its logs."""
    for flag in given:
        name = re.split(r"[=\s]", flag)[0]
        if re.fullmatch(r"--(remote|bes)_(\w+_)?header", name):
            raise Error(f"--bazel-flag={name} would be recorded in the receipt.", FOR_SECRETS)
        if name in ("--remote_cache", "--remote_http_cache", "--remote_executor"):
            ours = "--remote-executor" if "executor" in name else "--remote-cache"
            raise Error(f"--bazel-flag={name} would be recorded in the receipt.", f"Use {ours}.")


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
