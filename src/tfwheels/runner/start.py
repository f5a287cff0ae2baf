"""Sets up a runner on this machine, and takes it down again."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tfwheels.executor import Host
from tfwheels.machine import Machine
from tfwheels.runner.engine import Runner
from tfwheels.runner.job import Reporter, Results
from tfwheels.runner.remote import Farm, Remote
from tfwheels.runner.workspaces import Workspaces
from tfwheels.store.cache import Store
from tfwheels.store.mirrors import Mirrors


@contextmanager
def running(
    name: str, reporter: Reporter, jobs: int = 1, remote: Remote | None = None
) -> Iterator[Runner]:
    store, host = Store.default(), Host()
    if store.instead_of:
        reporter.note(
            f"The cache is at {store.root}, as Bazel cannot work under a path with spaces, "
            f"accents or punctuation ({store.instead_of}). TFWHEELS_CACHE moves it."
        )
    farm = Farm(remote or Remote())
    farm.greet(reporter)
    with ExitStack() as held:
        held.enter_context(store.in_use(lambda: reporter.note("Waiting for `clean` to finish.")))
        yield Runner(
            results=Results(store),
            host=host,
            mirrors=Mirrors(host),
            reporter=reporter,
            machine=Machine.here(),
            workspaces=Workspaces(held, jobs, farm),
            logs=store.root / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{os.getpid()}",
        )
