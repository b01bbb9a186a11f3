"""Rows that are too many to hold. The criterion and its derivatives are sums over their parts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from solvers.criteria.criterion import Criterion, Evaluation, Iterate
from solvers.criteria.losses import Penalty
from solvers.problem import Matrix, Problem, Tick, shifted
from solvers.results import Floats, Integers
from solvers.shape import Shape

# Goes through all the rows, afresh on each call. Given a generator, it mixes their order.
Read = Callable[[np.random.Generator | None], Iterable[Problem]]


@dataclass(frozen=True, eq=False)
class StreamedProblem(Problem):
    """X and y are a random sample, which is used only to choose coordinates and a start."""

    read: Read = field(kw_only=True)
    offset: Floats | None = field(default=None, kw_only=True)

    @cached_property
    def sample(self) -> Problem:
        return Problem(
            self.X, self.y, self.classes, self.row_weights, self.class_counts, self.signs
        )

    @cached_property
    def shape(self) -> Shape:
        assert self.class_counts is not None
        shape, rows = self.sample.shape, round(self.class_counts.sum())
        nonzeros = shape.nonzeros and shape.nonzeros * rows // shape.rows
        return replace(shape, rows=rows, nonzeros=nonzeros, streamed=True)

    @property
    def origin(self) -> Floats:
        return super().origin if self.offset is None else self.offset

    def take(self, rows: slice | Integers) -> Matrix:
        return self.X[rows] if self.offset is None else shifted(self.X[rows], self.offset)

    def blocks(
        self, tick: Tick, at_least: int = 16, within: slice | None = None
    ) -> Iterator[tuple[slice, Matrix]]:
        raise TypeError("a streamed problem is read through its parts")

    def parts(self) -> Iterator[Problem]:
        return map(self.moved, self.read(None))

    def moved(self, part: Problem) -> Problem:
        return part if self.offset is None else replace(part, X=shifted(part.X, self.offset))


@dataclass(frozen=True)
class StreamedCriterion(Criterion):
    """Its `terms` are the sample's, and an evaluation keeps only the last part's curvatures."""

    problem: StreamedProblem
    of_part: Callable[[Problem], Criterion]

    def parts(self, shuffle: np.random.Generator | None = None) -> Iterator[Criterion]:
        for part in self.problem.read(shuffle):
            whole = self.of_part(replace(part, class_counts=self.problem.class_counts))
            yield replace(whole.on(self.problem.moved(whole.problem)), penalty=Penalty(0.0))

    def curved(self, here: Evaluation) -> Iterator[tuple[Criterion, Floats]]:
        for part in self.parts():
            yield part, part.evaluate(here.at.weights).curvatures

    def evaluate(self, weights: Floats) -> Evaluation:
        at = Iterate(weights, self.penalty.value(weights), 0, 0.0, np.inf)
        gradient = self.penalty.gradient(weights)
        for part in self.parts():
            own = part.evaluate(weights)
            gradient += own.gradient
            at = at._replace(
                criterion=at.criterion + own.at.criterion,
                errors=at.errors + own.at.errors,
                cost=at.cost + own.at.cost,
                least=min(at.least, own.at.least),
            )
        return Evaluation(at, gradient, own.curvatures)
