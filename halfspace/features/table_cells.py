"""Encode a table's rows, a cache-sized block at a time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.sparse import csr_array, vstack

from halfspace.arrays import Floats, Indices, Sparse
from halfspace.features.plain import Assembly, Encoded
from halfspace.features.used_columns import MISSING, UNSEEN, UsedColumn, unseen_indexes_note
from halfspace.tables.columns import Column, Notation
from halfspace.tables.table import Table
from halfspace.tables.values.cells import as_index

_BLOCK_CELLS = 1 << 18
_THREADS = 2
_THREADED_BLOCKS = 16
_FEWEST_BLOCK_ROWS = 256


def read_numbers(column: Column, notation: Notation, rows: Indices | slice) -> Floats:
    """The numbers in `rows`, or a refusal of the first cell that holds none."""
    numbers = column.numbers(notation, rows)
    if (column.levels is not None or notation.kind == "date") and np.isinf(numbers).any():
        row = int(np.arange(len(column.values))[rows][np.isinf(numbers).argmax()])
        raise notation.refusal(row, column.name, column.cell(row).strip())
    return numbers


def encode_columns(
    assembly: Assembly, columns: Sequence[Column], count: int, rows: Indices | None
) -> Encoded:
    """`columns` has the numeric columns first, then the categories, in the assembly's order."""
    split, notes = len(assembly.numeric), list[str]()
    numeric = [
        (column, used.notation_for(column.notation))
        for used, column in zip(assembly.numeric, columns[:split], strict=True)
    ]
    levels = [
        _levels(used, column, rows, notes)
        for used, column in zip(assembly.categories, columns[split:], strict=True)
    ]
    count = count if rows is None else len(rows)
    row_cells = len(columns) if assembly.sparse else assembly.width
    step = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // max(1, row_cells))
    matrix = np.empty((0 if assembly.sparse else count, assembly.width))

    def encode(start: int) -> Sparse | None:
        span = slice(start, min(start + step, count))
        chosen = span if rows is None else rows[span]
        block = np.empty((split, span.stop - start))
        for place, (column, notation) in enumerate(numeric):
            block[place] = read_numbers(column, notation, chosen)
        complete = not np.isnan(block.sum())
        if assembly.is_plain:
            assembly.standardized(block.T, complete, out=matrix[span])
            return None
        part = assembly.matrix(
            assembly.standardized(block.T, complete),
            np.column_stack([each[span] for each in levels]) if levels else None,
            range(start, span.stop) if rows is None else rows[span].tolist(),
        )
        if assembly.sparse:
            return part
        matrix[span] = part
        return None

    starts = range(0, max(count, 1), step)
    # Most of a large matrix's cost is the first touch of its memory, which threads can share.
    with ThreadPoolExecutor(_THREADS) as pool:
        parts = list((pool.map if len(starts) >= _THREADED_BLOCKS else map)(encode, starts))
    return Encoded(vstack(parts, format="csr") if assembly.sparse else matrix, tuple(notes))


def _levels(used: UsedColumn, column: Column, rows: Indices | None, notes: list[str]) -> Indices:
    codes, texts = column.categories
    codes = codes if rows is None else codes[rows]
    present = np.flatnonzero(np.bincount(codes, minlength=len(texts)))
    lookup = np.full(len(texts), MISSING, np.int32)
    lookup[present] = [used.level(texts[code], 0) for code in present.tolist()]
    if unseen := np.flatnonzero(lookup == UNSEEN).tolist():
        notes.append(used.unseen_note(texts[code] for code in unseen))
    return lookup.take(codes)


def index_block(table: Table, rows: Indices | None, indexes: range) -> tuple[Sparse, list[str]]:
    """The table's values at the LIBSVM `indexes`, and a note if it has values at others."""
    block = _as_block(table, indexes) if table.block is None else table.block
    if rows is not None and not np.array_equal(rows, np.arange(table.rows)):
        block = block[rows]
    places, notes = block.indices, []
    if len(places) and (places.min() < indexes.start or places.max() >= indexes.stop):
        unseen = (places < indexes.start) | (places >= indexes.stop)
        notes.append(unseen_indexes_note(np.unique(places[unseen])[:10].tolist()))
        pointers = np.concatenate([[0], (~unseen).cumsum()])[block.indptr]
        parts = block.data[~unseen], places[~unseen] - indexes.start, pointers.astype(places.dtype)
    else:
        parts = block.data, places - indexes.start, block.indptr
    return csr_array(parts, shape=(block.shape[0], len(indexes))), notes


def _as_block(table: Table, indexes: range) -> Sparse:
    """Columns named by their index, as JSON objects or a CSV file give them."""
    values, rows, places = [np.empty(0)], [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for column in table.columns:
        if (index := as_index(column.name)) is not None:
            numbers = read_numbers(column, Notation(decimal=column.notation.decimal), slice(None))
            filled = np.flatnonzero(np.nan_to_num(numbers))
            values.append(numbers[filled])
            rows.append(filled)
            places.append(np.full(len(filled), index))
    cells = np.concatenate(rows), np.concatenate(places)
    width = max(indexes.stop, int(cells[1].max(initial=0)) + 1)
    return csr_array((np.concatenate(values), cells), shape=(table.rows, width))
