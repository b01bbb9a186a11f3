"""A typed table and its stored form.

The stored form, version 1, is the 8 bytes `HSTABLE1`, the length of a JSON header as a
little-endian uint64, the header, and then little-endian arrays: one for each column, and the data,
indices and row pointers of a LIBSVM file's CSR block. The header holds `profile`, `columns` (name,
levels, notation) and `block_width`. Each array follows its dtype in 8 bytes, its length, and its
divisor (see `values/packing.py`), both uint64. All are padded to a multiple of 8 bytes.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
import orjson
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halfspace.arrays import Sparse
from halfspace.errors import HalfspaceError, quote, suggestion
from halfspace.records import to_json
from halfspace.tables.columns import Column, Notation
from halfspace.tables.profile import Profile
from halfspace.tables.values.cells import as_index, json_number
from halfspace.tables.values.spelling import match_all

_MAGIC = b"HSTABLE1"
_PREFIX = 16
_ARRAY = struct.Struct("<8sQQ")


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

    profile: Profile
    columns: tuple[Column, ...]
    block: Sparse | None = None

    @property
    def rows(self) -> int:
        return self.profile.rows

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

    def preview(self, start: int, count: int) -> list[dict[str, Any]]:
        """Rows as JSON objects. A LIBSVM row gives only its non-zero indexes."""
        rows = range(self.rows)[start : start + count]
        cells_by_column = (_shown(column, slice(rows.start, rows.stop)) for column in self.columns)
        headings = [column.name for column in self.columns]
        shown = [
            dict(zip(headings, row, strict=True)) for row in zip(*cells_by_column, strict=True)
        ]
        if self.block is not None:
            for row, cells in zip(rows, shown, strict=True):
                span = slice(self.block.indptr[row], self.block.indptr[row + 1])
                names = map(str, self.block.indices[span].tolist())
                cells.update(zip(names, self.block.data[span].tolist(), strict=True))
        return shown

    def dump(self) -> Iterator[bytes | memoryview]:
        header = to_json(
            {
                "profile": self.profile,
                "columns": [[each.name, each.levels, each.notation] for each in self.columns],
                "block_width": None if self.block is None else int(self.block.shape[1]),
            }
        )
        header += b" " * (-len(header) % 8)
        yield _MAGIC + len(header).to_bytes(8, "little") + header
        for array, divisor in self._stored_arrays():
            each = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
            yield _ARRAY.pack(each.dtype.str.encode(), len(each), divisor)
            yield each.view(np.uint8).data
            if padding := -each.nbytes % 8:
                yield bytes(padding)

    def _stored_arrays(self) -> Iterator[tuple[NDArray[Any], int]]:
        for column in self.columns:
            if column.levels is None:
                yield column.values, column.divisor
            else:
                yield column.values.astype(np.min_scalar_type(len(column.levels))), 0
        if self.block is not None:
            yield from ((a, 0) for a in (self.block.data, self.block.indices, self.block.indptr))

    @classmethod
    def load(cls, buffer: bytearray | memoryview) -> Self:
        """The table that `dump` wrote. Its arrays are views of `buffer`."""
        if bytes(buffer[: len(_MAGIC)]) != _MAGIC:
            raise HalfspaceError(
                "unknown_stored_form",
                "This dataset is stored in a form that this release cannot read. Upgrade "
                "Halfspace, or upload the file again.",
            )
        offset = _PREFIX + int.from_bytes(buffer[len(_MAGIC) : _PREFIX], "little")
        header = orjson.loads(memoryview(buffer)[_PREFIX:offset])
        arrays, divisors = [], []
        while offset < len(buffer):
            dtype, length, divisor = _ARRAY.unpack_from(buffer, offset)
            offset += _ARRAY.size
            arrays.append(np.frombuffer(buffer, dtype.rstrip(b"\0").decode(), length, offset))
            divisors.append(divisor)
            offset += arrays[-1].nbytes + -arrays[-1].nbytes % 8
        profile = msgspec.convert(header["profile"], Profile)
        columns = tuple(
            Column(name, arrays[place], levels, Notation(**notation), divisors[place])
            for place, (name, levels, notation) in enumerate(header["columns"])
        )
        if header["block_width"] is None:
            return cls(profile, columns)
        shape = profile.rows, header["block_width"]
        return cls(profile, columns, csr_array(tuple(arrays[-3:]), shape=shape))


def _shown(column: Column, rows: slice) -> list[float | str | None]:
    if column.levels is None and column.notation.kind == "number":
        return [json_number(v) if v == v else None for v in column.plain(rows).tolist()]
    return [_shown_cell(column, column.cell(row)) for row in range(rows.start, rows.stop)]


def _shown_cell(column: Column, cell: str) -> float | str | None:
    text = column.category(cell)
    if (
        text
        and column.notation.kind == "number"
        and math.isfinite(value := column.notation.read(cell))
    ):
        return json_number(value)
    return text or None
