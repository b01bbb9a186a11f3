"""Pairs each spec with an optimiser, its coordinates and a stopping rule."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from solvers.capacity import Shape, in_sample_space, is_exact
from solvers.criteria.criterion import Criterion, Iterate
from solvers.linalg.conditioning import Coordinates, as_given, centred, translated, well_posed
from solvers.optimisers import descent
from solvers.optimisers.dual_ascent import dual_ascent, suits_dual
from solvers.optimisers.hard_margin import MarginSearch
from solvers.optimisers.newton import newton, quasi_newton, subsample_start
from solvers.procedures.ho_kashyap import ho_kashyap
from solvers.procedures.procedure import TOLERANCE
from solvers.results import Fit, Floats
from solvers.spec import Spec
from solvers.stopping import Optimality, Separation, StoppingRule, affordable_passes

_QUICK_TOLERANCE = 1e-4
_SECOND_ORDER_PASSES = 2000


@dataclass(frozen=True)
class Pairing:
    optimiser: Iterable[Iterate]
    coordinates: Coordinates
    rule: StoppingRule
    rate: float | None = None


def plan(spec: Spec, criterion: Criterion, seed: int, warm: Fit | None, quick: bool) -> Pairing:
    """Pairing a resolved spec."""
    tol = spec.tol or 0.0
    if rough := quick and tol == TOLERANCE:
        tol = _QUICK_TOLERANCE
    if spec.name == "max_margin":
        return margin_plan(spec, criterion, rescale=False)
    if spec.name == "ho_kashyap":
        return _ho_kashyap(spec, criterion, tol, quick)
    if spec.step in ("auto", "newton"):
        chosen = _second_order(spec, criterion, tol, warm)
        trusting = (point._replace(safety_factor=1.0) for point in chosen.optimiser)
        return replace(chosen, optimiser=trusting) if rough else chosen
    return _descent(spec, criterion, tol, seed, quick)


def margin_plan(spec: Spec, criterion: Criterion, *, rescale: bool) -> Pairing:
    coordinates = well_posed(criterion.problem, criterion.tick, exact=True)
    search = MarginSearch(criterion.on(coordinates.problem), spec.tol or 0.0, rescale=rescale)
    return Pairing(search, coordinates, StoppingRule(spec.max_iter or _SECOND_ORDER_PASSES))


def _second_order(spec: Spec, criterion: Criterion, tol: float, warm: Fit | None) -> Pairing:
    problem, exact = criterion.problem, is_exact(spec)
    coordinates = well_posed(problem, criterion.tick, exact=exact) if spec.init is None else None
    coordinates = coordinates or centred(problem)
    inner = criterion.on(coordinates.problem)
    limit = _SECOND_ORDER_PASSES
    if spec.name == "least_squares" and not spec.l2:
        # Iterating to an exact fit of every row, as on wide sparse data, can take thousands.
        limit = affordable_passes(problem.shape, 4e9, 50, limit)
    rule = Optimality(criterion, inner, spec.max_iter or limit, tol)
    if spec.init is None and not exact and suits_dual(inner):
        return Pairing(dual_ascent(inner), coordinates, rule)
    if spec.init is not None:
        start = translated(np.array(spec.init), coordinates.problem.origin)
    elif exact:
        start = inner.zero()
    elif (hint := _hint(spec, problem.shape, warm)) is not None:
        start = translated(hint, coordinates.problem.origin)
    else:
        start = subsample_start(inner)
    return Pairing((newton if exact else quasi_newton)(inner, start), coordinates, rule)


def _hint(spec: Spec, shape: Shape, warm: Fit | None) -> Floats | None:
    """A neighbour's weights, where the start changes the work and not the answer."""
    if warm is None or warm.weights.shape != (shape.functions, shape.features):
        return None
    unique = spec.l2 and spec.keep == "last" and spec.max_iter is None
    if not unique or spec.name == "least_squares" or in_sample_space(shape, exact=False):
        return None
    weights = np.ascontiguousarray(np.column_stack([warm.bias, warm.weights]))
    return weights if shape.classes == 2 else weights - weights.mean(axis=0)


def _descent(spec: Spec, criterion: Criterion, tol: float, seed: int, quick: bool) -> Pairing:
    shape = criterion.problem.shape
    start = criterion.zero() if spec.init is None else np.array(spec.init)
    rate = None
    if spec.step == "optimal":
        optimiser = descent.optimal(criterion, start)
    else:
        rate = spec.rate or descent.safe_rate(criterion, spec.update)
        if spec.update == "single":
            optimiser = descent.single(criterion, start, spec, rate, seed)
        else:
            optimiser = descent.batch(criterion, start, spec, rate)
    rule: StoppingRule
    if spec.name == "perceptron":
        # The exact test costs about the cube of the unknowns, and a few passes.
        order = shape.functions * (min(shape.features, shape.rows) + 1)
        asks = spec.max_iter is None and order <= 300 and shape.work <= 2e7
        most = 1_000_000 if spec.update == "single" else 50_000
        b = criterion.loss.margin
        rule = Separation(
            criterion,
            lambda point: point.least > b,
            spec.max_iter or affordable_passes(shape, 3e8, 10, 100),
            extension=_extension(shape, most, quick) if asks else None,
        )
    else:
        limit = spec.max_iter or affordable_passes(shape, 1e9, 20, 10_000)
        rule = Optimality(criterion, criterion, limit, tol)
    return Pairing(optimiser, as_given(criterion.problem), rule, rate)


def _ho_kashyap(spec: Spec, criterion: Criterion, tol: float, quick: bool) -> Pairing:
    shape, tick = criterion.problem.shape, criterion.tick
    coordinates = well_posed(criterion.problem, tick, exact=True)
    rule = Separation(
        criterion,
        lambda point: (
            point.least > 0 and point.least > coordinates.problem.rounding(point.weights, tick)
        ),
        spec.max_iter or affordable_passes(shape, 1e9, 50, 1000),
        extension=None if spec.max_iter else _extension(shape, 100_000, quick),
        tol=tol,
    )
    return Pairing(
        ho_kashyap(criterion.on(coordinates.problem), spec.rate or 0.0),
        coordinates,
        rule,
        spec.rate,
    )


def _extension(shape: Shape, most: int, quick: bool) -> int:
    """The passes granted to data that is known to be separable."""
    share = 0.02 if quick else 1.0
    return affordable_passes(shape, share * 1e10, 0, int(share * most))
