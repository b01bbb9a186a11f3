"""The training rows that a model keeps to be drawn with. A store erases them with the dataset."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from halfspace.arrays import Indices, Matrix, Sparse
from halfspace.features.encoder import Encoder
from halfspace.training import splits

_FEWEST_ROWS, _MOST_ROWS = 40, 1000
_CELLS, _TERMS_IN_A_CELL = 20_000, 5


class Sample(NamedTuple):
    plain: Sparse  # their plain and wide features
    y: Indices
    origins: Indices | None = None  # their places in the dataset, from 0. Format 1 has none.

    @classmethod
    def of(cls, encoder: Encoder, X: Matrix, y: Indices, origins: Indices) -> Sample:
        return cls(csr_array(X[:, : encoder.base_width]), y, origins)


def rows_to_draw(encoder: Encoder, X: Matrix, y: Indices, support: Indices | None) -> Indices:
    per_row = len(encoder.columns) or max(1, X.size // len(y))
    if encoder.wide.width:
        per_row += X.size // len(y) // _TERMS_IN_A_CELL
    rows = splits.sample(y, int(np.clip(_CELLS // per_row, _FEWEST_ROWS, _MOST_ROWS)), 0)
    return rows if support is None else np.union1d(rows, support[: len(rows)])
