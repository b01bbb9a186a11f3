"""Check the shape of JSON rows and tensors, and pick out the cells that a model reads."""

import struct
from collections.abc import Mapping, Sequence
from itertools import starmap
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halfspace.errors import HalfspaceError, counted, listing, quote
from halfspace.features.block import Cells
from halfspace.features.json_cells import JsonCells, SparseCells
from halfspace.features.used_columns import UsedColumn, unseen_indexes_note
from halfspace.tables.table import find_columns
from halfspace.tables.values.cells import LARGEST, as_index
from halfspace.tables.values.json_text import flatten


def _wrong_shape(row: object, number: int, width: int, order: str) -> HalfspaceError:
    if isinstance(row, list):
        found = f"has {counted(len(row), 'value')} where the model takes {width:,}"
        return HalfspaceError("wrong_width", f"Row {number + 1} {found}: {order}.")
    detail = f"Row {number + 1} is {quote(row)}, not an object or an array of values."
    return HalfspaceError("bad_row", f"{detail} Even a single row goes in a list: [[…]].")


class RowReader:
    """For models whose inputs are columns. `indexes` are those of a narrow LIBSVM file."""

    def __init__(
        self, columns: Sequence[UsedColumn], inputs: Sequence[str], indexes: range | None
    ) -> None:
        self.columns, self.inputs, self.indexes = columns, inputs, indexes
        self.names = [column.name for column in columns]
        self.order = {name: place for place, name in enumerate(self.names)}
        self.places = [place for place, name in enumerate(inputs) if name in self.order]
        self.used_indexes = [int(name) for name in self.names] if indexes else []
        # The repeated first key makes itemgetter return a tuple even for one column.
        self.by_name = itemgetter(*self.names, self.names[0])
        self.by_place = itemgetter(*self.places, self.places[0])
        self.pack = struct.Struct(f"{len(columns)}d").pack
        self.all_numbers = all(column.kind == "number" for column in columns)
        self.all_used = len(columns) == len(inputs)
        self.takes_text = [column.kind for column in columns] == ["text"]

    def from_rows(self, rows: Sequence[Any]) -> Cells:
        if self.all_used and self.all_numbers:
            try:
                # Unlike numpy, struct takes no text, and checks each row's length as well.
                packed = b"".join(starmap(self.pack, rows))
            except struct.error, TypeError:
                pass
            else:
                numbers = np.frombuffer(packed).reshape(len(rows), len(self.names))
                return JsonCells(numbers.T, len(rows), self.order, [])
        notes: list[str] = []
        columns = list(zip(*self.used_cells(rows, notes), strict=False)) or [()] * len(self.names)
        return JsonCells(columns, len(rows), self.order, notes)

    def from_matrix(self, matrix: NDArray[Any]) -> Cells:
        if matrix.ndim != 2 or matrix.shape[1] != len(self.inputs):
            raise HalfspaceError(
                "wrong_width",
                f"The rows have shape {list(matrix.shape)} where the model takes "
                f"{counted(len(self.inputs), 'value')} a row: {listing(self.inputs)}.",
            )
        if not self.all_numbers or matrix.dtype.kind not in "biuf":
            return JsonCells([matrix[:, n] for n in self.places], len(matrix), self.order, [])
        chosen = matrix if self.all_used else matrix[:, self.places]
        return JsonCells(np.asarray(chosen, np.float64).T, len(matrix), self.order, [])

    def from_columns(self, columns: Mapping[str, Any]) -> Cells:
        given = list(columns.values())
        chosen = [given[place] for place in find_columns(self.names, list(columns))]
        chosen = [each.reshape(-1) if isinstance(each, np.ndarray) else each for each in chosen]
        for name, cells in zip(self.names, chosen, strict=True):
            if len(cells) != len(chosen[0]):
                raise HalfspaceError(
                    "wrong_width",
                    f"Column {quote(name)} has {counted(len(cells), 'value')} where "
                    f"{quote(self.names[0])} has {len(chosen[0]):,}.",
                )
        return JsonCells(chosen, len(chosen[0]), self.order, [])

    def used_cells(self, rows: Sequence[Any], notes: list[str]) -> list[Sequence[Any]]:
        """For each row, its cells in the order of `columns`."""
        cells: list[Sequence[Any]] = []
        matches: dict[tuple[str, ...], list[int]] = {}
        unseen: set[int] = set()
        for number, row in enumerate(rows):
            if isinstance(row, list) and len(row) == len(self.inputs):
                cells.append(self.by_place(row))
            elif isinstance(row, str) and self.takes_text:
                cells.append((row,))
            elif not isinstance(row, dict):
                raise _wrong_shape(row, number, len(self.inputs), listing(self.inputs))
            elif self.indexes is not None:
                pairs = _pairs(row, number, self.indexes, unseen)
                cells.append([pairs.get(index, 0.0) for index in self.used_indexes])
            else:
                try:
                    cells.append(self.by_name(row))
                except KeyError:
                    cells.append(self._by_loose_name(flatten(row), number, matches))
        if unseen:
            notes.append(unseen_indexes_note(unseen))
        return cells

    def _by_loose_name(
        self, row: dict[str, Any], number: int, matches: dict[tuple[str, ...], list[int]]
    ) -> list[Any]:
        keys, values = tuple(row), list(row.values())
        if keys not in matches:
            try:
                matches[keys] = find_columns(self.names, list(keys))
            except HalfspaceError as error:
                raise HalfspaceError(error.code, f"Row {number + 1}: {error.detail}") from None
        return [values[place] for place in matches[keys]]


