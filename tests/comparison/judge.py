"""Compares outcomes: judge.py CASES OURS THEIRS [--older] [--no-xnnpack]

It prints each fault, and fails if there is one. In an older runtime, only wrong answers count.
A runtime that has no XNNPACK is held to what the peer does without it.
"""

import pickle
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np

NAMED = re.compile(r"\b[A-Z][A-Z_0-9]+\b.*\[[\d, ]*\]", re.S)  # An operator, and then a shape.

# Shapes that do not fit, for which the peer reads outside a tensor, or leaves a part of it unread.
STRICTER = re.compile(
    "|".join(
        f"({operators}) cannot take .*({why})"
        for operators, why in {
            "ASSIGN_VARIABLE": "resize a variable",
            "ATAN2|STABLEHLO_SHIFT_LEFT": "must be the same",
            "DEPTHWISE_CONV_2D": "times the multiplier|smaller than the window",
            "DILATE|REDUCE_WINDOW": "must be one number",
            "FULLY_CONNECTED": "must be a matrix",
            "LOG_SOFTMAX": "no such axis",
            "MATRIX_SET_DIAG": "does not match the matrix",
            "POOL_2D": "smaller than the window",
            "LSTM|REDUCE_WINDOW|RNN|SCATTER_ND|STRIDED_SLICE|SVDF": "another rank|as many ends",
            "REVERSE_SEQUENCE": "longer than its sequence",
            "SPLIT|SPLIT_V": "one axis",
            "STABLEHLO_PAD|STABLEHLO_REDUCE_WINDOW": "must not be empty",
            "STRIDED_SLICE": "negative stride|index is outside",
            "STABLEHLO_GATHER|STABLEHLO_SCATTER": "",
            r"UNSORTED_SEGMENT_\w+": "for each row",
        }.items()
    )
)
# The peer's SLICE holds its output to the shape that is stored in the model.
STALE_SLICE = "output_shape_vector[idx] != SizeOfDimension(output, idx)"
# Where the result is rightly empty, some of its parts cannot hold that.
NEVER_EMPTY = re.compile("^Invalid tensor size|^XNNPack .* runtime|batch_size != 0|^Non-contiguous")
PEERS_FAULT = "computed what a fault of the peer's stops"


def records(path):
    with Path(path).open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def answered(outcome):
    return isinstance(outcome, list)


def agree(name, ours, theirs):
    """A quantized result may round the other way. Dynamic-range kernels quantize differently."""
    if not answered(theirs) or [each[:2] for each in ours] != [each[:2] for each in theirs]:
        return False
    for (kind, _, mine), (_, _, other) in zip(ours, theirs, strict=True):
        if mine == other:
            continue
        if np.dtype(kind).kind not in "fciu":
            return False
        with np.errstate(invalid="ignore"):
            a, b = (np.frombuffer(each, kind).astype(complex) for each in (mine, other))
        if np.dtype(kind).kind in "fc":
            share = 0.05 if "dynamic-range" in name else 5e-3 if kind == "<f2" else 1e-4
            allowed = share * (1 + abs(b[np.isfinite(b)]).max(initial=0))
        else:
            allowed = (np.dtype(kind).itemsize <= 2) * (4 if name.startswith("network") else 1)
        if not np.allclose(a, b, rtol=0, atol=allowed, equal_nan=True):
            return False
    return True


def refusal(name, ours, theirs, their_other):
    # Where the peer's two kernels disagree, the shapes are taken to be at fault if a rule says so.
    by_rule = " cannot take " in ours and "cannot be resized" not in ours
    excused = STRICTER.search(ours) or not answered(theirs)
    if not (excused or (by_rule and not agree(name, theirs, their_other))):
        return "FAULT: refused what the peer computes"
    if not NAMED.search(ours):
        return "FAULT: refused without naming the operator and shapes"
    if answered(theirs):
        return "refused shapes that do not fit, which the peer answers"
    return "both refused" if isinstance(theirs, str) else "the peer crashed"


def verdict(name, ours, theirs, their_other):
    """`their_other` is the peer's outcome with XNNPACK if this one is without, and the reverse."""
    if isinstance(ours, int):
        return "FAULT: crashed"
    if isinstance(ours, str):
        return refusal(name, ours, theirs, their_other)
    if agree(name, ours, theirs):
        return "both computed"
    if agree(name, ours, their_other):
        return "computed as the peer's other kernel does"
    if answered(theirs):
        # Given one element, the peer's SELECT keeps the shape that its output had before.
        is_stale = name.startswith("SELECT") and ours[0][2] == theirs[0][2][: len(ours[0][2])]
        return PEERS_FAULT if is_stale and set(ours[0][1]) <= {1} else "FAULT: wrong answer"
    if not isinstance(theirs, str):
        return "the peer crashed"
    is_empty = any(0 in shape for _, shape, _ in ours)
    if STALE_SLICE in theirs or (is_empty and NEVER_EMPTY.search(theirs)):
        return PEERS_FAULT
    return "FAULT: answered what the peer refuses"


def selects_rightly(name, inputs, ours):
    """The peer's SELECT goes on treating its condition as one of the first rank that it had."""
    if not name.startswith("SELECT/") or [each[1] for each in inputs] != [ours[0][1]] * 3:
        return False
    return (
        np.where(*(np.frombuffer(data, kind) for kind, _, data in inputs)).tobytes() == ours[0][2]
    )


def verdicts(cases, ours, theirs, has_xnnpack=True):
    for case, mine, peer in zip(records(cases), records(ours), records(theirs), strict=True):
        for mode, other in (("xnnpack", "builtin"), ("builtin", "xnnpack")):
            kernels = (mode, other) if has_xnnpack else ("builtin", "xnnpack")
            for step, outcome in enumerate(mine[mode]):
                pair = [(*peer[each], *[None] * 4)[step] for each in kernels]
                said = verdict(case["name"], outcome, *pair)
                inputs = case["steps"][min(step, len(case["steps"]) - 1)]
                if said == "FAULT: wrong answer" and selects_rightly(case["name"], inputs, outcome):
                    said = PEERS_FAULT
                yield said, f"{case['name']} {mode} step {step}", inputs, outcome, pair[0]
                if "resize a variable" in str(outcome)[:200]:
                    break  # The peer has changed it, so the next results differ.


def brief(outcome):
    return [list(each[1]) for each in outcome] if answered(outcome) else repr(outcome)[-300:]


if __name__ == "__main__":
    counts = Counter()
    judged = verdicts(*sys.argv[1:4], has_xnnpack="--no-xnnpack" not in sys.argv)
    for said, name, inputs, ours, theirs in judged:
        if "--older" in sys.argv and said.startswith(("FAULT: refused", "FAULT: crashed")):
            said = said.removeprefix("FAULT: ")
        counts[said] += 1
        if said.startswith("FAULT"):
            print(f"{said}: {name} {brief(inputs)}\n  ours: {brief(ours)}\n  peer: {brief(theirs)}")
    print(*(f"{count:6} {said}" for said, count in counts.most_common()), sep="\n")
    sys.exit(any(said.startswith("FAULT") for said in counts))
