"""Each sample's loss, and the compiled loops that apply it in batch and one sample at a time.

The formulas share a file with the loops because numba's disk cache does not notice when a
function in another file changes. Each loop has one signature, for dense and sparse data alike.
Callers import this module only when they need a loop, since numba takes long to load.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvers.compiling import formula, kernel
from solvers.criteria import losses
from solvers.criteria.arguments import LossTerms, Rows, Schedule, State
from solvers.criteria.intrinsics import exp, log1p, prefetch
from solvers.results import Floats, Integers

HINGE, SQUARED_HINGE = losses.HINGE.code, losses.SQUARED_HINGE.code
SQUARED_ERROR, LOGISTIC = losses.SQUARED_ERROR.code, losses.LOGISTIC.code
CRITERION, ERRORS, COST, LEAST, UPDATES = range(5)  # the columns of a tally
# numba would compile a function once more for each of the literals True and False.
EVERY_RIVAL, WORST_RIVAL = np.True_, np.False_

_CACHED_VALUES = 100_000  # Fewer stay in the cache, and need no prefetching.
_BIAS = np.uint64(1)  # The weights of the features come after it.
_LINE, _MOST_AHEAD = np.uint64(8), np.uint64(512)  # In numbers: a cache line, and 4 KiB.


class Span(NamedTuple):
    """A range of positions within one pass."""

    first: int
    stop: int
    visits: int  # made before this pass
    rate: float


@formula
def margin_loss(kind: int, margin: float, b: float) -> tuple[float, float, float]:
    """The loss of one margin a·y, with its first and second derivatives."""
    shortfall = b - margin
    active = 1.0 if shortfall >= 0.0 else 0.0
    if kind == HINGE:
        return active * shortfall, -active, 0.0
    if kind == LOGISTIC:
        odds = exp(-abs(margin))
        likelier = 1.0 / (1.0 + odds)
        miss = odds * likelier if margin > 0.0 else likelier
        return log1p(odds) + max(-margin, 0.0), -miss, odds * likelier * likelier
    if kind == SQUARED_ERROR:
        active = 1.0
    shortfall *= active
    return shortfall * shortfall, -2.0 * shortfall, 2.0 * active


@formula
def _entry(values: Floats, row: int, default: float) -> float:
    return values[np.uint64(row)] if len(values) else default


@formula
def _two_class_terms(
    kind: int, y: int, factor: float, b: float, score: float
) -> tuple[float, float, float, float, bool]:
    """A row's loss, its two derivatives by the score, its margin, and whether it is an error."""
    sign = 1.0 if y else -1.0
    value, slope, curvature = margin_loss(kind, sign * score, b)
    wrong = (score > 0.0) != (sign > 0.0)
    return factor * value, factor * sign * slope, factor * curvature, sign * score, wrong


@formula
def _machine_terms(
    loss: LossTerms,
    row: int,
    scores: Floats,
    slopes: Floats,
    curvatures: Floats,
    all_rivals: np.bool,
) -> tuple[float, float, bool]:
    """A row's loss under a linear machine, its least margin, and whether it is an error.

    Fills `slopes` with the derivatives by each score. `curvatures` gets the second derivative
    by each of Kesler's margins or, for softmax, the weighted probabilities.
    """
    own, classes = loss.y[row], len(scores)
    factor = _entry(loss.factors, row, 1.0)
    rival, strongest = 0, -math.inf
    for j in range(classes):
        score = -math.inf if j == own else scores[j]
        rival = j if score > strongest else rival
        strongest = max(strongest, score)
    least = scores[own] - strongest
    total = 0.0
    if loss.kind == LOGISTIC:
        top = max(strongest, scores[own])
        for j in range(classes):
            slopes[j] = exp(scores[j] - top)
            total += slopes[j]
        for j in range(classes):
            slopes[j] = curvatures[j] = slopes[j] * (factor / total)
        slopes[own] -= factor
        total = math.log(total) + max(-least, 0.0)
    elif loss.kind == SQUARED_ERROR:
        for j in range(classes):
            value, slope, curvature = margin_loss(SQUARED_ERROR, scores[j], 1.0 * (j == own))
            slopes[j], curvatures[j] = factor * slope, factor * curvature
            total += value
    else:
        pull, mine = 0.0, scores[own]
        kind = HINGE if loss.kind == HINGE else SQUARED_HINGE
        for j in range(classes):
            value, slope, curvature = margin_loss(kind, mine - scores[j], loss.margin)
            counts = 1.0 * (j != own and (all_rivals or j == rival))
            slopes[j], curvatures[j] = -counts * factor * slope, counts * factor * curvature
            pull += counts * factor * slope
            total += counts * value
        slopes[own] = pull
    return factor * total, least, least < 0.0 or (least == 0.0 and rival < own)


