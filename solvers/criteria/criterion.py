"""The criterion functions J(a): a loss summed over the rows, plus the penalty."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from solvers.criteria.arguments import EMPTY_TALLY, LossTerms, frozen
from solvers.criteria.kesler import margins
from solvers.criteria.losses import Loss, Penalty
from solvers.problem import Matrix, Problem, Tick, product
from solvers.results import Floats, Integers


class Iterate(NamedTuple):
    """Where an optimiser stands after a pass over the data."""

    weights: Floats  # [k, d + 1], bias first
    criterion: float
    errors: int
    cost: float  # the errors, each weighted by its class
    least: float  # the smallest margin a·y
    step: float = 0.0
    updates: int = 0
    gap: float | None = None  # the optimiser's estimate of J − min J
    safety_factor: float = 1.0  # how many times larger the gap may really be
    clock: float | None = None  # when it was reached, if not just now
    passes: int = 1  # since the point before it, where those between were of no interest


class Evaluation(NamedTuple):
    """J and its derivatives at one point. `curvatures` is [n, k], as the kernels define it."""

    at: Iterate
    gradient: Floats
    curvatures: Floats


@dataclass(frozen=True)
class Criterion:
    problem: Problem
    loss: Loss
    terms: LossTerms
    penalty: Penalty
    tick: Tick

    @property
    def factors(self) -> Floats | None:
        """What each row's loss is multiplied by, unless that is 1 throughout."""
        return self.terms.factors if len(self.terms.factors) else None

    @property
    def vanishes(self) -> bool:
        """Whether J falls to zero along any separating vector."""
        return not (self.penalty.l2 or self.penalty.l1 or self.loss.quadratic)

    @cached_property
    def unit(self) -> float:
        """The scale of J for tolerances: 1, or the rows' total weight if that is less."""
        return 1.0 if self.factors is None else min(1.0, float(self.factors.sum()))

    def zero(self) -> Floats:
        shape = self.problem.shape
        return np.zeros((shape.functions, shape.features + 1))

    def evaluate(self, weights: Floats) -> Evaluation:
        """J, ∇J, the curvatures and the errors, in one reading of X."""
        from solvers.criteria.kernels import assess

        problem = self.problem
        curvatures = np.empty((problem.shape.rows, len(weights)))
        normals = problem.alike(weights[:, 1:].T)
        moved = normals.any()

        def add_up(blocks: Iterator[tuple[slice, Matrix]]) -> tuple[Floats, list[float]]:
            gradient, tally = np.zeros(weights.shape), EMPTY_TALLY.copy()
            for rows, block in blocks:
                slopes, own = np.empty((rows.stop - rows.start, len(weights))), curvatures[rows]
                products = (
                    np.asarray(product(block, normals), float) if moved else np.zeros_like(slopes)
                )
                assess(self.terms, rows.start, products, weights, slopes, own, gradient, tally)
                gradient[:, 1:] += product(problem.alike(slopes.T), block)
            return gradient, tally.tolist()

        gradient, value = self.penalty.gradient(weights), self.penalty.value(weights)
        errors, cost, least = 0, 0.0, math.inf
        for part, tally in problem.in_runs(add_up, self.tick):
            gradient += part
            value, errors, cost = value + tally[0], errors + int(tally[1]), cost + tally[2]
            least = min(least, tally[3])
        return Evaluation(Iterate(weights, value, errors, cost, least), gradient, curvatures)

    def parts(self, shuffle: np.random.Generator | None = None) -> Iterator[Criterion]:
        """Criteria in memory whose losses sum to this one's. Their penalties do not count."""
        yield self

    def curved(self, here: Evaluation) -> Iterator[tuple[Criterion, Floats]]:
        """Each part, with its rows' curvatures at a point."""
        yield self, here.curvatures

    def curvature_along(self, direction: Floats, here: Evaluation) -> float:
        """vᵀHv, without H."""
        total = 2 * self.penalty.value(direction)
        for part, curvatures in self.curved(here):
            change = part.problem.scores(direction, self.tick)
            if len(direction) > 1 and self.loss.multiclass == "softmax":
                mass = np.maximum(curvatures.sum(axis=1), math.ulp(0))
                change -= ((curvatures * change).sum(axis=1) / mass)[:, None]
            elif len(direction) > 1 and self.loss.multiclass == "kesler":
                change = np.nan_to_num(margins(change, part.terms.y), posinf=0.0)
            total += float(np.vdot(curvatures * change, change))
        return total

    def on(self, problem: Problem) -> Criterion:
        """The same criterion in other coordinates."""
        return self if problem is self.problem else replace(self, problem=problem)

    def subset(self, rows: Integers) -> Criterion:
        """The criterion of some rows, with their share of the penalty."""
        whole = self.terms
        y, factors, costs, targets = (
            frozen(values[rows] if len(values) else values)
            for values in (whole.y, whole.factors, whole.costs, whole.targets)
        )
        terms = LossTerms(whole.kind, whole.margin, y, factors, costs, targets)
        problem = Problem(self.problem.take(rows), y, self.problem.classes)
        penalty = Penalty(self.penalty.l2 * len(rows) / self.problem.shape.rows)
        return Criterion(problem, self.loss, terms, penalty, self.tick)
