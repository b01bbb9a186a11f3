"""A task's encoded rows as the solvers take them: whole, or a part at a time."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from halfspace.arrays import Floats, Matrix, Sparse
from halfspace.features.encoder import Encoder
from halfspace.overlap import read_ahead
from halfspace.training.examples import Examples, Stream
from halfspace.training.task import Task
from halfspace.training.weights import loss_weights
from solvers.problem import Problem
from solvers.streaming import StreamedProblem

_PART_VALUES = 2 << 20


def as_problem(task: Task, X: Matrix, examples: Examples) -> Problem:
    y, weights = examples.y, examples.weights
    if task.class_weights is not None:
        weights = loss_weights(y, task.class_weights, weights)
    counts = _class_counts(task, len(y)) if examples.weights is not None else None
    # Solvers take class 1 as the positive one.
    return Problem(
        X, 1 - y if task.plan.positive == 0 else y, len(task.plan.classes), weights, counts
    )


def _class_counts(task: Task, rows: int) -> Floats:
    """Each class's share of the total weight, times `rows`, in the solver's order of classes."""
    totals = task.class_totals[:: -1 if task.plan.positive == 0 else 1]
    return np.asarray(totals * (rows / totals.sum()))


def plain_signs(task: Task, encoder: Encoder) -> Floats | None:
    """The sign that the weight of each encoded feature must keep. A column's first is its value."""
    if not task.plan.monotone:
        return None
    signs, places = np.zeros(encoder.width), map(encoder.used.index, task.plan.monotone)
    signs[np.searchsorted(encoder.plain.owners, [*places])] = [*task.plan.monotone.values()]
    return signs


def in_single_precision(X: Sparse) -> Sparse:
    """X as float32. scipy's `astype` would first sort each row."""
    return csr_array((X.data.astype(np.float32), X.indices.copy(), X.indptr), X.shape)


def streamed(
    task: Task,
    stream: Stream,
    encoder: Encoder,
    sample: Problem,
    expand: Callable[[Matrix], Matrix] | None,
) -> StreamedProblem:
    """`expand` makes the features of a learnt basis from encoded rows."""
    shape = sample.shape
    size = 1 + _PART_VALUES // (shape.functions + (sample.X.size // shape.rows))

    def encoded(shuffle: np.random.Generator | None) -> Iterator[Problem]:
        for examples in stream.parts(size, shuffle):
            X = examples.encode(encoder).X
            yield as_problem(task, expand(X) if expand else X, examples)

    def read(shuffle: np.random.Generator | None) -> Iterator[Problem]:
        # The parts' generator runs on another thread, so it gets its own.
        parts = read_ahead(encoded(shuffle and shuffle.spawn(1)[0]))
        return _pooled(parts, shape.rows // 2) if shuffle else parts

    counts = _class_counts(task, stream.plan.rows)
    return StreamedProblem(
        sample.X, sample.y, shape.classes, sample.row_weights, counts, sample.signs, read=read
    )


def _pooled(parts: Iterator[Problem], rows: int) -> Iterator[Problem]:
    """Several parts as one. In a file that is sorted by class, each alone has a single class."""
    for first in parts:
        pool, classes = [first], first.classes
        while sum(len(each.y) for each in pool) < rows and (part := next(parts, None)):
            pool.append(part)
        matrices, ys, weights = zip(
            *((each.X, each.y, each.row_weights) for each in pool), strict=True
        )
        X = vstack(matrices, "csr") if issparse(matrices[0]) else np.concatenate(matrices)
        del first, pool, matrices
        joined = None if weights[0] is None else np.concatenate(weights)
        yield Problem(X, np.concatenate(ys), classes, joined)
