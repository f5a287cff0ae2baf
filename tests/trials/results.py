"""The recorded result of each cell, from which docs/tested.md has its table."""

import json
from pathlib import Path

from trials.cell import every_cell

RESULTS = Path(__file__).with_name("results.json")


def recorded():
    return json.loads(RESULTS.read_text())


def record(new):
    """One cell to a line, in the order of releases. Those of refused cells are dropped."""
    results = recorded() | new
    names = [name for name in map(str, every_cell()) if name in results]
    lines = (f' "{name}": {json.dumps(results[name])}' for name in names)
    RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def verdict(cell, results):
    result = results.get(str(cell))
    if not result or not cell.request.compiler or result["fingerprint"] != cell.fingerprint:
        return "not tried"
    return "failed" if result["failed"] else "passed" if result["ran"] else "compiled"
