"""Leave out the totals and remarks that end a table which was laid out for people."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from halfspace.arrays import Floats
from halfspace.errors import counted, quote
from halfspace.tables.columns import Notation
from halfspace.tables.source import Batch, Expected, Source, batch_rows
from halfspace.tables.values.cells import cell_text, is_missing_number, read_quantity

_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_MOST_CLOSING_ROWS = 10


def without_closing_rows(
    batches: Iterable[Batch], source: Source, decimal: str | None, expected: Expected | None
) -> Iterator[Batch]:
    """Holds back the last batches until it is known that they are the last."""
    held, rows = deque[Batch](), 0
    for batch in batches:
        held.append(batch)
        rows += batch_rows(batch)
        while sum(map(batch_rows, held)) - batch_rows(held[0]) > _MOST_CLOSING_ROWS:
            yield held.popleft()
    end, first, whole = rows, "", sum(map(batch_rows, held)) == rows
    while end > max(2, rows - _MOST_CLOSING_ROWS) and len(source.names) > 1:
        cells = _last_cells(held[-1])
        place = next((place for place, cell in enumerate(cells) if cell), 0)
        cell = cells[place]
        if read_quantity(cell, decimal) or is_missing_number(cell):
            break
        if expected and expected.is_value(cell):  # Such as a rating of "Average".
            break
        if _TOTAL.fullmatch(cell):
            closes = "" in cells or _holds_a_sum(source, end - 1, cells, Notation(decimal=decimal))
        else:
            closes = not expected and len(cells) > 2 and not any(cells[1:])
        # It is read again only if the batches in hand do not settle it.
        everything = held if whole else source.batches(frozenset())
        if not closes or _recurs(held, place, cell) or _recurs(everything, place, cell):
            break
        end, first = end - 1, cell
        shorter = [None if each is None else each.head(-1) for each in held.pop()]
        if batch_rows(shorter):
            held.append(shorter)
    if end < rows:
        skipped = counted(rows - end, "closing row")
        source.note(f"Skipped {skipped} of totals or remarks: {quote(first)}.")
    if expected and held and not any(_last_cells(held[-1])):
        source.note("The file ends in a row of empty cells. Each such row gets an answer.")
    yield from held


def _last_cells(batch: Batch) -> list[str]:
    return [cell_text(None if cells is None else cells[-1]).strip() for cells in batch]


def _recurs(batches: Iterable[Batch], place: int, cell: str) -> bool:
    columns = (batch[place] for batch in filter(batch_rows, batches))
    texts = (cells for cells in columns if cells is not None and cells.dtype == pl.String)
    return sum((cells.str.strip_chars() == cell).sum() for cells in texts) > 1


def _holds_a_sum(source: Source, row: int, cells: list[str], notation: Notation) -> bool:
    """Whether a cell of this row is the sum of those above it, for which all are read again."""

    def numbers(column: pl.Series) -> Floats:
        return column.to_numpy() if column.dtype == pl.Float64 else notation.read_all(column)

    stated = np.array([*map(notation.read, cells)])
    places, sums = np.flatnonzero(np.isfinite(stated)).tolist(), np.zeros(len(cells))
    for batch in filter(batch_rows, source.batches(frozenset())):
        for place in places:
            if (column := batch[place]) is not None:
                sums[place] += np.nansum(numbers(column)[: max(row, 0)])
        row -= batch_rows(batch)
    return bool(np.isclose(sums[places], stated[places]).any())
