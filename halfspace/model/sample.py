"""The training rows that a model keeps, so that it can be drawn after its dataset is gone."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from halfspace.training import splits
from halfspace.training.fitting import Trainer
from solvers.results import Fit

_FEWEST_ROWS, _MOST_ROWS = 40, 1000
_CELLS = 20_000


def plot_sample(trainer: Trainer, fit: Fit) -> dict[str, Any]:
    """Their first-degree features as a sparse matrix's arrays, and their classes."""
    X, y, width = trainer.X, trainer.examples.y, trainer.encoder.base_width
    per_row = len(trainer.encoder.columns) or max(1, X.size // len(y))
    rows = splits.sample(y, int(np.clip(_CELLS // per_row, _FEWEST_ROWS, _MOST_ROWS)), 0)
    if fit.support is not None:
        rows = np.union1d(rows, fit.support[: len(rows)])
    base = X[rows][:, :width] if issparse(X) else csr_array(X[rows, :width])
    return {"data": base.data, "indices": base.indices, "indptr": base.indptr, "y": y[rows]}
