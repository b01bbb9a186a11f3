"""Decide whether a column that was kept as text holds numbers, dates, codes or words."""

from collections import Counter
from dataclasses import replace

import numpy as np

from halfspace.tables.columns import Column, Notation
from halfspace.tables.options import ReadOptions
from halfspace.tables.values.cells import (
    BOOLEANS,
    CLOCK,
    decimal_mark,
    is_code,
    is_missing_number,
    read_quantity,
)
from halfspace.tables.values.dates import date_order, first_year, is_date

_LEVELS_JUDGED = 2000
_FEW_TIMES = 24
_WORDS = Notation("word")


def own_notation(column: Column, decimal: str | None, options: ReadOptions) -> Notation:
    """The marks that the options state, or else that the column's own cells or its file show."""
    levels, order = column.levels or (), options.dates
    sample = levels[:: len(levels) // _LEVELS_JUDGED + 1]
    has_dates = order is None and any(map(is_date, sample[:20]))
    return replace(
        _WORDS,
        decimal=options.decimal or decimal_mark(sample) or decimal,
        order=date_order(levels) if has_dates else order,
    )


def find_notation(column: Column, decimal: str | None, options: ReadOptions) -> Notation:
    levels = column.levels or ()
    frequency = np.bincount(column.values, minlength=len(levels)).tolist()
    # Judging the commonest levels and an even spread of the rest keeps a million ids cheap.
    step = len(levels) // _LEVELS_JUDGED + 1
    counts: Counter[str] = Counter()
    for place, count in enumerate(frequency):
        if (place % step == 0 or count >= step) and not is_missing_number(levels[place]):
            counts[levels[place].strip()] += count * (step if count < step else 1)
    if not counts:
        return Notation()
    if all(text.lower() in BOOLEANS for text in counts):
        return Notation("code")  # Unlike words, these leave NA to mean a missing value.
    if not any(character.isdigit() for text in counts for character in text[:24]):
        return _WORDS
    marks = own_notation(column, decimal, options)
    dates = {text for text in counts if is_date(text)}
    if _prevail(dates, counts):
        return Notation("date", order=marks.order, first_year=first_year(dates, marks.order))
    quantities = {text: found for text in counts if (found := read_quantity(text, marks.decimal))}
    units: Counter[str] = Counter()
    for text, (_, unit) in quantities.items():
        units[unit] += counts[text]
    unit = max(units, key=units.__getitem__, default="")
    numbers = {text for text, found in quantities.items() if found[1] in ("", unit)}
    if unit == CLOCK and len(numbers) <= _FEW_TIMES:  # Slots, or ratios such as 16:10.
        return _WORDS
    whole = all(quantities[text][0].is_integer() for text in numbers)
    if whole and any(is_code(level.strip()) for level in levels):
        return Notation("code") if len(numbers) == len(counts) else _WORDS
    return Notation("number", marks.decimal, unit) if _prevail(numbers, counts) else _WORDS


def _prevail(values: set[str], counts: Counter[str]) -> bool:
    """Whether the cells that are not `values` are strays, and not categories beside them."""
    good = sum(counts[text] for text in values)
    strays, kinds = counts.total() - good, len(counts) - len(values)
    if good <= strays:
        return False
    # As in 1, 2, 3, "4+": a few values that all recur.
    is_scale = len(values) <= 10 and good >= 2 * len(values) and strays >= 2 * kinds
    if is_scale and 20 * strays >= counts.total():
        return False
    return strays <= max(3, counts.total() // 10) or (kinds <= 3 and len(values) > 10)
