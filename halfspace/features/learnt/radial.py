"""Radial features: exp(−√(‖Tx − c‖² + ε²)) for centres c, less its value at the typical row, x = 0.

x is the scaled signals. Each centre is the mean of five different rows, so no model holds a row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from scipy.linalg import get_lapack_funcs
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from halfspace.arrays import Floats, Sparse
from halfspace.features.block import Graph
from halfspace.features.learnt.block import Learnt, LearntBlock, Lesson, Signals
from halfspace.features.learnt.metric import distances, learn_metric
from halfspace.features.learnt.wording import Wording

_NEIGHBOURS = 5
_POOLED_FOR_EACH = 8  # centre: the rows among which neighbours are found
_CENTRES = 800  # for two classes; more get more
_METRIC_ROWS = 1500
_ROUNDING = 0.35  # ε, which rounds off the peak, since no row lies at a centre
_SCALE = 10.0  # so that the usual penalties are near 1

_Vectors = Annotated[list[list[Annotated[float, Meta(ge=-1e9, le=1e9)]]], Meta(min_length=1)]


@dataclass
class Radial(LearntBlock):
    metric: _Vectors  # [signals, directions]
    centres: _Vectors  # [centres, directions]

    @classmethod
    def learn(cls, lesson: Lesson) -> Learnt | None:
        rows, y = lesson.signals.scaled, lesson.y
        some = _by_chance(np.bincount(y)[y] ** -0.5, _METRIC_ROWS, lesson)
        metric = learn_metric(rows[some].astype(np.float32), y[some], lesson.classes)
        metric[~rows.any(axis=0)] = 0
        lesson.tick()
        centres = _centres(lesson, metric, cls.size(len(y), rows.shape[1], lesson.classes))
        if not len(centres):
            return None
        block = cls(*(each.astype(np.float64).round(5).tolist() for each in (metric, centres)))
        # Whitening makes the penalty the kernel's own norm, which favours smooth functions.
        kernel = np.exp(-distances(centres, centres, _ROUNDING))
        np.fill_diagonal(kernel, np.exp(-_ROUNDING) + 1e-3)
        factor, invert = get_lapack_funcs(("potrf", "trtri"), (kernel,))
        upper, failed = factor(kernel.T, overwrite_a=True)
        return Learnt(block, _SCALE * (1.0 if failed else invert(upper, overwrite_c=True)[0]))

    @classmethod
    def size(cls, rows: int, signals: int, classes: int) -> int:
        return min(rows // 2, int(_CENTRES * min(classes / 2, 16) ** 0.35))

    def is_valid(self, signals: int) -> bool:
        lengths = {*map(len, self.metric), *map(len, self.centres)}
        return len(self.metric) == signals and len(lengths) == 1 and lengths != {0}

    @property
    def width(self) -> int:
        return len(self.centres)

    def names(self, wording: Wording) -> list[str]:
        return [f"near centre {number}" for number in range(1, self.width + 1)]

    def reads(self, signals: int) -> Sparse:
        is_read = self._fields[0].any(axis=1)
        return csr_array(np.tile(is_read / max(1, int(is_read.sum())), (self.width, 1)))

    def transform(self, signals: Signals) -> NDArray[Any]:
        metric, products, at_zero = (np.asarray(a, signals.scaled.dtype) for a in self.arrays)
        points = np.empty((len(signals.scaled), len(products)), metric.dtype)
        inner = np.matmul(signals.scaled, metric, out=points[:, :-2])
        points[:, -2], points[:, -1] = 1.0, np.vecdot(inner, inner)
        features: NDArray[Any] = points @ products
        np.sqrt(np.abs(features, out=features), out=features)
        np.exp(np.negative(features, out=features), out=features)
        features -= at_zero
        return features

    def contributions(self, signals: Signals, weights: Floats) -> Floats:
        """A feature's change is shared as the change in the squared distance is.

        That change is x·Tᵀ(Tx − 2c), which is a sum over the signals.
        """
        metric, centres = self._fields
        points = signals.scaled @ metric
        changes = np.vecdot(points, points)[:, None] - 2 * points @ centres.T
        slopes = self.transform(signals) / np.where(np.abs(changes) > 1e-12, changes, np.inf)
        pulls = [(slopes @ own)[:, None] * points - 2 * (slopes * own) @ centres for own in weights]
        return np.asarray(signals.scaled[:, None] * (np.stack(pulls, axis=1) @ metric.T))

    def onnx(self, graph: Graph, signals: Signals) -> str:
        metric, products, at_zero = self.arrays
        points = graph("MatMul", signals.scaled, metric)
        lengths = graph("ReduceSum", graph("Mul", points, points), [1])
        padded = graph("Concat", graph("Pad", points, [0, 0, 0, 1], 1.0), lengths, axis=1)
        apart = graph("Sqrt", graph("Abs", graph("MatMul", padded, products)))
        return graph("Sub", graph("Exp", graph("Neg", apart)), at_zero)

    @cached_property
    def _fields(self) -> tuple[Floats, Floats]:
        return np.array(self.metric), np.array(self.centres)

    @cached_property
    def arrays(self) -> list[NDArray[Any]]:
        """T; the matrix that takes (Tx, 1, ‖Tx‖²) to squared distances; the features' offsets."""
        metric, centres = self._fields
        lengths = np.vecdot(centres, centres) + _ROUNDING**2
        products = np.vstack([-2 * centres.T, lengths, np.ones(len(centres))])
        return [metric, products, np.exp(-np.sqrt(lengths))]


def _centres(lesson: Lesson, metric: NDArray[Any], count: int) -> NDArray[Any]:
    """More of them lie where the pilot is wrong, and each is among rows of one class."""
    scores, y = lesson.pilot(), lesson.y
    if scores.shape[1] == 1:
        wrong = expit(scores[:, 0] * (1 - 2 * y))
    else:
        wrong = 1 - softmax(scores, axis=1)[np.arange(len(y)), y]
    pool = _by_chance(wrong + wrong.mean() / 4 + 1e-9, _POOLED_FOR_EACH * count, lesson)
    points = (lesson.signals.scaled[pool] @ metric).astype(np.float32)
    distinct = np.sort(np.unique(points @ lesson.rng.random(points.shape[1]), True)[1])
    points, y, centres = points[distinct], y[pool[distinct]], []
    for own in np.unique(y[:count]):
        members = points[y == own]
        if len(members) >= _NEIGHBOURS:
            apart = distances(members[: np.count_nonzero(y[:count] == own)], members)
            nearest = np.sort(np.argpartition(apart, _NEIGHBOURS - 1)[:, :_NEIGHBOURS])
            centres.append(members[np.unique(nearest, axis=0)].mean(axis=1))
    return np.vstack(centres) if centres else points[:0]


def _by_chance(chances: NDArray[Any], count: int, lesson: Lesson) -> NDArray[np.intp]:
    """Rows drawn without replacement, in the order of the draw."""
    chances = chances if lesson.counts is None else chances * lesson.counts
    return np.argsort(lesson.rng.exponential(size=len(chances)) / chances)[:count]


BLOCK = Radial
