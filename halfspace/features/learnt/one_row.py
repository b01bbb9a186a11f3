"""The scores of one row in one compiled call, since thirty calls to numpy cost more than the sums.

This repeats the blocks' `transform`, and is tested against it. It keeps the GIL, whose release
would cost as much again. Callers import it only when they need it, since numba takes long to load.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats
from halfspace.features.learnt.block import LearntBlock
from halfspace.features.learnt.scaled import Scaled
from solvers.compiling import compiler
from solvers.criteria.intrinsics import exp

Places = NDArray[np.uint32]

# The arguments of `_score` for each block, as its `arrays` gives them, here with no features.
_EMPTY: dict[str, Sequence[NDArray[Any]]] = {
    "scaled": (),
    "curves": (np.zeros(0, int), np.zeros((4, 0))),
    "rules": (np.zeros(0, int), np.zeros((2, 0)), np.zeros((0, 0), int)),
    "radial": (np.zeros((0, 0)), np.zeros((2, 0)), np.zeros(0)),
}


def scorer(
    blocks: Sequence[LearntBlock], weights: Floats, bias: Floats
) -> Callable[[Floats], Floats] | None:
    """From [1, plain features] to [1, functions]. None if a block is not one of these."""
    if any(block.key() not in _EMPTY for block in blocks):
        return None
    found = _EMPTY | {block.key(): block.arrays for block in blocks}
    arrays = [
        np.array(each, np.float64 if each.dtype.kind == "f" else np.uint32, order="C")
        for group in ((weights, bias), *found.values())
        for each in group
    ]
    room = weights.shape[1] + blocks[0].width + len(found["rules"][0]) + len(found["radial"][1])
    return partial(_run, len(bias), room, arrays)


def _run(functions: int, room: int, arrays: Sequence[NDArray[Any]], row: Floats) -> Floats:
    scores = np.empty((1, functions))
    _score(row, scores, np.empty(room), *arrays)
    return scores


def warm_up() -> None:
    score = scorer([Scaled([0], [0.0], [1.0])], np.ones((1, 1)), np.ones(1))
    assert score
    score(np.ones((1, 1)))


@compiler()
def _score(
    row: Floats,
    scores: Floats,
    room: Floats,
    weights: Floats,
    bias: Floats,
    places: Places,
    scaling: Floats,
    ramp_signals: Places,
    ramps: Floats,
    tested: Places,
    tests: Floats,
    members: Places,
    metric: Floats,
    products: Floats,
    at_zero: Floats,
) -> None:
    width, signals = weights.shape[1], len(places)
    features, raw, spare = room[:width], room[width : width + signals], room[width + signals :]
    for n in range(signals):
        raw[n] = row[0, places[n]]
        moved = raw[n] - scaling[0, n]
        features[n] = moved / math.sqrt(moved * moved * scaling[2, n] + scaling[1, n])

    out = features[signals:]
    for n in range(len(ramp_signals)):
        out[n] = raw[ramp_signals[n]]
    for n in range(len(ramp_signals)):
        out[n] = (min(max(out[n], ramps[0, n]), ramps[1, n]) - ramps[2, n]) / ramps[3, n]

    out = out[len(ramp_signals) :]
    for n in range(len(tested)):
        spare[n] = (raw[tested[n]] > tests[0, n]) == tests[1, n]
    for n in range(members.shape[1]):
        holds = 1.0
        for step in range(members.shape[0]):
            holds *= spare[members[step, n]]
        out[n] = holds

    out, directions, length = out[members.shape[1] :], metric.shape[1], 0.0
    for direction in range(directions):
        total = 0.0
        for n in range(signals):
            total += features[n] * metric[n, direction]
        spare[direction] = total
        length += total * total
    for n in range(len(at_zero)):
        out[n] = products[directions, n] + length
    for direction in range(directions):
        coordinate = spare[direction]
        for n in range(len(at_zero)):
            out[n] += coordinate * products[direction, n]
    for n in range(len(at_zero)):
        out[n] = exp(-math.sqrt(abs(out[n]))) - at_zero[n]

    for function in range(len(bias)):
        total = 0.0
        for n in range(width):
            total += features[n] * weights[function, n]
        scores[0, function] = total + bias[function]
