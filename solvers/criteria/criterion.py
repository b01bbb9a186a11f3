"""The criterion functions J(a): a loss summed over the rows, plus the penalty."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvers.criteria import kernels
from solvers.criteria.kernels import HINGE, LOGISTIC, SQUARED_ERROR, SQUARED_HINGE, LossTerms
from solvers.problem import Problem, Tick, margins
from solvers.results import Floats, Integers
from solvers.spec import Spec

_KINDS = {
    "perceptron": HINGE,
    "squared_perceptron": SQUARED_HINGE,
    "relaxation": SQUARED_HINGE,
    "svm": SQUARED_HINGE,
    "least_squares": SQUARED_ERROR,
    "logistic": LOGISTIC,
}


class Iterate(NamedTuple):
    """Where an optimiser stands after a pass over the data."""

    weights: Floats  # [k, d + 1], bias first
    criterion: float
    errors: int
    cost: float  # the errors, by their class weights
    least: float  # the least a·y
    step: float = 0.0
    updates: int = 0
    gap: float | None = None  # how far the optimiser puts the criterion above its minimum
    safety_factor: float = 1.0  # how many times larger the gap may really be
    clock: float | None = None  # when it was reached, if not just now


class Evaluation(NamedTuple):
    """J and its derivatives at one point. `curvatures` is [n, k], as the kernels define it."""

    at: Iterate
    gradient: Floats
    curvatures: Floats


@dataclass(frozen=True)
class Criterion:
    problem: Problem
    loss: LossTerms
    l2: float
    tick: Tick

    @property
    def factors(self) -> Floats | None:
        """What each row's loss is multiplied by, unless that is 1 throughout."""
        return self.loss.factors if len(self.loss.factors) else None

    @property
    def vanishes(self) -> bool:
        """Whether J falls to zero along any separating vector."""
        return self.l2 == 0 and self.loss.kind != SQUARED_ERROR

    @cached_property
    def unit(self) -> float:
        """1, or the rows' total weight if that is less: a size against which J can be small."""
        return 1.0 if self.factors is None else min(1.0, float(self.factors.sum()))

    def zero(self) -> Floats:
        shape = self.problem.shape
        return np.zeros((shape.functions, shape.features + 1))

    def penalty(self, weights: Floats) -> float:
        return 0.5 * self.l2 * float(np.vdot(weights[:, 1:], weights[:, 1:])) if self.l2 else 0.0

    def evaluate(self, weights: Floats) -> Evaluation:
        """J, ∇J, the curvatures and the errors, in one reading of X."""
        gradient = self.l2 * weights
        gradient[:, 0] = 0.0
        curvatures = np.empty((self.problem.shape.rows, len(weights)))
        tally = kernels.EMPTY_TALLY.copy()
        normals, pulls = weights[:, 1:].T, gradient[:, 1:]
        moved = normals.any()
        for rows, block in self.problem.blocks(self.tick):
            slopes = np.empty((rows.stop - rows.start, len(weights)))
            products = block @ normals if moved else np.zeros_like(slopes)
            kernels.assess(
                self.loss, rows.start, products, weights, slopes, curvatures[rows], gradient, tally
            )
            pulls += slopes.T @ block
        value, errors, cost, least, _ = tally.tolist()
        at = Iterate(weights, value + self.penalty(weights), int(errors), cost, least)
        return Evaluation(at, gradient, curvatures)

    def curvature_along(self, direction: Floats, curvatures: Floats) -> float:
        """vᵀHv, without H."""
        change = self.problem.scores(direction, self.tick)
        if len(direction) > 1 and self.loss.kind == LOGISTIC:
            mass = np.maximum(curvatures.sum(axis=1), math.ulp(0))
            change -= ((curvatures * change).sum(axis=1) / mass)[:, None]
        elif len(direction) > 1 and self.loss.kind != SQUARED_ERROR:
            change = np.nan_to_num(margins(change, self.loss.y), posinf=0.0)
        return float(np.vdot(curvatures * change, change)) + 2 * self.penalty(direction)

    def on(self, problem: Problem) -> "Criterion":
        """The same criterion in other coordinates."""
        return self if problem is self.problem else replace(self, problem=problem)

    def subset(self, rows: Integers) -> "Criterion":
        """The criterion of some rows, with their share of the penalty."""
        whole = self.loss
        y, factors, costs, targets = (
            frozen(values[rows] if len(values) else values)
            for values in (whole.y, whole.factors, whole.costs, whole.targets)
        )
        loss = LossTerms(whole.kind, whole.margin, y, factors, costs, targets)
        problem = Problem(self.problem.take(rows), loss.y, self.problem.classes)
        return Criterion(problem, loss, self.l2 * len(rows) / self.problem.shape.rows, self.tick)


def criterion_for(spec: Spec, problem: Problem, tick: Tick) -> Criterion:
    """The criterion that a resolved spec names. Ho-Kashyap and max_margin count errors by J_p."""
    costs = factors = (
        _DEFAULT if problem.row_weights is None else frozen(problem.row_weights, np.float64)
    )
    if spec.name == "relaxation":
        # Kesler's y holds the row twice: once for its own class and once for the rival.
        lengths = problem.squared_lengths(tick) * (1 if problem.classes == 2 else 2)
        factors = frozen((costs if len(costs) else 1.0) / (2 * lengths))
    targets = _DEFAULT
    if spec.targets == "fisher":
        targets = frozen((len(problem.y) / np.bincount(problem.y))[problem.y])
    elif isinstance(spec.targets, tuple):
        targets = frozen(spec.targets, np.float64)
    margin = 1.0 if spec.margin is None else spec.margin
    y = frozen(problem.y, np.int64)
    loss = LossTerms(_KINDS.get(spec.name, HINGE), margin, y, factors, costs, targets)
    return Criterion(problem, loss, spec.l2 or 0.0, tick)


def frozen(values: Any, dtype: Any = None) -> NDArray[Any]:
    """A contiguous read-only view. numba compiles anew for each kind of array that it meets."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


_DEFAULT = frozen(np.empty(0))
