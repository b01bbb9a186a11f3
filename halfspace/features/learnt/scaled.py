"""The first block of every learnt basis: which plain features it uses, and those on one scale.

A number becomes z/√(1 + z²/9), which is nearly z and never passes ±3, so that an outlier or a code
such as -999 does no harm. z is measured from the median, in a spread that such values do not move.
A flag stays 0 or 1.
"""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from scipy.sparse import eye_array

from halfspace.arrays import Floats, Indices, Matrix, Sparse, some_rows
from halfspace.features.block import Graph
from halfspace.features.learnt.block import LearntBlock, Place, Signals, Value
from halfspace.features.learnt.wording import Wording
from halfspace.features.plain import PlainFeatures
from halfspace.tables.values.cells import LARGEST
from solvers.problem import dense

MOST_NUMBERS, MOST_LEVELS = 500, 1000
_ROWS_JUDGED = 5000
_REACH = 3


@dataclass
class Scaled(LearntBlock):
    places: Annotated[list[Place], Meta(min_length=1)]  # of the signals, among the plain features
    centres: list[Value]
    scales: list[Annotated[float, Meta(ge=0, le=2 * LARGEST)]]  # 0 for a flag

    additive = True

    @classmethod
    def choose(
        cls, plain: PlainFeatures, X: Matrix, numbers: Container[str], weights: Floats | None
    ) -> Self:
        """Every number, and the commonest levels that occur more than once.

        `numbers` names the columns, which are no flags even where they have held only 0 and 1.
        """
        counts = np.asarray((X != 0).sum(axis=0)) * (plain.group_ends > 0)
        levels = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, max(1, (counts > 1).sum()))]
        places = np.union1d(np.flatnonzero(plain.group_ends == 0), levels)
        ordered = np.sort(dense(X[some_rows(X.shape[0], _ROWS_JUDGED, weights)][:, places]), axis=0)
        ranks = np.array([0.03, 0.1, 0.5, 0.9, 0.97]) * len(ordered)
        low, lower, centres, upper, high = ordered[ranks.astype(int)]
        # A code for "missing" may fill well over 3% of the rows, but on one side only.
        reach = _REACH * _REACH * np.minimum(upper - centres, centres - lower)
        reach[reach == 0] = np.inf
        low, high = np.maximum(low, centres - reach), np.minimum(high, centres + reach)
        scales = np.where(high > low, ordered.clip(low, high).std(axis=0), ordered.std(axis=0))
        varied = ((ordered != 0) & (ordered != 1)).any(axis=0)
        is_number = varied | np.array([plain.names[at] in numbers for at in places.tolist()], bool)
        scales = np.where(varied & (scales > 1 / LARGEST), scales, 1.0) * is_number
        return cls(places.tolist(), (centres * varied).tolist(), scales.tolist())

    @classmethod
    def size(cls, rows: int, signals: int, classes: int) -> int:
        return signals

    def is_valid(self, signals: int) -> bool:
        is_usable = all(scale == 0 or scale >= 1 / LARGEST for scale in self.scales)
        return is_usable and len(self.centres) == len(self.scales) == signals

    @property
    def width(self) -> int:
        return len(self.places)

    def names(self, wording: Wording) -> list[str]:
        pairs = zip(wording.names, self.scales, strict=True)
        return [f"{name}, scaled" if scale else name for name, scale in pairs]

    def reads(self, signals: int) -> Sparse:
        return eye_array(signals, format="csr")

    def read(self, plain: Matrix) -> Signals:
        return self.of(self.gather(plain))

    def gather(self, plain: Matrix) -> Floats:
        is_all = len(self.places) == plain.shape[1]
        return dense(plain if is_all else plain[:, self.arrays[0]])

    def of(self, raw: Floats) -> Signals:
        centres, scales, softness = self.arrays[1]
        moved = raw - centres
        lengths = moved * moved
        lengths *= softness
        lengths += scales
        moved /= np.sqrt(lengths, out=lengths)
        return Signals(raw, moved)

    def transform(self, signals: Signals) -> NDArray[Any]:
        return np.asarray(signals.scaled)

    def contributions(self, signals: Signals, weights: Floats) -> Floats:
        return np.asarray(signals.scaled[:, None] * weights)

    def read_onnx(self, graph: Graph, plain: str) -> Signals:
        places, (centres, scales, softness) = self.arrays
        raw = graph("Gather", plain, places, axis=1)
        moved = graph("Sub", raw, centres)
        squares = graph("Add", graph("Mul", graph("Mul", moved, moved), softness), scales)
        return Signals(raw, graph("Div", moved, graph("Sqrt", squares)))

    def onnx(self, graph: Graph, signals: Signals) -> str:
        return str(signals.scaled)

    @cached_property
    def arrays(self) -> tuple[Indices, Floats]:
        """The places; then the centres, the squared scales, and what a square is multiplied by."""
        scales = np.array(self.scales)
        squares = np.where(scales > 0, scales**2, 1.0)
        return np.array(self.places), np.array([self.centres, squares, (scales > 0) / _REACH**2])


BLOCK = Scaled
