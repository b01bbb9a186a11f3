"""The training rows that a model keeps to be drawn with. A store erases them with the dataset."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from halfspace.arrays import Indices, Matrix, Sparse
from halfspace.features.encoder import Encoder
from halfspace.training import splits

_FEWEST_ROWS, _MOST_ROWS = 40, 1000
_CELLS, _TERMS_IN_A_CELL = 20_000, 5


class Sample(NamedTuple):
    plain: Sparse  # their plain and wide features
    y: Indices


def draw_sample(encoder: Encoder, X: Matrix, y: Indices, support: Indices | None) -> Sample:
    per_row, width = len(encoder.columns) or max(1, X.size // len(y)), encoder.base_width
    if encoder.wide.width:
        per_row += X.size // len(y) // _TERMS_IN_A_CELL
    rows = splits.sample(y, int(np.clip(_CELLS // per_row, _FEWEST_ROWS, _MOST_ROWS)), 0)
    if support is not None:
        rows = np.union1d(rows, support[: len(rows)])
    return Sample(X[rows][:, :width] if issparse(X) else csr_array(X[rows, :width]), y[rows])
