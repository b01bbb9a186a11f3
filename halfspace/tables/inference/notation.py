"""Decide whether a column that was kept as text holds numbers, dates, codes or words."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from halfspace.tables.columns import WORDS, Notation
from halfspace.tables.inference.tally import Tally
from halfspace.tables.options import ReadOptions
from halfspace.tables.values.cells import (
    BOOLEANS,
    CLOCK,
    CODE,
    WHITESPACE,
    decimal_mark,
    is_code,
    is_missing_number,
    read_quantity,
)
from halfspace.tables.values.dates import date_order, first_year, is_date, needs_order

_LEVELS_JUDGED = 1000
_FEW_TIMES = 24


def own_notation(tally: Tally, decimal: str | None, options: ReadOptions) -> Notation:
    """The marks that the options state, or else that the column's own cells or its file show."""
    levels, order = tally.texts, options.dates
    sample = levels.gather_every(_step(tally)).to_list()
    if order is None and any(map(needs_order, sample[:20])):
        order = next(filter(None, map(date_order, tally.every_text())), None)
    elif order is None and any(map(is_date, sample[:20])):
        order = date_order(levels)
    return replace(
        WORDS,
        decimal=options.decimal or decimal_mark(sample) or decimal,
        order=order,
    )


def _step(tally: Tally) -> int:
    """Judging the commonest levels and an even spread of the rest keeps a million ids cheap."""
    return len(tally.counts) // _LEVELS_JUDGED + 1


def find_notation(tally: Tally, decimal: str | None, options: ReadOptions) -> Notation:
    levels, frequency, step = tally.texts.str.strip_chars(WHITESPACE), tally.counts, _step(tally)
    judged = np.arange(len(levels)) % step == 0
    # A level of the spread stands for several. One that is judged for being common does not.
    weights = np.where(judged, frequency * round(step / tally.share), 0)
    common = np.argsort(-frequency, kind="stable")[: _LEVELS_JUDGED // 2]
    common = common[(frequency[common] >= step / tally.share) | tally.is_common[common]]
    weights[common] = frequency[common]
    counts: Counter[str] = Counter()
    for text, count in zip(levels.filter(weights > 0), weights[weights > 0].tolist(), strict=True):
        if not is_missing_number(text):
            counts[text] += count
    if not counts:
        return Notation()
    if all(text.lower() in BOOLEANS for text in counts):
        return Notation("code")  # Unlike words, these leave NA to mean a missing value.
    if not any(character.isdigit() for text in counts for character in text[:24]):
        return WORDS
    marks = own_notation(tally, decimal, options)
    dates = {text for text in counts if is_date(text)}
    if _prevail(dates, counts):
        return Notation("date", order=marks.order, first_year=first_year(levels, marks.order))
    quantities = {text: found for text in counts if (found := read_quantity(text, marks.decimal))}
    units: Counter[str] = Counter()
    for text, (_, unit) in quantities.items():
        units[unit] += counts[text]
    unit = max(units, key=units.__getitem__, default="")
    numbers = {text for text, found in quantities.items() if found[1] in ("", unit)}
    if unit == CLOCK and len(numbers) <= _FEW_TIMES:  # Slots, or ratios such as 16:10.
        return WORDS
    whole = all(quantities[text][0].is_integer() for text in numbers)
    if whole and quantities and any(map(_has_code, tally.every_text())):
        return Notation("code") if len(numbers) == len(counts) else WORDS
    return Notation("number", marks.decimal, unit) if _prevail(numbers, counts) else WORDS


def _has_code(cells: pl.Series) -> bool:
    cells = cells.str.strip_chars()
    return any(map(is_code, cells.filter(cells.str.contains(CODE))))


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
