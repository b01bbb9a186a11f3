"""The compiled loop that grows one tree, best leaf first, from histograms of the gradient.

Callers import this module only when they need it, since numba takes long to load.
"""

import numpy as np

from solvers.compiling import formula, kernel
from solvers.results import Floats, Integers
from solvers.trees.workspace import RIDGE, Workspace


@formula
def _count(work: Workspace, columns: Integers, slopes: Floats, node: int) -> None:
    """Sum the gradient and the curvature of a node's rows by bin, in each of the columns."""
    histogram = work.histograms[node]
    for column in columns:
        for place in range(work.starts[column], work.starts[column + 1]):
            histogram[place, 0] = histogram[place, 1] = 0.0
    for position in range(work.spans[node, 0], work.spans[node, 1]):
        row = np.uint64(work.order[position])
        gradient, curvature = slopes[0, row], slopes[1, row]
        for column in columns:
            cell = np.uint64(work.bins[row, np.uint64(column)])
            histogram[cell, 0] += gradient
            histogram[cell, 1] += curvature


@formula
def _find_split(work: Workspace, columns: Integers, node: int, least: float) -> None:
    """The best cut: after a bin of a number, or around one level of a category."""
    histogram, total, mass = work.histograms[node], 0.0, 0.0
    for place in range(work.starts[columns[0]], work.starts[columns[0] + 1]):
        total += histogram[place, 0]
        mass += histogram[place, 1]
    whole = best = total * total / (mass + RIDGE)
    for column in columns:
        left = left_mass = 0.0
        carried = 1.0 * work.ordered[column]
        # A category's last bin holds its rare levels, which no condition can name.
        for place in range(work.starts[column], work.starts[column + 1] - 1):
            left = carried * left + histogram[place, 0]
            left_mass = carried * left_mass + histogram[place, 1]
            if histogram[place, 1] > 0 and least <= left_mass <= mass - least:
                gain = left * left / (left_mass + RIDGE)
                gain += (total - left) ** 2 / (mass - left_mass + RIDGE)
                if gain > best:
                    best, work.cuts[node, 0], work.cuts[node, 1] = gain, column, place
    work.gains[node] = best - whole


@formula
def _partition(work: Workspace, node: int) -> int:
    """Put the rows that meet the node's cut first, and return where the others start."""
    column, last = work.cuts[node, 0], work.cuts[node, 1]
    first = work.starts[column] if work.ordered[column] else last
    kept, moved = work.spans[node, 0], 0
    for position in range(work.spans[node, 0], work.spans[node, 1]):
        row = work.order[position]
        place = work.bins[np.uint64(row), np.uint64(column)]
        meets = (first <= place) & (place <= last)
        work.order[np.uint64(kept)] = work.spare[np.uint64(moved)] = row
        kept += meets
        moved += 1 - meets
    for position in range(moved):
        work.order[kept + position] = work.spare[position]
    return int(kept)


@kernel
def grow(work: Workspace, columns: Integers, slopes: Floats, least: float) -> int:
    """Return the number of splits. Split k divides node parents[k] into 2k + 1 and 2k + 2.

    `slopes` is each row's gradient and curvature, and `least` the curvature that a leaf needs.
    """
    rows, splits = len(work.order), 0
    for row in range(rows):
        work.order[row], work.leaves[row] = row, 0
    work.spans[0, 0], work.spans[0, 1] = 0, rows
    _count(work, columns, slopes, 0)
    _find_split(work, columns, 0, least)
    while splits < len(work.parents):
        node, left, right = 0, 2 * splits + 1, 2 * splits + 2
        for other in range(left):
            node = other if work.gains[other] > work.gains[node] else node
        if not work.gains[node] > 1e-9:
            break
        work.parents[splits], work.gains[node] = node, -work.gains[node]
        splits += 1
        start, middle, stop = work.spans[node, 0], _partition(work, node), work.spans[node, 1]
        work.spans[left, 0], work.spans[left, 1] = start, middle
        work.spans[right, 0], work.spans[right, 1] = middle, stop
        for position in range(start, stop):
            work.leaves[np.uint64(work.order[position])] = left if position < middle else right
        if splits == len(work.parents):
            break
        small, large = (left, right) if middle - start < stop - middle else (right, left)
        _count(work, columns, slopes, small)
        for column in columns:
            for place in range(work.starts[column], work.starts[column + 1]):
                for part in range(2):
                    rest = work.histograms[node, place, part] - work.histograms[small, place, part]
                    work.histograms[large, place, part] = rest
        _find_split(work, columns, left, least)
        _find_split(work, columns, right, least)
    return splits
