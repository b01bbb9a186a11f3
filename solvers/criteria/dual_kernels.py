"""The compiled loop of the logistic criterion's dual. Import it only when it is needed."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvers.compiling import formula, kernel
from solvers.criteria.arguments import LossTerms, Rows
from solvers.criteria.intrinsics import LANES, add_lanes, exp, prefetch
from solvers.results import Floats, Integers

LOSS, ERRORS, COST, LEAST, GAP = range(5)  # the entries of a tally

_ZERO, _ONE, _LANES, _AHEAD = map(np.uint64, (0, 1, LANES, 12))
_MOST_STEPS, _LONGEST_STEP, _SMALL_STEP = 30, 3.0, 0.1


class Dual(NamedTuple):
    """A point of the dual, and the weights that go with it. Untyped arrays are in X's precision."""

    weights: NDArray[Any]  # [d + 1, k] laid flat, and LANES more
    functions: int  # k
    shares: NDArray[Any]  # [n, classes]: each row's distribution q
    entropies: Floats  # each row's −Σ q log q
    lengths: Floats  # each row's ‖x‖², and `bias_square`
    bias_square: float  # of the constant feature that stands for the bias
    l2: float
    scores: NDArray[Any]  # k and LANES more, to work in
    scratch: Floats  # [3, classes], to work in


@formula
def _score(rows: Rows, row: int, dual: Dual) -> None:
    """Set the scores. Those past the last function get the next feature's weights, unused."""
    start, stop = np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])
    weights, scores, width = dual.weights, dual.scores, np.uint64(dual.functions)
    if width == 1:
        total = weights[0]
        for j in range(start, stop):
            total += rows.values[j] * weights[rows.columns[j] + _ONE]
        scores[0] = total
        return
    for c in range(len(scores)):
        scores[c] = weights[c]
    for j in range(start, stop):
        coming = (rows.columns[min(j + _AHEAD, stop - _ONE)] + _ONE) * width
        value, first = rows.values[j], (rows.columns[j] + _ONE) * width
        for c in range(_ZERO, width, _LANES):
            prefetch(weights, coming + c)
            add_lanes(scores, c, weights, first + c, value)


@formula
def _add(rows: Rows, row: int, dual: Dual) -> None:
    """Add the row, times the amounts in `scores`. Those past the last function must be 0."""
    start, stop = np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])
    weights, amounts, width = dual.weights, dual.scores, np.uint64(dual.functions)
    for c in range(width):
        weights[c] += dual.bias_square * amounts[c]
    if width == 1:
        amount = amounts[0]
        for j in range(start, stop):
            weights[rows.columns[j] + _ONE] += rows.values[j] * amount
        return
    for j in range(start, stop):
        value, first = rows.values[j], (rows.columns[j] + _ONE) * width
        for c in range(_ZERO, width, _LANES):
            add_lanes(weights, first + c, amounts, c, value)


@formula
def _look_ahead(rows: Rows, loss: LossTerms, dual: Dual, coming: int, later: int) -> None:
    """The processor cannot predict a shuffled order."""
    prefetch(rows.starts, later)
    prefetch(loss.y, coming)
    prefetch(dual.entropies, coming)
    prefetch(dual.lengths, coming)
    prefetch(dual.shares, coming * dual.shares.shape[1])
    for j in range(rows.starts[coming], rows.starts[coming + 1], 16):
        prefetch(rows.values, j)
        prefetch(rows.columns, j)


@formula
def _normalise(logs: Floats, shares: Floats) -> None:
    """Make `logs` log probabilities, and `shares` the probabilities."""
    top, total = logs[0], 0.0
    for value in logs:
        top = max(top, value)
    for c in range(len(logs)):
        shares[c] = exp(logs[c] - top)
        total += shares[c]
    top += math.log(total)
    for c in range(len(logs)):
        logs[c] -= top
        shares[c] /= total


@formula
def _solve(old: NDArray[Any], stiffness: float, logs: Floats, shares: Floats, aims: Floats) -> None:
    """Solve log q + stiffness · (q − old) = g − μ and Σq = 1, by Newton's method on log q.

    `logs` and `shares` come as the softmax of the scores g, and leave as the solution.
    """
    for c in range(len(logs)):
        aims[c] = logs[c] + stiffness * old[c]
    for _ in range(_MOST_STEPS):
        excess, slope, moved = -1.0, 0.0, 0.0
        for c in range(len(logs)):
            give = shares[c] / (1 + stiffness * shares[c])
            excess += shares[c] + give * (aims[c] - logs[c] - stiffness * shares[c])
            slope += give
        for c in range(len(logs)):
            step = aims[c] - logs[c] - stiffness * shares[c] - excess / slope
            step = min(step / (1 + stiffness * shares[c]), _LONGEST_STEP)
            logs[c] = min(logs[c] + step, 0.0)
            shares[c] = exp(logs[c])
            moved += abs(step) > _SMALL_STEP
        if not moved:
            break
    _normalise(logs, shares)


@kernel
def sweep(
    rows: Rows, loss: LossTerms, dual: Dual, order: Integers, least_gap: float, tally: Floats
) -> None:
    """Tally these rows, and give each whose gap is over `least_gap` its best q, the others held.

    A row's gap is KL(q ‖ softmax g), and their sum is the duality gap.
    """
    scores, functions = dual.scores, dual.functions
    logs, shares, aims = dual.scratch[0], dual.scratch[1], dual.scratch[2]
    skipped = len(logs) - functions  # With two classes, the first's score is 0.
    for place, row in enumerate(order):
        if place + 2 < len(order):
            _look_ahead(rows, loss, dual, order[place + 1], order[place + 2])
        _score(rows, row, dual)
        logs[0] = 0.0
        for c in range(functions):
            logs[c + skipped] = scores[c]
        _normalise(logs, shares)
        own, old, gap = loss.y[row], dual.shares[row], -dual.entropies[row]
        rival, strongest = 0, -math.inf
        for c in range(len(logs)):
            gap -= old[c] * logs[c]
            if c != own and logs[c] > strongest:
                rival, strongest = c, logs[c]
        margin, factor = logs[own] - strongest, loss.factors[row] if len(loss.factors) else 1.0
        wrong = margin < 0.0 or (margin == 0.0 and rival < own)
        tally[LOSS] -= factor * logs[own]
        tally[ERRORS] += wrong
        tally[COST] += wrong * (loss.costs[row] if len(loss.costs) else 1.0)
        tally[LEAST] = min(tally[LEAST], margin)
        tally[GAP] += factor * gap
        if not factor * gap > least_gap:
            continue
        _solve(old, factor * dual.lengths[row] / dual.l2 / (1 + skipped), logs, shares, aims)
        for c in range(len(scores)):
            scores[c] = 0.0
        for c in range(functions):
            scores[c] = (old[c + skipped] - shares[c + skipped]) * (factor / dual.l2)
        _add(rows, row, dual)
        entropy = 0.0
        for c in range(len(logs)):
            old[c] = shares[c]
            entropy -= shares[c] * logs[c]
        dual.entropies[row] = entropy
