"""Does each source of downloads answer, and have the files? Nothing is downloaded."""

import time
from collections.abc import Iterable, Iterator
from multiprocessing import TimeoutError
from multiprocessing.pool import ThreadPool  # Unlike concurrent.futures, it can be left behind.

from tfwheels.errors import Error
from tfwheels.recipe.lock import File, Want, WantConda, WantDebs, WantFile
from tfwheels.remote.services import Remote, silence
from tfwheels.run.forecast import Forecast
from tfwheels.run.preflight.check import Check
from tfwheels.steps.base import only
from tfwheels.steps.compiling import Prefetching
from tfwheels.steps.smoke_test import SmokeTest
from tfwheels.store import debian
from tfwheels.store.download import Downloader
from tfwheels.store.mirrors import Mirrors, variable

_PATIENCE = 15  # Seconds for all of them.
_TRIED = {"debian": 12, "github": 4}  # The largest files. The others drop none, so one will do.
_ANY_INDEX = File("pypi:numpy/", "")


def checks(ahead: Forecast, mirrors: Mirrors) -> Iterator[Check]:
    files = [*ahead.downloads, *map(_list_for, ahead.unlocked)]
    files += [_ANY_INDEX for step in only(SmokeTest, ahead.pending) if step.index]
    yield from _origins(dict.fromkeys(files), mirrors)
    for step in only(Prefetching, ahead.pending)[:1]:
        message = "It fetches from addresses in the source, which the build tries before compiling."
        yield Check(step.tool, "unknown", message)


def services(remote: Remote) -> Iterator[Check]:
    for flag, service in (("--remote-cache", remote.cache), ("--remote-executor", remote.executor)):
        if service and (why := silence(service)):
            remedy = f"Start the service, or leave out {flag}."
            yield Check(flag[2:], "problem", f"{service.url} is unreachable: {why}.", remedy)
        elif service:
            yield Check(flag[2:], "ok", f"{service.url} answers.")


def _origins(every: Iterable[File], mirrors: Mirrors) -> Iterator[Check]:
    origins: dict[str, list[File]] = {}
    for file in sorted(every, key=lambda file: -(file.size or 0)):
        origins.setdefault(file.origin, []).append(file)
    downloader = Downloader(mirrors, log=lambda _: None, progress=lambda _: None)

    def find(file: File) -> str | Error:
        try:
            return downloader.find(file)
        except Error as error:
            return error

    tried = {origin: files[: _TRIED.get(origin, 1)] for origin, files in origins.items()}
    with ThreadPool(sum(map(len, tried.values())) or 1) as pool:
        asked = {origin: pool.map_async(find, files, 1) for origin, files in tried.items()}
        deadline = time.monotonic() + _PATIENCE
        for origin, answers in sorted(asked.items()):
            try:
                yield _summed(origin, answers.get(max(0, deadline - time.monotonic())))
            except TimeoutError:
                message = f"No answer in {_PATIENCE} s from {' or '.join(mirrors.of(origin))}."
                yield Check(origin, "problem", message, _remedy(origin))


def _summed(origin: str, answers: list[str | Error]) -> Check:
    if errors := [each for each in answers if isinstance(each, Error)]:
        others = f"\n{len(errors)} of the {len(answers)} files tried fail." * (len(errors) > 1)
        return Check(origin, "problem", errors[0].message + others, _remedy(origin))
    return Check(origin, "ok", " and ".join(dict.fromkeys(map(str, answers))))


def _remedy(origin: str) -> str:
    return f"Check the network and any proxy, or `export {variable(origin)}=URL` of a mirror."


def _list_for(want: Want) -> File:
    """What a build reads first, to find an input that no lock has."""
    match want:
        case WantFile():
            return File(want.name, "")
        case WantConda():
            return File(f"conda:{want.subdir}/repodata.json", "")
        case WantDebs():
            return debian.index_of(want)
    return _ANY_INDEX
