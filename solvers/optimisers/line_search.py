"""How far to go along a direction in which J falls."""

import numpy as np

from solvers.criteria.criterion import Criterion, Evaluation
from solvers.criteria.kesler import margins
from solvers.problem import EPSILON
from solvers.results import Floats

_SUFFICIENT = 1e-4  # Armijo's condition: J must fall by this share of what the slope promises.
_STEEP = 0.12  # of the slope at the start
_BOLDNESS, _MOST_EXTRA = 3.0, 2.0  # The secant through both slopes falls short too.


def backtrack(
    criterion: Criterion, here: Evaluation, direction: Floats, *, halve: bool
) -> tuple[Evaluation, float] | None:
    """Shorten a step until J falls: by halves, or straight to where J should be least.

    Returns the point and the share of the step taken, or None if rounding hides any fall.
    """
    value, is_held = here.at.criterion, not criterion.problem.shape.streamed
    slope, length = float(np.vdot(here.gradient, direction)), 1.0
    while -slope * length > EPSILON * value:
        there = criterion.evaluate(here.at.weights + length * direction)
        rise = there.at.criterion - value
        if rise < (0.0 if halve else _SUFFICIENT * length * slope):
            return there, length
        if halve:
            length /= 2
        elif length == 1 and criterion.loss.kinked and np.isfinite(rise) and is_held:
            length = min(_hinge_minimum(criterion, here, direction, slope), 0.99)
        else:
            length *= _parabolic_share(slope, length, rise)
    return None


def backtrack_towards(
    criterion: Criterion, here: Evaluation, aim: Floats, slope: float
) -> tuple[Evaluation, float] | None:
    """As `backtrack`, for an L1 penalty. A whole step lands on `aim` itself, with exact zeros."""
    value, length = here.at.criterion, 1.0
    while -slope * length > EPSILON * value:
        there = criterion.evaluate(
            aim if length == 1 else length * aim + (1 - length) * here.at.weights
        )
        if (rise := there.at.criterion - value) < _SUFFICIENT * length * slope:
            return there, length
        length *= _parabolic_share(slope, length, rise)
    return None


def _parabolic_share(slope: float, length: float, rise: float) -> float:
    """Quadratic interpolation: the share of a failed step at which J is least, from 0.1 to 0.5."""
    vertex = -slope * length / (2 * (rise - slope * length))
    return min(vertex, 0.5) if vertex > 0.1 else 0.1


def extend(
    criterion: Criterion, here: Evaluation, direction: Floats, there: Evaluation, length: float
) -> tuple[Evaluation, float]:
    """Lengthen a whole step at whose end J still falls steeply, which saves Hessians.

    Curvature fades as the margins grow, so Newton's first steps fall far short.
    """
    slope = float(np.vdot(here.gradient, direction))
    left = float(np.vdot(there.gradient, direction)) / slope
    if length < 1 or left < _STEEP or not criterion.penalty.l2:
        return there, length
    longer = 1 + min(_BOLDNESS * left / max(1 - left, 0.1), _MOST_EXTRA)
    further = criterion.evaluate(here.at.weights + longer * direction)
    return (further, longer) if further.at.criterion < there.at.criterion else (there, length)


def _hinge_minimum(
    criterion: Criterion, here: Evaluation, direction: Floats, slope: float
) -> float:
    """The exact minimum of a piecewise quadratic J along the step.

    Any other search stops short of the margin that spoiled the step, so the next Hessian leaves
    that margin out again and the optimiser crawls.
    """
    problem, terms, tick = criterion.problem, criterion.terms, criterion.tick
    shortfall = terms.margin - margins(problem.scores(here.at.weights, tick), terms.y)
    gain = margins(problem.scores(direction, tick), terms.y)
    inside, ends_inside = shortfall > 0, shortfall > gain
    involved = inside | ends_inside
    factors = 1.0 if criterion.factors is None else criterion.factors[np.nonzero(involved)[0]]
    bends = 2 * factors * gain[involved] ** 2
    inside, crosses = inside[involved], (inside != ends_inside)[involved]
    kinks = (shortfall[involved] / gain[involved])[crosses]
    order = np.argsort(kinks)
    changes = np.where(inside, -bends, bends)[crosses][order]
    # On each piece, from one kink to the next, J has a constant second derivative.
    starts = np.concatenate([[0.0], kinks[order]])
    first = bends[inside].sum() + 2 * criterion.penalty.value(direction)
    curvatures = np.cumsum(np.concatenate([[first], changes]))
    slopes = slope + np.cumsum(np.concatenate([[0.0], curvatures[:-1] * np.diff(starts)]))
    piece = np.flatnonzero(slopes < 0)[-1]
    if curvatures[piece] > 0:
        return float(starts[piece] - slopes[piece] / curvatures[piece])
    return 0.5
