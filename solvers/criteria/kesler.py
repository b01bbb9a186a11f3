"""Kesler's construction: a row of class i has c − 1 margins g_i − g_j, all to be made positive.

Every two-class criterion then trains a linear machine. The enlarged rows are never formed.
"""

import numpy as np

from solvers.results import Floats, Integers


def margins(scores: Floats, y: Integers) -> Floats:
    """a·y as [n, 1] for two classes; else g_own − g_other as [n, c], infinite at the own class."""
    if scores.shape[1] == 1:
        return scores * (2.0 * y - 1.0)[:, None]
    own = np.arange(len(y)), y
    differences: Floats = scores[own][:, None] - scores
    differences[own] = np.inf
    return differences
