"""Typed columns in memory: all of a dataset's rows, or some of them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from halfspace.arrays import Indices, Sparse
from halfspace.errors import HalfspaceError, quote, suggestion
from halfspace.tables.columns import Column
from halfspace.tables.profile import Profile
from halfspace.tables.values.cells import as_index, json_number
from halfspace.tables.values.spelling import match_all


def find_columns(wanted: list[str], present: list[str]) -> list[int]:
    """The place of each wanted column among the present ones, or a refusal that names it."""
    exact = {name: place for place, name in enumerate(present)}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    places = match_all(wanted, present)
    if None in places:
        name = wanted[places.index(None)]
        spare = [each for place, each in enumerate(present) if place not in places]
        hint = suggestion(name, spare, otherwise="Add it, with empty cells if it is unknown.")
        raise HalfspaceError("missing_column", f"The column {quote(name)} is missing. {hint}")
    return [place for place in places if place is not None]


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns and, for LIBSVM, a CSR block whose column j holds the file's index j."""

    profile: Profile  # of the whole dataset
    columns: tuple[Column, ...]
    block: Sparse | None
    origin: Indices | range  # each row's number in the dataset, from 0

    @property
    def rows(self) -> int:
        return len(self.origin)

    @property
    def is_long(self) -> bool:
        """Whether work on a column outweighs handing it to a thread."""
        return self.rows >= 50_000

    def origin_of(self, rows: Indices) -> Indices:
        if isinstance(self.origin, range):
            return rows + self.origin.start if self.origin.start else rows
        return self.origin[rows]

    def take(self, rows: Indices) -> Table:
        columns = tuple(column.take(rows) for column in self.columns)
        block = None if self.block is None else self.block[rows]
        return Table(self.profile, columns, block, self.origin_of(rows))

    def find(self, names: list[str]) -> list[Column]:
        """Columns by name. A LIBSVM index is a column too, and zero wherever it is absent."""
        named = [name for name in names if self.block is None or as_index(name) is None]
        places = find_columns(named, [column.name for column in self.columns])
        found = {name: self.columns[place] for name, place in zip(named, places, strict=True)}
        return [found.get(name) or self._index_column(int(name)) for name in names]

    @cached_property
    def _block_by_column(self) -> Sparse:
        return csr_array(self.block).tocsc()

    def _index_column(self, index: int) -> Column:
        block, values = self._block_by_column, np.zeros(self.rows)
        if index < block.shape[1]:
            span = slice(block.indptr[index], block.indptr[index + 1])
            values[block.indices[span]] = block.data[span]
        return Column(str(index), values)

    def preview(self) -> list[dict[str, Any]]:
        """The rows as JSON objects. A LIBSVM row gives only its non-zero indexes."""
        headings = [column.name for column in self.columns]
        rows = zip(*map(_shown, self.columns), strict=True)
        shown = [dict(zip(headings, row, strict=True)) for row in rows]
        if self.block is not None:
            for row, cells in enumerate(shown):
                span = slice(self.block.indptr[row], self.block.indptr[row + 1])
                names = map(str, self.block.indices[span].tolist())
                cells.update(zip(names, self.block.data[span].tolist(), strict=True))
        return shown


def _shown(column: Column) -> list[float | str | None]:
    notation, cells = column.notation, column.values
    texts = notation.categories(cells).to_list() if isinstance(cells, pl.Series) else None
    if texts and notation.kind != "number":
        return [text or None for text in texts]
    return [
        json_number(number) if math.isfinite(number) else (texts and texts[row]) or None
        for row, number in enumerate(column.numbers(notation).tolist())
    ]
