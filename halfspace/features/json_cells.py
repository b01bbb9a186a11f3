"""Encode rows that arrive as JSON values or as tensors. This is the hot path of /predict."""

import math
import struct
from collections.abc import Mapping, Sequence
from itertools import starmap
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halfspace.arrays import Floats
from halfspace.errors import HalfspaceError, counted, listing, quote
from halfspace.features.plain import Assembly, Encoded
from halfspace.features.used_columns import UNSEEN, UsedColumn, unseen_indexes_note
from halfspace.tables.table import find_columns
from halfspace.tables.values.cells import LARGEST, as_index
from halfspace.tables.values.json_text import flatten

_LARGEST_SQUARE = LARGEST**2


def _wrong_shape(row: object, number: int, width: int, order: str) -> HalfspaceError:
    if isinstance(row, list):
        found = f"has {counted(len(row), 'value')} where the model takes {width:,}"
        return HalfspaceError("wrong_width", f"Row {number + 1} {found}: {order}.")
    detail = f"Row {number + 1} is {quote(row)}, not an object or an array of values."
    return HalfspaceError("bad_row", f"{detail} Even a single row goes in a list: [[…]].")


class RowEncoder:
    """For models whose inputs are columns. `indexes` are those of a narrow LIBSVM file."""

    def __init__(self, assembly: Assembly, inputs: Sequence[str], indexes: range | None) -> None:
        self.assembly, self.inputs, self.indexes = assembly, inputs, indexes
        # Cells are handled in this order throughout: the numbers, then the categories.
        self.names = [column.name for column in (*assembly.numeric, *assembly.categories)]
        self.split = len(assembly.numeric)
        places = {name: place for place, name in enumerate(inputs)}
        self.places = [places[name] for name in self.names]
        self.used_indexes = [int(name) for name in self.names] if indexes else []
        self.in_order = self.places == list(range(len(inputs)))
        # The repeated first key makes itemgetter return a tuple even for one column.
        self.by_name = itemgetter(*self.names, self.names[0])
        self.by_place = itemgetter(*self.places, self.places[0])
        self.pack = struct.Struct(f"{self.split}d").pack
        self.has_dates = any(column.kind == "date" for column in assembly.numeric)
        self.all_numbers = not assembly.categories and not self.has_dates
        self.is_simple = self.all_numbers and assembly.width == self.split and not assembly.sparse
        self.known_levels = [column.spellings.exact for column in assembly.categories]
        self.category_places = assembly.category_places.tolist()
        self.number_steps = [
            (place, column, column.kind == "number", column.centre, column.scale)
            for place, column in zip(assembly.number_places.tolist(), assembly.numeric, strict=True)
        ]

    def encode_rows(self, rows: Sequence[Any]) -> Encoded:
        if self.in_order and self.all_numbers:
            try:
                # Unlike numpy, struct takes no text, and checks each row's length as well.
                packed = b"".join(starmap(self.pack, rows))
            except (struct.error, TypeError):
                pass
            else:
                numbers = np.frombuffer(packed).reshape(len(rows), self.split)
                return self._finish(numbers, None, [])
        notes: list[str] = []
        cells = self._cells(rows, notes)
        if len(cells) == 1 and self.assembly.degree == 1 and not self.assembly.sparse:
            return self._encode_one(cells[0], notes)
        columns = list(zip(*cells, strict=False)) or [()] * len(self.names)
        return self._encode_cells(columns[: len(self.names)], len(rows), notes)

    def encode_numbers(self, matrix: NDArray[Any]) -> Encoded:
        if matrix.ndim != 2 or matrix.shape[1] != len(self.inputs):
            raise HalfspaceError(
                "wrong_width",
                f"The rows have shape {list(matrix.shape)} where the model takes "
                f"{counted(len(self.inputs), 'value')} a row: {listing(self.inputs)}.",
            )
        if not self.all_numbers or matrix.dtype.kind not in "biuf":
            return self._encode_cells([matrix[:, place] for place in self.places], len(matrix), [])
        chosen = matrix if self.in_order else matrix[:, self.places]
        return self._finish(np.asarray(chosen, np.float64), None, [])

    def encode_columns(self, columns: Mapping[str, Any]) -> Encoded:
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
        return self._encode_cells(chosen, len(chosen[0]), [])

    def _cells(self, rows: Sequence[Any], notes: list[str]) -> list[Sequence[Any]]:
        cells: list[Sequence[Any]] = []
        matches: dict[tuple[str, ...], list[int]] = {}
        unseen: set[int] = set()
        for number, row in enumerate(rows):
            if isinstance(row, list) and len(row) == len(self.inputs):
                cells.append(self.by_place(row))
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

    def _encode_one(self, cells: Sequence[Any], notes: list[str]) -> Encoded:
        """One row, in plain Python: each call to numpy would cost more than all the arithmetic."""
        matrix = np.zeros((1, self.assembly.width))
        features = matrix[0].data
        for cell, (place, column, is_number, centre, scale) in zip(
            cells, self.number_steps, strict=False
        ):
            if not (is_number and type(cell) in (float, int) and abs(cell) <= LARGEST):
                cell = column.number(cell, 0)
                cell = column.fill if cell != cell else cell
            features[place] = (cell - centre) / scale
        for index, column in enumerate(self.assembly.categories):
            cell = cells[self.split + index]
            level = self.known_levels[index].get(cell) if type(cell) is str else None
            level = column.level(cell, 0) if level is None else level
            if level >= 0:
                features[self.category_places[index] + level] = 1.0
            elif level == UNSEEN:
                notes.append(column.unseen_note([cell]))
        return Encoded(matrix, tuple(notes))

    def _encode_cells(self, columns: Sequence[Any], count: int, notes: list[str]) -> Encoded:
        numbers = np.empty((self.split, count))
        for place, column in enumerate(self.assembly.numeric):
            numbers[place] = _numbers(column, columns[place])
        levels = [
            _levels(column, cells, notes)
            for column, cells in zip(self.assembly.categories, columns[self.split :], strict=True)
        ]
        return self._finish(numbers.T, np.array(levels, np.int32).T if levels else None, notes)

    def _finish(self, numbers: Floats, levels: NDArray[Any] | None, notes: list[str]) -> Encoded:
        # One pass shows that nothing is missing, infinite or too large.
        complete = bool(np.vdot(numbers, numbers) <= _LARGEST_SQUARE)
        if not complete:
            for row, place in np.argwhere(abs(numbers) > LARGEST)[:1].tolist():
                column = self.assembly.numeric[place]
                raise column.notation.refusal(row, column.name, numbers[row, place])
        numbers = self.assembly.standardized(numbers, complete)
        if self.is_simple:
            return Encoded(numbers, tuple(notes))
        return Encoded(self.assembly.matrix(numbers, levels, range(len(numbers))), tuple(notes))


