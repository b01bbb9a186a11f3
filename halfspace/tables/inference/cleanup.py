"""From a source to named columns: the decimal mark, closing rows, blank and repeated names."""

import re
from collections.abc import Set
from itertools import chain, islice

import numpy as np

from halfspace.errors import counted, quote
from halfspace.tables.collecting import collect
from halfspace.tables.columns import Column, Notation
from halfspace.tables.source import Expected, ReadContext, Source, no_rows
from halfspace.tables.values.cells import clean, decimal_mark, is_missing_number, read_quantity

_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_MOST_CLOSING_ROWS = 10
_LEVELS_JUDGED = 2000


def read_columns(
    source: Source, context: ReadContext, verbatim: Set[int]
) -> tuple[list[Column], str | None]:
    """The source's columns, unnamed, and its decimal mark where anything shows it."""
    decimal = context.options.decimal or source.decimal
    if decimal is None and context.expected and source.read_as.get("delimiter", ",") != ",":
        decimal = context.expected.decimal
    columns = collect(source, decimal, verbatim, context.limits)
    if not columns or not len(columns[0].values):
        raise no_rows()
    if decimal is None:
        levels = (islice(column.levels or (), _LEVELS_JUDGED) for column in columns)
        decimal = decimal_mark(chain.from_iterable(levels))
        if decimal == ",":
            columns = collect(source, decimal, verbatim, context.limits)
    if source.human_layout:
        columns = _without_closing_rows(columns, decimal, source.notes, context.expected)
    return columns, decimal


def _without_closing_rows(
    columns: list[Column], decimal: str | None, notes: list[str], expected: Expected | None
) -> list[Column]:
    rows = end = len(columns[0].values)
    first = ""
    while end > max(2, rows - _MOST_CLOSING_ROWS) and len(columns) > 1:
        cells = [column.cell(end - 1).strip() for column in columns]
        place = next((place for place, cell in enumerate(cells) if cell), 0)
        column, cell = columns[place], cells[place]
        if column.levels is None or (column.values == column.values[end - 1]).sum() > 1:
            break
        if expected and expected.is_value(cell):  # Such as a rating of "Average".
            break
        if _TOTAL.fullmatch(cell):
            closes = "" in cells or any(_is_sum(each, end - 1, decimal) for each in columns)
        else:
            alone = not expected and len(cells) > 2 and not any(cells[1:])
            closes = alone and read_quantity(cell, decimal) is None and not is_missing_number(cell)
        if not closes:
            break
        end, first = end - 1, cell
    if end == rows:
        return columns
    notes.append(
        f"Skipped {counted(rows - end, 'closing row')} of totals or remarks: {quote(first)}."
    )
    return [_head(column, end) for column in columns]


def _is_sum(column: Column, row: int, decimal: str | None) -> bool:
    numbers = column.numbers(Notation(decimal=decimal))
    return bool(np.isfinite(numbers[row]) and np.isclose(np.nansum(numbers[:row]), numbers[row]))


def _head(column: Column, rows: int) -> Column:
    if column.levels is None:
        return Column(column.name, column.values[:rows], divisor=column.divisor)
    used, codes = np.unique(column.values[:rows], return_inverse=True)
    return Column(column.name, codes.astype(np.int32), [column.levels[int(n)] for n in used])


def is_empty(column: Column) -> bool:
    if column.levels is None:
        return not column.cell(0) and bool(np.isnan(column.plain()).all())
    return not any(map(str.strip, column.levels))


def column_names(source: Source, places: list[int]) -> list[str]:
    """A distinct name for each column at `places`: c1, c2, … where there is none."""
    given = [clean(source.names[place]) for place in places]
    taken, used = set(given), set()
    names, renamed = [], []
    suffixes: dict[str, int] = {}
    for number, wanted in enumerate(given, 1):
        name = stem = wanted or f"c{number}"
        while name in used or (name != wanted and name in taken):
            suffixes[stem] = suffixes.get(stem, 1) + 1
            name = f"{stem}_{suffixes[stem]}"
        if wanted and name != wanted:
            renamed.append(f"{quote(wanted)} to {quote(name)}")
        used.add(name)
        names.append(name)
    if renamed:
        source.notes.append(
            f"Renamed {counted(len(renamed), 'column')} whose name was taken: "
            f"{', '.join(renamed[:5])}."
        )
    return names
