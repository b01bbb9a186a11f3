"""Curves: for each number, a ramp between each pair of neighbouring quantiles.

A ramp rises by 1, so its weight is how far the score moves over that interval, and a ridge penalty
is a penalty on roughness. The curve is 0 at the median, and flat beyond the training range.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices, Sparse, shared_out, some_rows
from halfspace.features.block import Graph
from halfspace.features.learnt.block import (
    Learnt,
    LearntBlock,
    Lesson,
    Place,
    Signals,
    Value,
    equal_shares,
)
from halfspace.features.learnt.wording import Wording

_MOST_RAMPS, _MOST_FOR_ONE, _FEWEST_FOR_ONE = 480, 16, 2
_ROWS_JUDGED = 10_000


@dataclass
class Curve:
    signal: Place
    knots: Annotated[list[Value], Meta(min_length=2)]
    zero: Value  # where the curve is 0


@dataclass
class Curves(LearntBlock):
    curves: Annotated[list[Curve], Meta(min_length=1)]

    additive = True

    @classmethod
    def learn(cls, lesson: Lesson) -> Learnt | None:
        raw, numbers = lesson.signals.raw, np.flatnonzero(lesson.groups < 0)
        ramps = int(np.clip(_MOST_RAMPS // max(1, len(numbers)), _FEWEST_FOR_ONE, _MOST_FOR_ONE))
        ordered = np.sort(raw[some_rows(len(raw), _ROWS_JUDGED, lesson.counts)][:, numbers].T)
        curves = [
            Curve(signal, knots.tolist(), float(values[len(values) // 2]))
            for signal, values in zip(numbers.tolist(), ordered, strict=True)
            if len(knots := quantiles(values, ramps)) > 2
        ]
        if not curves:
            return None
        counts = [len(curve.knots) - 1 for curve in curves]
        return Learnt(cls(curves), np.repeat(counts, counts) ** -0.5)

    @classmethod
    def size(cls, rows: int, signals: int, classes: int) -> int:
        return min(_MOST_FOR_ONE * signals, max(_MOST_RAMPS, _FEWEST_FOR_ONE * signals))

    def is_valid(self, signals: int) -> bool:
        return all(c.signal < signals and (np.diff(c.knots) > 0).all() for c in self.curves)

    @property
    def width(self) -> int:
        return len(self.arrays[0])

    def names(self, wording: Wording) -> list[str]:
        return [
            f"{wording.names[curve.signal]} from {low} to {high}"
            for curve in self.curves
            for low, high in pairwise(wording.value(curve.signal, knot) for knot in curve.knots)
        ]

    def transform(self, signals: Signals) -> NDArray[Any]:
        owners, (lows, highs, zeros, lengths) = self.arrays
        ramps: Floats = signals.raw.take(owners, axis=1)
        np.minimum(np.maximum(ramps, lows, out=ramps), highs, out=ramps)
        ramps -= zeros
        ramps /= lengths
        return ramps

    def contributions(self, signals: Signals, weights: Floats) -> Floats:
        return shared_out(self.transform(signals), weights, self.reads(signals.raw.shape[1]))

    def reads(self, signals: int) -> Sparse:
        return equal_shares(self.arrays[0][:, None].tolist(), signals)

    def onnx(self, graph: Graph, signals: Signals) -> str:
        owners, (lows, highs, zeros, lengths) = self.arrays
        values = graph("Gather", signals.raw, owners, axis=1)
        clipped = graph("Min", graph("Max", values, lows), highs)
        return graph("Div", graph("Sub", clipped, zeros), lengths)

    @cached_property
    def arrays(self) -> tuple[Indices, Floats]:
        """For each ramp its signal; then its two ends, where it is 0, and its length."""
        ramps = [(c.signal, *ends, c.zero) for c in self.curves for ends in pairwise(c.knots)]
        owners, lows, highs, zeros = np.array(ramps).T.copy()
        return owners.astype(np.int64), np.array(
            [lows, highs, zeros.clip(lows, highs), highs - lows]
        )


def quantiles(ordered: Floats, intervals: int) -> Floats:
    """Distinct values that cut sorted ones into about so many intervals, the extremes included.

    A value that fills many rows takes only one interval's share, which leaves more for the rest.
    """
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    if len(starts) <= intervals + 1:
        return ordered[starts]
    sizes = np.diff(starts, append=len(ordered)).astype(np.float64)
    for _ in range(3):
        np.minimum(sizes, sizes.sum() / intervals, out=sizes)
    ends = sizes.cumsum()
    places = np.searchsorted(ends, np.arange(intervals + 1) / intervals * ends[-1])
    return np.unique(ordered[starts.take(places, mode="clip")])


BLOCK = Curves
