"""A typed table that is kept in parts, and the tables in memory that are made from it.

Beside its parts, a stored dataset has a `profile` and a `layout`, both JSON.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import msgspec
import numpy as np
import polars as pl
from scipy.sparse import vstack

from halfspace.arrays import Indices
from halfspace.overlap import read_ahead
from halfspace.records import Record, to_json
from halfspace.tables.columns import Column, Notation
from halfspace.tables.format_1 import read_whole
from halfspace.tables.parts import Part, Read, Storage, read_part
from halfspace.tables.profile import Profile
from halfspace.tables.table import Table
from halfspace.tables.values.packing import Joiner
from halfspace.tables.values.spelling import match_all

# Short parts, as of a very wide table, are joined: each column of each costs some calls to numpy.
_FEWEST_ROWS, _MOST_CELLS = 10_000, 16 << 20
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class StoredColumn(Record, frozen=True):
    name: str
    place: int  # in the parts
    is_plain: bool
    notation: Notation = Notation()


class Layout(Record, frozen=True):
    columns: tuple[StoredColumn, ...]
    part_rows: tuple[int, ...]
    block_width: int = 0  # of a LIBSVM file


@dataclass(frozen=True, eq=False)
class Dataset:
    profile: Profile
    layout: Layout
    part: Callable[[int, Sequence[int]], Part]  # by its number, with the columns at some places

    @classmethod
    def of(cls, profile: Profile, layout: Layout, read: Read) -> Self:
        rows, width = layout.part_rows, layout.block_width
        return cls(profile, layout, lambda n, places: read_part(read, n, rows[n], places, width))

    @classmethod
    def open(cls, names: Collection[str], read: Read) -> Self:
        """From the parts of these names, which `read_dataset` and `save` wrote."""
        if "table" in names:
            return cls.holding(read_whole(read("table")))
        profile = msgspec.json.decode(read("profile"), type=Profile)
        return cls.of(profile, msgspec.json.decode(read("layout"), type=Layout), read)

    @classmethod
    def holding(cls, table: Table) -> Self:
        """With a table in memory as its one part."""
        part = _as_part(table, range(len(table.columns)))
        columns = (StoredColumn(c.name, n, c.is_plain, c.notation) for n, c in part.columns.items())
        width = 0 if table.block is None else table.block.shape[1]
        return cls(table.profile, Layout((*columns,), (table.rows,), width), lambda *_: part)

    def save(self, storage: Storage) -> None:
        storage.write("profile", to_json(self.profile))
        storage.write("layout", to_json(self.layout))

    @property
    def rows(self) -> int:
        return sum(self.layout.part_rows)

    def with_columns(self, columns: Iterable[StoredColumn]) -> Self:
        return replace(self, layout=msgspec.structs.replace(self.layout, columns=(*columns,)))

    def having(self, wanted: Callable[[StoredColumn], object]) -> Self:
        """With only some of its columns, so that no others are read."""
        return self.with_columns(filter(wanted, self.layout.columns))

    def only(self, names: Sequence[str], indexes: bool = False) -> Self:
        """With the columns that `Table.find` would give for these, and any named by an index."""
        present, kept = [each.name for each in self.layout.columns], {*names}
        if not kept <= {*present}:
            kept |= {present[place] for place in match_all(names, present) if place is not None}
        return self.having(lambda each: each.name in kept or (indexes and each.name.isdecimal()))

    def tables(self, shuffle: np.random.Generator | None = None) -> Iterator[Table]:
        """All the rows, some thousands at a time: in order, or with the tables shuffled."""
        runs, start, numbers = [], 0, list[int]()
        for number in range(count := len(self.layout.part_rows)):
            numbers.append(number)
            rows = sum(self.layout.part_rows[numbers[0] : number + 1])
            is_full = rows >= _FEWEST_ROWS or rows * len(self.layout.columns) >= _MOST_CELLS
            if is_full or number == count - 1:
                runs.append(partial(self._table, self._parts(numbers), range(start, start + rows)))
                start, numbers = start + rows, []
        order = np.arange(len(runs))
        if shuffle:  # Any few in a row are then from all over the file, which may be sorted.
            order = ((order * _GOLDEN_RATIO + shuffle.random()) % 1).argsort().argsort()
        return read_ahead(runs[place]() for place in order)

    def cells(self, place: int) -> Iterator[pl.Series]:
        """Of the column at a place, a table at a time."""
        for table in self.having(lambda column: column.place == place).tables():
            yield pl.Series(table.columns[0].values)

    def load(self) -> Table:
        parts = self._parts(range(len(self.layout.part_rows)))
        return self._table(read_ahead(parts), range(self.rows))

    def head(self, rows: int) -> Table:
        ends = np.cumsum(self.layout.part_rows)
        count = min(int(np.searchsorted(ends, rows)) + 1, len(ends))
        first = self._table(self._parts(range(count)), range(ends[count - 1]))
        return first if rows >= first.rows else first.take(np.arange(rows))

    def sample(self, choose: Callable[[Table], Indices]) -> Table:
        """The rows that `choose` picks from each of the tables."""
        picked = [table.take(choose(table)) for table in self.tables()]
        places = [each.place for each in self.layout.columns]
        parts = (_as_part(table, places) for table in picked if table.rows)
        return self._table(parts, np.concatenate([table.origin for table in picked]))

    def _parts(self, numbers: Iterable[int]) -> Iterator[Part]:
        places = [each.place for each in self.layout.columns]
        return (self.part(number, places) for number in numbers)

    def _table(self, parts: Iterable[Part], origin: Indices | range) -> Table:
        stored, blocks = self.layout.columns, []
        numbers = {each.place: Joiner(len(origin)) for each in stored if each.is_plain}
        cells = {each.place: list[pl.Series]() for each in stored if not each.is_plain}
        for part in parts:
            for place, joiner in numbers.items():
                column = part.columns.get(place) or Column("", np.full(part.rows, np.nan))
                joiner.add(np.asarray(column.values), column.divisor)
            for place, pieces in cells.items():
                found = part.columns[place].values if place in part.columns else None
                pieces.append(found if isinstance(found, pl.Series) else _nulls(part.rows))
            blocks += [] if part.block is None else [part.block]
        columns = (
            Column(c.name, numbers[c.place].values, c.notation, numbers[c.place].divisor)
            if c.is_plain
            else Column(c.name, pl.concat(cells[c.place]), c.notation)
            for c in stored
        )
        block = vstack(blocks, "csr") if len(blocks) > 1 else next(iter(blocks), None)
        return Table(self.profile, (*columns,), block, origin)


def _as_part(table: Table, places: Iterable[int]) -> Part:
    return Part(table.rows, dict(zip(places, table.columns, strict=True)), table.block)


def _nulls(rows: int) -> pl.Series:
    return pl.Series(dtype=pl.String).extend_constant(None, rows)
