"""Find rows that are copies of one another, as opposed to rows that agree by chance."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices
from halfspace.tables.columns import Column
from halfspace.tables.table import Table
from halfspace.training.splits import renumbered

Hashes = NDArray[np.uint64]

# Fewer surplus rows than this share move no metric by more than its sampling error.
LEAST_SURPLUS = 0.02
_FEWEST_COPIED = 3  # One much repeated row is a default, such as all blanks.
_MOST_UNIQUE = 2
_MOST_CELLS = 4_000_000


def find_copies(
    table: Table, names: Sequence[str], rows: Indices, doubtful: bool = False
) -> Indices | None:
    """A group for each row, shared by its copies in the named columns. None if there are few.

    With `doubtful`, once a table is found to have copies, rows that may agree by chance count too.
    """
    hashes = _row_hashes(table, names, rows)
    if hashes is None:
        return None
    distinct, first, groups, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    twins = _twins_by_chance(table, names, rows[first], distinct, sizes)
    copied = sizes - 1 > 10 * twins
    surplus, by_chance = (sizes[copied] - 1).sum(), -np.expm1(-twins).sum()
    if copied.sum() < _FEWEST_COPIED or surplus < max(LEAST_SURPLUS * len(rows), 3 * by_chance):
        return None
    return np.where(copied[groups] | doubtful, first[groups], np.arange(len(rows)))


def repeated_share(table: Table, names: Sequence[str], rows: Indices) -> float:
    """The share of the rows that repeat an earlier one in the named columns."""
    hashes = _row_hashes(table, names, rows)
    return 0.0 if hashes is None else _surplus(hashes)


def without_unique_columns(table: Table, names: Sequence[str], rows: Indices) -> list[str] | None:
    """The names less a few whose values all differ, as a timestamp's do, and so hide copies."""
    if table.block is not None or len(rows) * len(names) > _MOST_CELLS:
        return None
    kept, hashes = [], np.zeros(len(rows), np.uint64)
    for count, (name, (_, cells)) in enumerate(zip(names, _cells(table, names, rows), strict=True)):
        if _surplus(cells) >= LEAST_SURPLUS:
            kept.append(name)
            hashes += cells
        too_many = count + 1 - len(kept) > min(_MOST_UNIQUE, len(names) / 3)
        if too_many or (len(kept) == 4 and _surplus(hashes) < LEAST_SURPLUS):
            return None
    return kept if len(kept) < len(names) else None


def _row_hashes(table: Table, names: Sequence[str], rows: Indices) -> Hashes | None:
    """None as soon as some of the columns already tell nearly all rows apart."""
    hashes = np.zeros(len(rows), np.uint64)
    parts = _cells(table, names, rows)
    for count, (owners, cells) in enumerate(parts, 1):
        np.add.at(hashes, owners, cells)
        if count in (2, 4, 16, 64) and _surplus(hashes) < LEAST_SURPLUS:
            return None
    return hashes if _surplus(hashes) >= LEAST_SURPLUS else None


def _surplus(hashes: Hashes) -> float:
    return np.count_nonzero(np.diff(np.sort(hashes)) == 0) / len(hashes)


def _cells(table: Table, names: Sequence[str], rows: Indices) -> Iterator[tuple[Indices, Hashes]]:
    """Hashes of cells, each with the position of its row: by column, or all of a sparse block."""
    positions = np.arange(len(rows))
    if table.block is not None:
        block = table.block[rows]
        yield np.repeat(positions, np.diff(block.indptr)), _hash(block.data, block.indices)
        return
    for place, column in enumerate(table.find(list(names))):
        yield positions, _hash(_values(column)[rows], place)


def _values(column: Column) -> NDArray[np.generic]:
    if isinstance(column.values, np.ndarray):
        return column.values
    is_value = column.notation.kind in ("number", "date")  # Quicker read than compared as text.
    if is_value and not np.isinf(numbers := column.numbers(column.notation)).any():
        return numbers
    return column.categories[0]


def _hash(values: NDArray[np.generic], place: Indices | int) -> Hashes:
    """The finaliser of SplitMix64, on a value's bits and its column."""
    bits = values.astype(np.float64).view(np.uint64)
    bits += (np.atleast_1d(place).astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def _twins_by_chance(
    table: Table, names: Sequence[str], rows: Indices, hashes: Hashes, sizes: Indices
) -> Floats:
    """For each distinct row, how many equal rows the table would have without any copying.

    One estimate takes the columns as independent. Correlated columns defeat it, so another counts
    the rows that differ in one cell only, and asks how often that cell would have agreed too.
    """
    count, cells_seen = len(rows), 0
    log_chance, from_neighbours = np.zeros(count), np.zeros(count)
    for owners, cells in _cells(table, names, rows):
        share = np.minimum(_occurrences(cells) / count, 1 - 1 / (count + 1))
        log_chance += np.bincount(owners, np.log(share), count)
        if (cells_seen := cells_seen + len(cells)) <= _MOST_CELLS or cells_seen == len(cells):
            rest = renumbered(hashes[owners] - cells)
            neighbours = np.bincount(rest, sizes[owners])[rest] - sizes[owners]
            from_neighbours += np.bincount(owners, neighbours * share / (1 - share), count)
    return np.asarray(np.maximum(sizes.sum() * np.exp(log_chance), from_neighbours))


def _occurrences(values: Hashes) -> Indices:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[places]
