"""An upper bound on the feature matrix, from a table's profile alone."""

import math
from typing import NamedTuple

from halfspace.features.block import ColumnBlock, DerivedBlock, Extent, block_types
from halfspace.features.selection import Selection

# A matrix is sparse from this width on, if no more than this share of it is filled.
_SPARSE_WIDTH = 256
_SPARSE_SHARE = 0.1


class Size(NamedTuple):
    features: int
    nonzeros: int | None  # None where the matrix is dense
    exact: bool  # False where the training rows may lack some of the levels counted
    terms: int  # the features that are of wide blocks
    in_terms: int  # the non-zeros among those


def matrix_size(selection: Selection) -> Size:
    extents = [kind.size(selection) for kind in block_types() if issubclass(kind, ColumnBlock)]
    derived = [kind for kind in block_types() if issubclass(kind, DerivedBlock)]
    numbers = sum(extent.numbers for extent in extents)
    levels = tuple(size for extent in extents for size in extent.levels)

    def count(plain: Extent) -> int:
        return plain.numbers + sum(plain.levels) + sum(k.size(selection, plain) for k in derived)

    terms, filled = sum(each.terms for each in extents), sum(each.filled for each in extents)
    features, ones = count(Extent(numbers, levels)) + terms, (1,) * len(levels)
    by_row = selection.profile.nonzeros_by_row or ((numbers, selection.rows),)
    nonzeros = sum(rows * count(Extent(min(n, numbers), ones)) for n, rows in by_row)
    in_terms = math.ceil(filled * selection.rows)
    cells = features * sum(rows for _, rows in by_row)
    is_sparse = features >= _SPARSE_WIDTH and nonzeros <= _SPARSE_SHARE * cells
    # Numbers that are too many to count are given one level for each row.
    exact = not levels or selection.rows == selection.profile.rows > max(levels)
    if terms or selection.tags:
        exact = False
    is_sparse = is_sparse or terms > 0 or bool(selection.sparse_width)
    return Size(features, nonzeros + in_terms if is_sparse else None, exact, terms, in_terms)
