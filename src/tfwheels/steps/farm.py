"""The remote services of one run, for as long as they answer.

A cache only saves time, so the build goes on without it. An executor was chosen because this
machine is too small or too slow, so its loss is an error. Neither is part of any step's key.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.files import human_size
from tfwheels.remote.services import HEADERS, Remote, silence
from tfwheels.steps.reporter import Reporter

_USED = "cached-actions.txt"

MEND_EXECUTOR = (
    f"Check the service, its address and {HEADERS}, or leave out --remote-executor to compile "
    "here. The same command then goes on where it stopped."
)


@dataclass
class Farm:
    remote: Remote = field(default_factory=Remote)  # The services that are still in use.
    has_warned: bool = False

    def greet(self, reporter: Reporter) -> None:
        """Find out now, and not after the downloads."""
        cache, executor = self.remote.cache, self.remote.executor
        if executor and (why := silence(executor)):
            raise Error(f"The executor {executor.url} is unreachable: {why}.", MEND_EXECUTOR)
        if cache and (why := silence(cache)):
            self.drop_cache(reporter, f"is unreachable: {why}")

    def note_use(self, tree: Path, out: Path) -> None:
        """Keep, with a compile's result, the list of what it needs of the folder."""
        if folder := self.remote.folder:
            (out / _USED).write_text("\n".join(sorted(folder.used(tree))))

    def prune(self, compiled: Sequence[Path], reporter: Reporter) -> None:
        """Given the results of all of a build's compiles. One with no list may need anything."""
        lists, folder = [each / _USED for each in compiled], self.remote.folder
        if folder and lists and all(map(Path.exists, lists)):
            kept = {digest for each in lists for digest in each.read_text().split()}
            if freed := folder.prune(kept):
                reporter.note(f"Removed {human_size(freed)} of other builds from {folder.folder}.")

    def drop_cache(self, reporter: Reporter, why: str) -> None:
        assert self.remote.cache
        url, self.remote = self.remote.cache.url, replace(self.remote, cache=None)
        reporter.note(f"warning: The remote cache {url} {why}. Building without it.")
