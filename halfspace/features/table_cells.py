"""The cells of a table's rows, read as a model's columns say."""

from collections.abc import Iterable, Sequence, Set
from copy import copy
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from halfspace.arrays import Floats, Indices, Sparse
from halfspace.features.block import Cells
from halfspace.features.used_columns import MISSING, UNSEEN, UsedColumn, unseen_indexes_note
from halfspace.tables.columns import Column, Notation
from halfspace.tables.table import Table
from halfspace.tables.values.cells import as_index


def read_numbers(table: Table, column: Column, notation: Notation, rows: Indices | slice) -> Floats:
    """The numbers in `rows`, or a refusal of the first cell that holds none."""
    numbers = column.numbers(notation, rows)
    if (not column.is_plain or notation.kind == "date") and np.isinf(numbers).any():
        row = int(np.arange(table.rows)[rows][np.isinf(numbers).argmax()])
        raise notation.refusal(int(table.origin[row]), column.name, column.cell(row).strip())
    return numbers


class TableCells(Cells):
    def __init__(self, table: Table, rows: Indices | None) -> None:
        self.rows, self.notes = table.origin if rows is None else table.origin_of(rows), []
        self._table, self._all_rows, self._span = table, rows, slice(None)
        # Shared by the chunks.
        self._numeric: dict[str, tuple[Column, Notation]] = {}
        self._levels: dict[str, Indices] = {}

    def chunk(self, span: slice) -> Self:
        part = copy(self)
        part.rows, part._span = self.rows[span], span
        return part

    def take(self, positions: Indices) -> Cells:
        rows = self._own_rows
        own = positions + (rows.start or 0) if isinstance(rows, slice) else rows[positions]
        return TableCells(self._table, own)

    def numbers(self, columns: Sequence[UsedColumn]) -> Floats:
        for used, column in self._unread(columns, self._numeric.keys()):
            self._numeric[used.name] = column, used.notation_for(column.notation)
        rows, numbers = self._own_rows, np.empty((len(columns), len(self.rows)))
        for place, used in enumerate(columns):
            numbers[place] = read_numbers(self._table, *self._numeric[used.name], rows)
        return numbers.T

    def levels(self, columns: Sequence[UsedColumn]) -> Indices:
        for used, column in self._unread(columns, self._levels.keys()):
            codes, texts = column.written_categories
            codes = codes if self._all_rows is None else codes[self._all_rows]
            present = np.flatnonzero(np.bincount(codes, minlength=len(texts)))
            lookup = np.full(len(texts), MISSING, np.int32)
            lookup[present] = [used.level(texts[code], 0) for code in present.tolist()]
            if unseen := np.flatnonzero(lookup == UNSEEN).tolist():
                self.notes.append(used.unseen_note(texts[code] for code in unseen))
            self._levels[used.name] = lookup.take(codes)
        return np.column_stack([self._levels[used.name][self._span] for used in columns])

    def texts(self, column: UsedColumn) -> list[str]:
        (found,) = self._table.find([column.name])
        return found.texts(self._own_rows)

    def indexed(self, indexes: range) -> Sparse:
        table = self._table
        block = _as_block(table, indexes) if table.block is None else table.block
        if self._all_rows is not None and not np.array_equal(self.rows, table.origin):
            block = block[self._all_rows]
        values, places, pointers = block.data, block.indices, block.indptr
        if len(places) and (places.min() < indexes.start or places.max() >= indexes.stop):
            seen = (places >= indexes.start) & (places < indexes.stop)
            self.notes.append(unseen_indexes_note(np.unique(places[~seen])[:10].tolist()))
            pointers = np.concatenate([[0], seen.cumsum()])[pointers].astype(places.dtype)
            values, places = values[seen], places[seen]
        return csr_array((values, places - indexes.start, pointers), (len(self.rows), len(indexes)))

    @property
    def _own_rows(self) -> Indices | slice:
        return self._span if self._all_rows is None else self._all_rows[self._span]

    def _unread(
        self, columns: Sequence[UsedColumn], read: Set[str]
    ) -> Iterable[tuple[UsedColumn, Column]]:
        if all(each.name in read for each in columns):
            return ()
        return zip(columns, self._table.find([each.name for each in columns]), strict=True)


def _as_block(table: Table, indexes: range) -> Sparse:
    """Columns named by their index, as JSON objects or a CSV file give them."""
    values, rows, places = [np.empty(0)], [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for column in table.columns:
        if (index := as_index(column.name)) is not None:
            numbers = read_numbers(
                table, column, Notation(decimal=column.notation.decimal), slice(None)
            )
            filled = np.flatnonzero(np.nan_to_num(numbers))
            values.append(numbers[filled])
            rows.append(filled)
            places.append(np.full(len(filled), index))
    cells = np.concatenate(rows), np.concatenate(places)
    width = max(indexes.stop, int(cells[1].max(initial=0)) + 1)
    return csr_array((np.concatenate(values), cells), shape=(table.rows, width))
