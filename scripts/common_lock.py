"""Moves what several of our locks repeat into common.json, and drops from it what none uses."""

from collections import Counter

from tfwheels.authoring.lock import needed
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK, Lock
from tfwheels.run.locks import merged

entries = [entry for entry in catalog.entries().values() if entry.shipped]
wholes = {entry.lock_path: needed(entry, merged(*entry.locks)) for entry in entries}
# lite-2.14's lock is copied by itself, so it stays whole, and a later lite shares nothing with it.
counted = [wholes[it.lock_path] for it in entries if it.recipe.product != "tflite-runtime-cmake"]
counts = Counter(item for lock in counted for item in lock.solutions)
solutions = tuple(item for item, count in reversed(counts.most_common()) if count > 1)
names = {name for each in Lock().over(Lock(solutions)).solutions for name in each.files}
files = tuple(file for lock in wholes.values() for file in lock.files if file.name in names)

LOCK.write(catalog.COMMON_LOCK, common := Lock().over(Lock(solutions, files)))
for entry in entries:
    lock = wholes[entry.lock_path]
    is_copied = entry.recipe.product == "tflite-runtime"
    LOCK.write(entry.lock_path, lock if is_copied else lock.without(common))
