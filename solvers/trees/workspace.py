"""The arrays in which a tree is grown, since compiled loops here allocate nothing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvers.results import Floats, Integers

RIDGE = 5.0  # on a leaf's value


class Binned(NamedTuple):
    """Rows as bins, which are numbered through all the columns."""

    bins: NDArray[np.uint16]  # [rows, columns]
    starts: Integers  # each column's first bin, and then the number of bins
    ordered: NDArray[np.bool_]  # whether each column is a number, not a category


class Workspace(NamedTuple):
    bins: NDArray[np.uint16]
    starts: Integers
    ordered: NDArray[np.bool_]
    order: Integers  # the rows, with each node's together
    spare: Integers
    leaves: Integers  # each row's node
    parents: Integers
    # By node:
    spans: Integers  # where its rows start and stop in `order`
    cuts: Integers  # the column and bin of its best split
    gains: Floats  # of that split, negated once it is made
    histograms: Floats


def workspace(data: Binned, leaves: int) -> Workspace:
    nodes = 2 * leaves - 1
    order, spare, row_leaves = np.zeros((3, len(data.bins)), np.int64)
    spans, cuts = np.zeros((2, nodes, 2), np.int64)
    parents, histograms = np.zeros(leaves - 1, np.int64), np.zeros((nodes, data.starts[-1], 2))
    return Workspace(
        *data, order, spare, row_leaves, parents, spans, cuts, np.zeros(nodes), histograms
    )
