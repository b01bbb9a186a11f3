"""Confidence intervals for the weights of a linear logistic model of two classes.

They are Wald's, for the same columns fitted with no penalty. Unlike any that are drawn around a
shrunken weight, those hold whatever the penalty has done.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit, ndtri, stdtrit

from halfspace.arrays import Floats, Indices, Matrix, Sparse, some_rows
from halfspace.errors import quote
from halfspace.features.encoder import Encoder
from halfspace.model.report import Intervals
from halfspace.training.groups import error_clusters
from halfspace.training.task import Task
from solvers.errors import SolverError
from solvers.fit import fit
from solvers.linalg.conditioning import centred, translated
from solvers.linalg.gram import BLOCK_ROWS, gram
from solvers.problem import Problem, Tick, dense
from solvers.results import Fit
from solvers.spec import SolverSpec

_MOST_FEATURES, _MOST_WORK = 600, 3e10  # rows times the square of a row's features
_SINGULAR = 1e-10  # an eigenvalue of the Hessian, scaled to a unit diagonal
_UNBOUNDED = 4.0  # a standard error of log odds, for a level or for a standard deviation
_NEAR = 0.1  # standard errors from the minimum, within which one Newton step finds it
_MISS = 0.005  # standard errors, by which a longer step may miss it
_FEWEST_GROUPS, _FEWEST_EFFECTIVE = 5, 3


class _Wald(NamedTuple):
    step: Floats  # Newton's, to the minimum with no penalty
    inverse: Floats  # of the Hessian
    null: Floats  # [d + 1, directions that the rows say nothing of], for contrasts in `scale`
    scale: Floats


def find_intervals(
    task: Task, encoder: Encoder, problem: Problem, found: Fit, tick: Tick
) -> Intervals:
    """`problem` is what `found` was fitted to."""
    shape = problem.shape
    filled = shape.features if shape.nonzeros is None else 8 * shape.nonzeros / shape.rows
    if encoder.wide.blocks or not encoder.columns:
        return Intervals("There are no intervals beside text, or for a wide LIBSVM file.")
    most = _MOST_WORK * (10 if shape.streamed else 1)
    if shape.features > _MOST_FEATURES or shape.rows * filled**2 > most:
        rows = "" if shape.features > _MOST_FEATURES else " in so many rows"
        return Intervals(
            f"There are no intervals for as many as {shape.features:,} features{rows}."
        )
    groups, source = error_clusters(task)
    if groups is not None and (shape.streamed or groups.max() < _FEWEST_GROUPS - 1):
        why = "the rows were streamed" if shape.streamed else "those are too few"
        return Intervals(f"There are no intervals, since rows belong together in groups and {why}.")
    inner = centred(problem := replace(problem, signs=None)).problem
    contrasts, references = _contrasts(encoder, problem)
    weights = translated(found.augmented, inner.origin)[0]
    wald, spreads = _at(inner, weights, tick), _spreads(encoder, problem)
    if not _is_one_step_away(contrasts, wald, spreads):
        try:
            free = fit(SolverSpec("logistic", l2=0.0), problem, watch=lambda *_: tick())
        except SolverError as error:
            return Intervals(f"There are no intervals, since a fit with no penalty failed: {error}")
        weights = translated(free.augmented, inner.origin)[0]
        wald = _at(inner, weights, tick)
    errors, reach, method = _errors(contrasts, wald.inverse), np.array([ndtri(0.975)]), ""
    mean_weight = 1.0 if problem.row_weights is None else problem.row_weights.mean()
    is_bounded = _are_bounded(contrasts, wald, errors * spreads * np.sqrt(mean_weight))
    is_weighted = task.class_weights is not None or (shape.weighted and not task.frequency_weights)
    if groups is not None or is_weighted:
        sandwich = wald.inverse @ _meat(inner, weights, groups, tick) @ wald.inverse
        robust = _errors(contrasts, sandwich)
        errors = robust if is_weighted else np.maximum(errors, robust)
        method = " The standard errors are robust, and count a weighted row once."
    if groups is not None:
        count = groups.max() + 1
        informed = _effective_groups(inner, weights, groups, contrasts @ wald.inverse, tick)
        is_bounded &= informed >= _FEWEST_EFFECTIVE
        freedom = np.maximum(informed, _FEWEST_EFFECTIVE) - 1
        reach = stdtrit(freedom, 0.975) * np.sqrt(1 + 1 / freedom)
        which = f"values of {quote(source)}" if source else "sets of copied rows"
        method = f" The standard errors are clustered by the {count:,} {which}."
    ends = (contrasts @ (weights + wald.step))[:, None] + np.outer(reach * errors, [-1, 1])
    bounds = [own if known else None for own, known in zip(ends.tolist(), is_bounded, strict=True)]
    return Intervals(method, bounds, references)


def _contrasts(encoder: Encoder, problem: Problem) -> tuple[Sparse, dict[str, int]]:
    """[d, d + 1]: each weight, or a level's less that of the commonest. Also which those are."""
    plain, references = encoder.plain, {}
    weights = np.ones(len(problem.y)) if problem.row_weights is None else problem.row_weights
    counts = weights @ problem.X if plain.extent.levels else np.empty(0)
    matrix = np.eye(plain.width, plain.width + 1, 1)
    for owner, column in enumerate(encoder.columns):
        if column.kind == "category" and len(places := np.flatnonzero(plain.owners == owner)) > 1:
            references[column.name] = level = int(counts[places].argmax())
            matrix[places, 1 + places[level]] -= 1
    return csr_array(matrix), references