@formula
def _add_up(tally: Floats, value: float, errors: float, cost: float, least: float) -> None:
    tally[CRITERION] += value
    tally[ERRORS] += errors
    tally[COST] += cost
    tally[LEAST] = min(tally[LEAST], least)


@formula
def _assess_two_classes(
    loss: LossTerms,
    kind: int,
    first: int,
    products: Floats,
    bias: float,
    out: tuple[Floats, Floats, Floats],
) -> float:
    """`out` is the slopes, the curvatures and the tally. Returns the slope by the bias."""
    slopes, curvatures, tally = out
    y, count = loss.y[first:], len(products)
    # Were the main loop to read arrays that may be empty, the compiler would choose at run time,
    # by their addresses, how to order its sums. A fit would then not repeat to the last bit.
    for i in range(count):
        slopes[i] = _entry(loss.factors, first + i, 1.0)
        curvatures[i] = _entry(loss.targets, first + i, loss.margin)
    cost = 0.0
    for i in range(count if len(loss.costs) else 0):
        cost += ((products[i] + bias > 0.0) != (y[i] != 0)) * loss.costs[np.uint64(first + i)]
    total = errors = pull = 0.0
    for i in range(count):
        value, slopes[i], curvatures[i], products[i], wrong = _two_class_terms(
            kind, y[i], slopes[i], curvatures[i], products[i] + bias
        )
        total, errors, pull = total + value, errors + wrong, pull + slopes[i]
    least = tally[LEAST]
    for margin in products:
        least = margin if margin < least else least
    _add_up(tally, total, errors, cost if len(loss.costs) else errors, least)
    return pull


@kernel
def assess(
    loss: LossTerms,
    first: int,
    products: Floats,
    weights: Floats,
    slopes: Floats,
    curvatures: Floats,
    gradient: Floats,
    tally: Floats,
) -> None:
    """Add the rows from `first` on to the tally and to the bias's gradient.

    `products` holds their w·x, as [rows, k]. `slopes` and `curvatures`, of that shape, are filled.
    """
    count, functions = products.shape
    if functions == 1:
        column, bias = products.reshape(count), weights[0, 0]
        out = slopes.reshape(count), curvatures.reshape(count), tally
        # A constant kind leaves each loop with one formula and no branch.
        if loss.kind == LOGISTIC:
            gradient[0, 0] += _assess_two_classes(loss, LOGISTIC, first, column, bias, out)
        elif loss.kind == SQUARED_HINGE:
            gradient[0, 0] += _assess_two_classes(loss, SQUARED_HINGE, first, column, bias, out)
        elif loss.kind == HINGE:
            gradient[0, 0] += _assess_two_classes(loss, HINGE, first, column, bias, out)
        else:
            gradient[0, 0] += _assess_two_classes(loss, SQUARED_ERROR, first, column, bias, out)
        return
    for i in range(count):
        for j in range(functions):
            products[i, j] += weights[j, 0]
        value, margin, wrong = _machine_terms(
            loss, first + i, products[i], slopes[i], curvatures[i], EVERY_RIVAL
        )
        _add_up(tally, value, 1.0 * wrong, wrong * _entry(loss.costs, first + i, 1.0), margin)
        for j in range(functions):
            gradient[j, 0] += slopes[i, j]


@formula
def _span(rows: Rows, row: int, features: int) -> tuple[Any, Any]:
    """Where a row starts and its length. Unsigned indices spare numba its test for negatives."""
    if len(rows.starts):
        return np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1] - rows.starts[row])
    return np.uint64(row * features), np.uint64(features)


