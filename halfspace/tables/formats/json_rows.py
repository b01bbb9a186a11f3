"""From JSON's rows to batches, learning the columns' names and kinds on the way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import chain, islice
from typing import Any

import polars as pl

from halfspace.errors import HalfspaceError, counted, listing
from halfspace.tables.inference.layout import SAMPLE_ROWS, find_layout
from halfspace.tables.source import Batch, Expected, ReadContext, Source, no_rows
from halfspace.tables.values.cells import EXACT_INTEGERS, as_index, clean, json_cell_text
from halfspace.tables.values.json_text import flatten
from halfspace.tables.values.spelling import loose

SHAPES = 'Send a list of objects, or {"X": [[…], …], "y": […]}.'

_BATCH_CELLS = 4 << 20
_MOST_SUGGESTED = 1000

# Goes through the rows, afresh on each call, some at a time.
Blocks = Callable[[], Iterable[list[Any]]]


class JsonTable:
    """Its `source` is the table. Each pass over the rows is `begin`, some batches, and `end`."""

    def __init__(self, blocks: Blocks, form: str, context: ReadContext) -> None:
        self.names: list[str] = []
        self.source = Source(self.names, self.batches, {"format": form}, originals=self._originals)
        self.kinds = defaultdict[int, set[type]](set)
        self.textual: set[int] = set()  # the places of integers that a float would not hold
        self.rows = 0  # so far in this pass
        self._blocks, self._context = blocks, context

    def batches(self, verbatim: Set[int]) -> Iterator[Batch]:
        self.begin()
        for rows in self._blocks():
            yield from self.add(rows, verbatim)
        self.end()

    def begin(self) -> None:
        self.rows = 0

    def add(self, rows: list[Any], verbatim: Set[int]) -> Iterator[Batch]:
        raise NotImplementedError

    def end(self) -> None:
        kinds = self.kinds.items()
        for place, kind in kinds:
            if kind in ({str}, {bool}):
                self.source.written[place] = "text" if str in kind else "boolean"
        if nested := [self.names[place] for place, kind in kinds if kind & {list, dict}]:
            self.source.note(
                f"The lists in {listing(nested)} are read as text, or as tags. To train on their "
                "items by position, give each a column."
            )

    def _originals(self, place: int) -> Iterator[Any]:
        raise NotImplementedError

    def _series(self, place: int, cells: Sequence[Any], verbatim: Set[int]) -> pl.Series:
        kinds = set(map(type, cells)) - {type(None)}
        self.kinds[place] |= kinds
        if kinds and kinds <= {int, float} and place not in verbatim:
            numbers = pl.Series(cells, dtype=pl.Float64, strict=False)
            if float in kinds or not (abs(numbers.to_numpy()) >= EXACT_INTEGERS).any():
                return numbers
            self.textual.add(place)
        return pl.Series(cells if kinds <= {str} else map(json_cell_text, cells), dtype=pl.String)

    def _require(self, rows: list[Any], kind: type, start: int) -> None:
        if set(map(type, rows)) != {kind}:
            number = start + 1 + next(n for n, row in enumerate(rows) if type(row) is not kind)
            shape = "an array" if kind is list else "an object"
            raise HalfspaceError("not_a_table", f"Row {number:,} is not {shape}. {SHAPES}")


class Arrays(JsonTable):
    def __init__(
        self, blocks: Blocks, form: str, context: ReadContext, names: list[Any] | None
    ) -> None:
        """Without `names`, the first row may be a header."""
        super().__init__(blocks, form, context)
        first = next(iter(blocks()))[:SAMPLE_ROWS]
        self._require(first, list, 0)
        self._skipped = int(names is None and _is_header(first, context))
        names = first[0] if self._skipped else names
        self.names += [""] * len(first[0]) if names is None else map(json_cell_text, names)
        context.limits.check_columns(len(self.names))

    def begin(self) -> None:
        self.rows = -self._skipped

    def add(self, rows: list[Any], verbatim: Set[int]) -> Iterator[Batch]:
        self._require(rows, list, self.rows + self._skipped)
        rows, self.rows = rows[self.rows < 0 :], max(self.rows, 0)
        if set(map(len, rows)) - {width := len(self.names)}:
            place, row = next((n, row) for n, row in enumerate(rows) if len(row) != width)
            detail = (
                f"Row {self.rows + place + 1:,} has {counted(len(row), 'value')}, not {width:,}."
            )
            raise HalfspaceError("ragged_row", f"{detail} Write null for a missing value.")
        self.rows += len(rows)
        columns = enumerate(zip(*rows, strict=True))
        yield [self._series(n, c, verbatim) if self.source.wants(n) else None for n, c in columns]

    def _originals(self, place: int) -> Iterator[Any]:
        rows = islice(chain.from_iterable(self._blocks()), self._skipped, None)
        return (row[place] for row in rows)


class Objects(JsonTable):
    """For a model, the columns are the keys that it reads. Otherwise each new key adds one."""

    def __init__(self, blocks: Blocks, form: str, context: ReadContext) -> None:
        super().__init__(blocks, form, context)
        self.is_closed = context.expected is not None
        self.is_nested = False
        if context.expected:
            self.names += self._expected_keys(context.expected)
            context.limits.check_columns(len(self.names))
        self.places = {name: place for place, name in enumerate(self.names)}

    def _expected_keys(self, expected: Expected) -> list[str]:
        """Others are listed only where one is missing, to be suggested for it."""
        wanted, keys, start = expected.names | expected.echoed, dict[str, str](), 0
        for rows in self._blocks():
            found = dict.fromkeys(chain.from_iterable(self._flat(rows, start)))
            keys |= {key: loose(clean(key)) for key in found if key not in keys}
            start += len(rows)
            if wanted <= {*keys.values()} and not expected.takes_indexes:
                break
        ours = [
            key
            for key, spelling in keys.items()
            if spelling in wanted or (expected.takes_indexes and as_index(key) is not None)
        ]
        is_whole = ours and (expected.takes_indexes or wanted <= {*keys.values()})
        return ours if is_whole else [*dict.fromkeys([*ours, *islice(keys, _MOST_SUGGESTED)])]

    def begin(self) -> None:
        self.rows = self._whole = 0  # The second counts those that have every key.
        self._first: Set[str] = set()
        self._short: tuple[int, Set[str]] | None = None  # the first that lacks a key, and its keys

    def add(self, rows: list[Any], verbatim: Set[int]) -> Iterator[Batch]:
        rows = self._flat(rows, self.rows)
        self._first = self._first if self.rows else rows[0].keys()
        keys = () if self.is_closed else dict.fromkeys(chain.from_iterable(rows))
        if new := [key for key in keys if key not in self.places]:
            self.places |= {name: place for place, name in enumerate(new, len(self.names))}
            self.names += new
            self._whole, self._short = 0, (0, self._first) if self.rows else None
        if not self.names:
            raise no_rows()
        known = self.places.keys()
        short = [n for n, row in enumerate(rows) if not row.keys() >= known]
        self.count(len(rows), len(short), (short[0], rows[short[0]]) if short else None)
        step = _BATCH_CELLS // len(self.names) + 1
        for some in (rows[start : start + step] for start in range(0, len(rows), step)):
            present = {self.names[0], *chain.from_iterable(some)}
            yield [
                self._series(place, [row.get(name) for row in some], verbatim)
                if name in present
                else None
                for place, name in enumerate(self.names)
            ]

    def count(self, rows: int, short: int, first: tuple[int, dict[str, Any]] | None) -> None:
        """Add so many rows, of which some lack a key: the first of those at this place."""
        if first and not self._short:
            self._short = self.rows + first[0], first[1].keys()
        self.rows, self._whole = self.rows + rows, self._whole + rows - short
        self._context.limits.check_columns(len(self.names))
        self._context.check_size(8 * self.rows * len(self.names))

    def end(self) -> None:
        super().end()
        if self.is_nested:
            self.source.note("Nested objects became columns with dotted names.")
        if self._short and (absent := [name for name in self.names if name not in self._short[1]]):
            self.source.note(
                f"Absent keys are missing values in {counted(self.rows - self._whole, 'row')}: row "
                f"{self._short[0] + 1:,} has no {listing(absent, 3)}."
            )

    def _flat(self, rows: list[Any], start: int) -> list[dict[str, Any]]:
        self._require(rows, dict, start)
        if dict not in set(map(type, chain.from_iterable(map(dict.values, rows)))):
            return rows
        self.is_nested = True
        return [flatten(row) for row in rows]

    def _originals(self, place: int) -> Iterator[Any]:
        return (
            row.get(self.names[place]) for rows in self._blocks() for row in self._flat(rows, 0)
        )


def _is_header(rows: list[list[Any]], context: ReadContext) -> bool:
    if context.options.header is not None:
        return context.options.header
    if not (rows[0] and all(isinstance(cell, str) for cell in rows[0])):
        return False
    sample = [[json_cell_text(cell) for cell in row] for row in rows]
    return find_layout(sample, context).header == [cell.strip() for cell in rows[0]]
