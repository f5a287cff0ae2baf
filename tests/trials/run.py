"""Runs the trials, and records each cell's result in results.json. `nox -s trials` starts this."""

import argparse
import os
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor, as_completed
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

from trials import checks
from trials.cell import Failed, every_cell
from trials.released import Released
from trials.results import record, recorded, verdict


def unpacked(cell, folder):
    return Released.with_headers_of(cell.name, cell.arch).unpack(folder / "wheel", checks.HEADERS)


def try_cell(cell, package, folder):
    result = {"fingerprint": cell.fingerprint, "passed": [], "failed": {}}
    with cell.bench(folder / str(cell)) as bench:
        result["ran"] = bool(bench.can_run)
        for check in checks.of(cell):
            try:
                check(bench, package)
                result["passed"].append(check.__name__)
            except Failed as failure:
                result["failed"][check.__name__] = str(failure)
                print(f"{cell}, {check.__name__}:\n{failure.__cause__}", file=sys.stderr)
    return result


def _try_group(cells):
    """Those of one release and architecture share the wheel's headers."""
    with tempfile.TemporaryDirectory() as folder:
        package = unpacked(cells[0], Path(folder))
        return {str(cell): try_cell(cell, package, Path(folder)) for cell in cells}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*", default=["*"], help="such as '2.6-*' or '*-power10'")
    parser.add_argument(
        "--new", action="store_true", help="skip those that have passed as they are"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options, results, every = parser.parse_args(), recorded(), every_cell()
    cells = [it for it in every if any(fnmatch(str(it), pattern) for pattern in options.cells)]
    if not cells:
        parser.error(f"no cell has such a name. One is called {every[-1]}.")
    if options.new:
        cells = [it for it in cells if verdict(it, results) != "passed"]
    groups = [list(group) for _, group in groupby(cells, lambda cell: (cell.name, cell.arch))]
    with ProcessPoolExecutor(options.jobs) as pool:
        for done in as_completed(pool.submit(_try_group, group) for group in groups):
            if error := done.exception():  # Its cells stay untried, and the others' work is kept.
                traceback.print_exception(error)
                continue
            for name, result in done.result().items():
                print(name, result["failed"] or "passed", flush=True)
            record(done.result())
    results = recorded()
    failed = sum(verdict(cell, results) in ("failed", "not tried") for cell in cells)
    print(f"{len(cells) - failed} passed, {failed} failed or could not be tried")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
