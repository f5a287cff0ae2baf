"""Holds proofs/programs/run_cases.c to the peer: c_program.py CASES THEIRS COMMAND..."""

import io
import struct
import subprocess
import sys
from collections import Counter

from judge import agree, answered, records

pairs = [
    (case, peer)
    for case, peer in zip(records(sys.argv[1]), records(sys.argv[2]), strict=True)
    if case["name"].endswith("/0") and "/string/" not in case["name"]
    if all(answered(outcomes[0]) for outcomes in peer.values())
]
blocks = [[case["model"], *(data for _, _, data in case["steps"][0])] * 2 for case, _ in pairs]
fed = b"".join(struct.pack("<i", len(it)) + it for each in blocks for it in each)
printed = io.BytesIO(subprocess.run(sys.argv[3:], input=fed, stdout=-1, check=True).stdout)
counts = Counter()
for case, peer in pairs:
    for mode in ("builtin", "xnnpack"):
        (size,) = struct.unpack("<i", printed.read(4))
        data, theirs = printed.read(max(size, 0)), [each[0][:1] for each in peer.values()]
        fits = (it for it in theirs if len(it[0][2]) == size)
        holds = any(agree(case["name"], [(*it[0][:2], data)], it) for it in fits)
        assert holds or size < 0, (case["name"], mode)
        counts["computed" if holds else "refused"] += 1
print(dict(counts))
assert counts["refused"] < counts["computed"] / 50
