"""A task's encoded rows as the solvers take them: whole, or a part at a time."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from halfspace.arrays import Indices, Matrix, Sparse
from halfspace.features.encoder import Encoder
from halfspace.overlap import read_ahead
from halfspace.training.examples import Stream
from halfspace.training.task import Task
from solvers.problem import Problem
from solvers.streaming import StreamedProblem

_PART_VALUES = 2 << 20


def as_problem(task: Task, X: Matrix, y: Indices) -> Problem:
    weights = None if task.class_weights is None else task.class_weights[y]
    # Solvers take class 1 as the positive one.
    return Problem(X, 1 - y if task.plan.positive == 0 else y, len(task.plan.classes), weights)


def in_single_precision(X: Sparse) -> Sparse:
    """scipy's `astype` would first sort each row."""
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

    def encoded(shuffle: np.random.Generator | None) -> Iterator[tuple[Matrix, Indices]]:
        for examples in stream.parts(size, shuffle):
            X = examples.encode(encoder).X
            yield expand(X) if expand else X, examples.y

    def read(shuffle: np.random.Generator | None) -> Iterator[Problem]:
        # The parts' generator runs on another thread, so it gets its own.
        parts = read_ahead(encoded(shuffle and shuffle.spawn(1)[0]))
        for X, y in _pooled(parts, shape.rows // 2) if shuffle else parts:
            yield as_problem(task, X, y)

    counts = np.array(stream.plan.class_counts[:: -1 if task.plan.positive == 0 else 1])
    return StreamedProblem(sample.X, sample.y, shape.classes, sample.row_weights, counts, read=read)


def _pooled(parts: Iterator[tuple[Matrix, Indices]], rows: int) -> Iterator[tuple[Matrix, Indices]]:
    """Several parts as one. In a file that is sorted by class, each alone has a single class."""
    for first in parts:
        pool = [first]
        while sum(len(y) for _, y in pool) < rows and (part := next(parts, None)):
            pool.append(part)
        matrices, classes = zip(*pool, strict=True)
        X = vstack(matrices, "csr") if issparse(matrices[0]) else np.concatenate(matrices)
        del first, pool, matrices
        yield X, np.concatenate(classes)
