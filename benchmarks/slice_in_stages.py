"""Builds the slice in three jobs, as hosted CI would, and compares that with one cold build.

Each job has an empty cache at a path of its own, and only the folder of --remote-cache from the
job before. The cold build is the first Python of `slice.py --out DIR`, for x86_64.

Actions are those that start a program. Bazel makes its links and small files itself, in every job.
A stopped job prints no total, so it is charged with the entries that it added to the folder, with
one lost action for each compiler, and with every action that the folder never keeps.
"""

import argparse
import json
import os
import re
import sys
from pathlib import Path

from slice import set_up

STOPPED = 75


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cold", type=Path, required=True, help="what slice.py had as --out")
    parser.add_argument("--stop-after", default="5m", help="the length of the first two jobs")
    options = parser.parse_args()
    set_up()

    import real_slice
    import standin
    from miniature_full import Mirror

    from tfwheels.files import remove

    receipts = [json.loads(it.read_text()) for it in options.cold.glob("*x86_64*.receipt.json")]
    cold = max(receipts, key=lambda each: each["build"]["actions"]["run"])
    standin.WORKER, user, jobs = "stages", standin.user(), os.cpu_count()
    remove(root := user.home / "stages")
    folder = user.give(user.give(root) / "actions")
    flags = [*standin.in_image(), f"--python={cold['build']['python']}", f"--jobs={jobs}"]
    flags += [f"--remote-cache={folder}", "--bazel-flag=--force_pic"]  # As --unit-tests has it.

    def entries():
        return set(folder.glob("*/ac/*/*"))

    added = []
    for number, limit in enumerate([options.stop_after] * 2 + ["10h"]):
        bench = standin.Bench(user.give(root / f"job-{number}"), root / ("x" * number + "cache"))
        real_slice.serve(Mirror(bench.folder / "mirror"), user.give(bench.cache), "x86_64")
        before = entries()
        run = bench.build("slice", *flags, f"--stop-after={limit}")
        if run.status != (STOPPED if number < 2 else 0):
            sys.exit(f"Job {number + 1} ended with status {run.status}.")
        added.append(len(entries() - before))
        remove(bench.cache)

    (wheel,) = run.wheels
    last = int(re.findall(r"on workers, (\d+) here", run.errors)[-1])
    bazels_own, never_kept = wheel["build"]["actions"]["run"] - last, last - added[-1]
    staged = [*(each + jobs + never_kept for each in added[:2]), last]
    whole = cold["build"]["actions"]["run"] - bazels_own
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    figures = {"cold": whole, "stages": staged, "ratio": round(sum(staged) / whole, 3)}
    figures |= {"same_wheel": wheel["sha256"] == cold["sha256"], "folder_mb": size // 10**6}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