def _at(problem: Problem, weights: Floats, tick: Tick) -> _Wald:
    hessian, gradient = np.zeros((len(weights),) * 2), np.zeros(len(weights))
    for part in problem.parts():
        slopes, curvatures = _derivatives(part, weights, tick)
        gradient += part.combine(slopes[:, None], tick)[0]
        hessian += _gram(part, curvatures, tick)
    scale = np.where(hessian.diagonal() > 0, hessian.diagonal(), 1.0) ** -0.5
    values, vectors = np.linalg.eigh(hessian * scale * scale[:, None])
    root = scale[:, None] * vectors[:, values > _SINGULAR] / np.sqrt(values[values > _SINGULAR])
    inverse = root @ root.T
    return _Wald(-inverse @ gradient, inverse, vectors[:, values <= _SINGULAR], scale)


def _gram(part: Problem, amounts: Floats, tick: Tick) -> Floats:
    def of_run(blocks: Iterable[tuple[slice, Matrix]]) -> Floats:
        return gram(((block, amounts[rows]) for rows, block in blocks), part.shape.features + 1)

    return np.asarray(sum(part.in_runs(of_run, tick, BLOCK_ROWS)))


def _derivatives(part: Problem, weights: Floats, tick: Tick) -> tuple[Floats, Floats]:
    """The first and second derivatives of each row's loss by its score."""
    signs = 2.0 * part.y - 1
    misses = expit(-signs * part.scores(weights[None], tick)[:, 0])
    factors = misses if part.row_weights is None else misses * part.row_weights
    return -signs * factors, factors * (1 - misses)


def _meat(problem: Problem, weights: Floats, groups: Indices | None, tick: Tick) -> Floats:
    """The middle of Huber and White's sandwich: the sum of squares of each group's gradient."""
    if groups is None:
        grams = (_gram(p, _derivatives(p, weights, tick)[0] ** 2, tick) for p in problem.parts())
        return np.asarray(sum(grams))
    slopes, count = _derivatives(problem, weights, tick)[0], int(groups.max()) + 1
    members = csr_array((slopes, (groups, np.arange(len(groups)))), (count, len(groups)))
    sums, totals = members @ problem.take(slice(None)), members.sum(axis=1)
    meat = np.empty((len(weights),) * 2)
    meat[0, 0], meat[1:, 1:] = totals @ totals, dense(sums.T @ sums)
    meat[0, 1:] = meat[1:, 0] = totals @ sums
    return meat * count / (count - 1)


def _effective_groups(
    problem: Problem, weights: Floats, groups: Indices, directions: Floats, tick: Tick
) -> Floats:
    """For each contrast, the number of equal groups that would tell as much of it.

    A level that one group has is fitted to that group, whose residuals then hide their spread.
    """
    curvatures, order = _derivatives(problem, weights, tick)[1], np.argsort(groups, kind="stable")
    totals, squares = np.zeros((2, len(directions)))
    starts = np.append(np.flatnonzero(np.diff(groups[order], prepend=-1)), len(groups))
    cuts = np.unique(starts[starts.searchsorted([*range(0, len(groups), BLOCK_ROWS), len(groups)])])
    for rows in np.split(order, cuts[1:-1]):
        tick()
        changes = problem.take(rows) @ directions[:, 1:].T + directions[:, 0]
        firsts = np.flatnonzero(np.diff(groups[rows], prepend=-1))
        shares = np.add.reduceat(curvatures[rows, None] * changes**2, firsts)
        totals += shares.sum(axis=0)
        squares += (shares**2).sum(axis=0)
    return np.asarray(np.where(squares > 0, totals**2 / squares.clip(1e-300), 1e9))


def _errors(contrasts: Sparse, covariance: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(contrasts @ covariance, contrasts.toarray()).clip(0)))


def _spreads(encoder: Encoder, problem: Problem) -> Floats:
    """A typical change in each feature."""
    some = dense(problem.X[some_rows(len(problem.y), 2000)])
    kinds = np.array([each.is_numeric for each in encoder.columns])[encoder.plain.owners]
    return np.asarray(np.where(kinds, some.std(axis=0), 1.0))


def _is_one_step_away(contrasts: Sparse, wald: _Wald, spreads: Floats) -> bool:
    """Whether Newton's step finds the minimum with no penalty, so that no second fit is needed.

    It misses by about its length times the change that it makes in the log odds. Among millions
    of rows, a step of a whole standard error changes them by next to nothing.
    """
    steps, errors = np.abs(contrasts @ wald.step), _errors(contrasts, wald.inverse)
    change = np.linalg.norm(steps * spreads)
    return bool(((steps <= _NEAR * errors) | (steps * change <= _MISS * errors)).all())


def _are_bounded(contrasts: Sparse, wald: _Wald, errors: Floats) -> NDArray[np.bool_]:
    """Which contrasts have an interval. Collinear columns or separated classes prevent one."""
    scaled = contrasts.toarray() * wald.scale
    stray = np.linalg.norm(scaled @ wald.null, axis=1) > 1e-4 * np.linalg.norm(scaled, axis=1)
    return np.asarray(~stray & (errors < _UNBOUNDED))