@formula
def _scores(rows: Rows, row: int, one: Floats, other: Floats) -> tuple[float, float]:
    """The scores that two weight vectors give a row, for one reading of it."""
    start, length = _span(rows, row, len(one) - 1)
    first = second = 0.0
    if len(rows.starts):
        for j in range(start, start + length):
            first += rows.values[j] * one[rows.columns[j] + _BIAS]
            second += rows.values[j] * other[rows.columns[j] + _BIAS]
    else:
        for j in range(length):
            first += rows.values[start + j] * one[j + _BIAS]
            second += rows.values[start + j] * other[j + _BIAS]
    return first + one[0], second + other[0]


@formula
def _add_row(rows: Rows, row: int, amount: float, weights: Floats) -> None:
    """a += amount · (1, x)."""
    start, length = _span(rows, row, len(weights) - 1)
    weights[0] += amount
    if len(rows.starts):
        for j in range(start, start + length):
            weights[rows.columns[j] + _BIAS] += amount * rows.values[j]
    else:
        for j in range(length):
            weights[j + _BIAS] += amount * rows.values[start + j]


@formula
def _look_ahead(rows: Rows, loss: LossTerms, state: State, place: int, reached: Floats) -> None:
    """Prefetch coming rows and weights: the processor cannot predict a shuffled order."""
    order, features = state.order, state.weights.shape[1] - 1
    if place + 16 >= len(order) or len(rows.values) < _CACHED_VALUES:
        return
    prefetch(loss.y, order[place + 8])
    start, length = _span(rows, order[place + 8], features)
    for ahead in range(start, start + min(length + _LINE, _MOST_AHEAD), _LINE):
        prefetch(rows.values, ahead)
    if len(rows.starts):
        prefetch(rows.starts, order[place + 16])
        for ahead in range(start, start + length, _LINE):
            prefetch(rows.columns, ahead)
        start, length = _span(rows, order[place + 2], features)
        for j in range(start, start + length if features > 50_000 else start):
            if len(state.pairs):
                prefetch(state.pairs, 2 * (rows.columns[j] + 1))
            else:
                prefetch(state.weights, rows.columns[j] + _BIAS)
                prefetch(reached, rows.columns[j] + _BIAS)


@formula
def _move(
    rows: Rows, row: int, amount: float, weights: Floats, state: State, function: int, visit: int
) -> None:
    _add_row(rows, row, amount, weights)
    if len(state.moments):
        _add_row(rows, row, amount * visit, state.moments[function])


@formula
def _dual_step(loss: LossTerms, row: int, score: float, duals: Floats) -> float:
    """Move a row's α to its best value, the others held. Returns the slope that this amounts to."""
    sign, alpha, slack = 2.0 * loss.y[row] - 1.0, duals[0, row], duals[2, row]
    shortfall = _entry(loss.targets, row, loss.margin) - sign * score
    change = (shortfall - slack * alpha) / (slack + duals[1, row])
    if loss.kind == SQUARED_HINGE:
        change = max(change, -alpha)
    duals[0, row] += change
    return float(-sign * change)