def _numbers(column: UsedColumn, cells: Any) -> Floats:
    if column.kind == "number":
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            return cells
        try:
            filled = (math.nan if cell is None else cell for cell in cells)
            return np.frombuffer(struct.pack(f"{len(cells)}d", *filled))
        except struct.error:
            pass
    return np.array([column.number(cell, row) for row, cell in enumerate(cells)])


def _levels(column: UsedColumn, cells: Any, notes: list[str]) -> list[int]:
    cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
    known, levels = column.spellings.exact, []
    for row, cell in enumerate(cells):
        level = known.get(cell) if type(cell) is str else None
        levels.append(column.level(cell, row) if level is None else level)
    if UNSEEN in levels:
        pairs = zip(cells, levels, strict=True)
        notes.append(column.unseen_note(cell for cell, level in pairs if level == UNSEEN))
    return levels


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


class SparseRowEncoder:
    """For models whose one input is a wide LIBSVM block."""

    def __init__(self, name: str, indexes: range) -> None:
        self.name, self.indexes = name, indexes

    def encode_rows(self, rows: Sequence[Any]) -> Encoded:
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
        notes = (unseen_indexes_note(unseen),) if unseen else ()
        return Encoded(csr_array(parts, shape=(len(rows), len(self.indexes))), notes)

    def encode_numbers(self, matrix: NDArray[Any]) -> Encoded:
        if matrix.ndim != 2 or matrix.shape[1] != len(self.indexes):
            detail = f"The rows have shape {list(matrix.shape)} where the model takes"
            raise HalfspaceError("wrong_width", f"{detail} {len(self.indexes):,} values a row.")
        if matrix.dtype.kind not in "biuf":
            return self.encode_rows(matrix.tolist())
        filled = ((row, np.flatnonzero(row)) for row in matrix)
        return self.encode_rows(
            [{str(self.indexes[n]): row[n].item() for n in places} for row, places in filled]
        )

    def encode_columns(self, columns: Mapping[str, Any]) -> Encoded:
        (place,) = find_columns([self.name], list(columns))
        cells = list(columns.values())[place]
        is_tensor = isinstance(cells, np.ndarray)
        return self.encode_numbers(cells) if is_tensor else self.encode_rows(cells)