def _pairs(row: dict[str, Any], number: int, indexes: range, unseen: set[int]) -> dict[int, Any]:
    """The cells of an object such as {"17": 1.0}, by index. Other keys are extra columns."""
    if len(row) == 1 and isinstance(inner := next(iter(row.values())), dict):
        row = inner
    pairs = {index: cell for key, cell in row.items() if (index := as_index(key)) is not None}
    if row and not pairs:
        raise HalfspaceError(
            "missing_column",
            f"Row {number + 1} has {listing(list(row), 3)} but no index. This model was trained "
            'on LIBSVM data, and takes rows such as {"17": 1.0}.',
        )
    unseen.update(index for index in pairs if index not in indexes)
    return pairs


class SparseRowReader:
    """For models whose one input is a wide LIBSVM block."""

    def __init__(self, name: str, indexes: range) -> None:
        self.name, self.indexes = name, indexes

    def from_rows(self, rows: Sequence[Any]) -> Cells:
        values, places, pointers, unseen = [], [], [0], set[int]()
        for number, row in enumerate(rows):
            if isinstance(row, list) and len(row) == 1 and isinstance(row[0], dict):
                row = row[0]
            if isinstance(row, dict):
                pairs = _pairs(row, number, self.indexes, unseen)
            elif isinstance(row, list) and len(row) == len(self.indexes):
                pairs = {n: cell for n, cell in zip(self.indexes, row, strict=True) if cell != 0}
            else:
                raise _wrong_shape(row, number, len(self.indexes), 'or send {"17": 1.0}')
            for index in sorted(pairs.keys() - unseen):
                cell = pairs[index]
                if not (type(cell) in (float, int) and abs(cell) <= LARGEST):
                    cell = UsedColumn(str(index), "number").number(cell, number)
                if cell == cell:
                    values.append(cell)
                    places.append(index - self.indexes.start)
            pointers.append(len(values))
        parts = np.array(values, float), np.array(places, np.int32), np.array(pointers, np.int32)
        notes = [unseen_indexes_note(unseen)] if unseen else []
        return SparseCells(csr_array(parts, (len(rows), len(self.indexes))), len(rows), {}, notes)

    def from_matrix(self, matrix: NDArray[Any]) -> Cells:
        if matrix.ndim != 2 or matrix.shape[1] != len(self.indexes):
            detail = f"The rows have shape {list(matrix.shape)} where the model takes"
            raise HalfspaceError("wrong_width", f"{detail} {len(self.indexes):,} values a row.")
        if matrix.dtype.kind not in "biuf":
            return self.from_rows(matrix.tolist())
        filled = ((row, np.flatnonzero(row)) for row in matrix)
        return self.from_rows(
            [{str(self.indexes[n]): row[n].item() for n in places} for row, places in filled]
        )

    def from_columns(self, columns: Mapping[str, Any]) -> Cells:
        (place,) = find_columns([self.name], list(columns))
        cells = list(columns.values())[place]
        is_tensor = isinstance(cells, np.ndarray)
        return self.from_matrix(cells) if is_tensor else self.from_rows(cells)