@kernel
def shuffle(order: Integers, random: NDArray[np.uint64]) -> None:
    """Fisher and Yates's shuffle, on the high bits of a linear congruential generator."""
    state = random[0]
    for i in range(len(order) - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((state >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    random[0] = state


@kernel
def open_pass(state: State, visits: int, decay: float, reached: Floats) -> None:
    """Note the weights reached after so many visits, then take the penalty's step."""
    weights, moments = state.weights, state.moments
    for j in range(weights.shape[0]):
        for i in range(weights.shape[1]):
            reached[j, i] = weights[j, i]
            change = -decay * weights[j, i] if i else 0.0
            weights[j, i] += change
            if len(moments):
                reached[j, i] -= moments[j, i] / max(visits, 1)
                moments[j, i] += visits * change


@formula
def _visit_rows(
    rows: Rows,
    loss: LossTerms,
    kind: int,
    state: State,
    span: Span,
    vectors: tuple[Floats, Floats],
    tally: Floats,
) -> None:
    """`vectors` are the weights that move, and those that are tallied."""
    weights, earlier = vectors
    total, errors, cost, least, updates = 0.0, 0.0, 0.0, tally[LEAST], 0
    is_large, is_dual = len(rows.values) >= _CACHED_VALUES, len(state.duals) > 0
    for place in range(span.first, span.stop):
        if is_large:
            _look_ahead(rows, loss, state, place, earlier)
        row = state.order[np.uint64(place)]
        score, score_then = _scores(rows, row, weights, earlier)
        y, factor = loss.y[np.uint64(row)], _entry(loss.factors, row, 1.0)
        b = _entry(loss.targets, row, loss.margin)
        if is_dual:
            slope = _dual_step(loss, row, score, state.duals)
        else:
            slope = _two_class_terms(kind, y, factor, b, score)[1]
        if slope != 0.0:
            _move(rows, row, -span.rate * slope, weights, state, 0, span.visits + place)
            updates += 1
        value, _, _, margin, wrong = _two_class_terms(kind, y, factor, b, score_then)
        total, errors, least = total + value, errors + wrong, margin if margin < least else least
        cost += wrong * _entry(loss.costs, row, 1.0)
    _add_up(tally, total, errors, cost, least)
    tally[UPDATES] += updates


@kernel
def visit_two_classes(
    rows: Rows, loss: LossTerms, state: State, span: Span, reached: Floats, tally: Floats
) -> None:
    weights, earlier, pairs = state.weights[0], reached[0], state.pairs
    if len(pairs):  # A sparse entry then finds both of its weights in one line of the cache.
        for i in range(len(pairs)):
            pairs[i, 0], pairs[i, 1] = weights[i], earlier[i]
        _visit_rows(rows, loss, loss.kind, state, span, (pairs[:, 0], pairs[:, 1]), tally)
        for i in range(len(pairs)):
            weights[i] = pairs[i, 0]
    elif loss.kind == HINGE:  # The perceptron has its own loop, as it may make a million passes.
        _visit_rows(rows, loss, HINGE, state, span, (weights, earlier), tally)
    else:
        _visit_rows(rows, loss, loss.kind, state, span, (weights, earlier), tally)


@kernel
def visit_machine(
    rows: Rows,
    loss: LossTerms,
    state: State,
    span: Span,
    reached: Floats,
    tally: Floats,
) -> None:
    scores, scores_then = state.scratch[0], state.scratch[1]
    slopes, curvatures = state.scratch[2], state.scratch[3]
    for place in range(span.first, span.stop):
        _look_ahead(rows, loss, state, place, reached)
        row = state.order[place]
        for j in range(len(scores)):
            scores[j], scores_then[j] = _scores(rows, row, state.weights[j], reached[j])
        value, margin, wrong = _machine_terms(
            loss, row, scores_then, slopes, curvatures, EVERY_RIVAL
        )
        _add_up(tally, value, 1.0 * wrong, wrong * _entry(loss.costs, row, 1.0), margin)
        _machine_terms(loss, row, scores, slopes, curvatures, WORST_RIVAL)
        moved = False
        for j in range(len(scores)):
            if slopes[j] != 0.0:
                moved = True
                amount = -span.rate * slopes[j]
                _move(rows, row, amount, state.weights[j], state, j, span.visits + place)
        tally[UPDATES] += moved


@kernel
def descend(
    rows: Rows,
    loss: LossTerms,
    schedule: Schedule,
    state: State,
    begin: int,
    end: int,
    path: Floats,
    tallies: Floats,
) -> None:
    """Make the single-sample visits from `begin` to `end`, counted from the start of the run.

    Each pass writes the weights that it started from into the next entry of `path`, and tallies
    their loss as it goes: the history then needs no reading of the data for itself.
    """
    count = len(state.order)
    for done in range(begin // count, (end - 1) // count + 1):
        reached, tally = path[done - begin // count], tallies[done - begin // count]
        rate = schedule.rate / (done + 1) if schedule.decreasing else schedule.rate
        visits = done * count
        if visits >= begin:
            open_pass(state, visits, rate * schedule.l2, reached)
            if schedule.shuffle:
                shuffle(state.order, state.random)
        span = Span(max(begin - visits, 0), min(end - visits, count), visits, rate)
        if len(state.weights) == 1:
            visit_two_classes(rows, loss, state, span, reached, tally)
        else:
            visit_machine(rows, loss, state, span, reached, tally)
