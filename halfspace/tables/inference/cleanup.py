"""From a source to stored columns: the decimal mark, and blank and repeated names."""

from collections.abc import Set
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from halfspace.errors import counted, quote
from halfspace.overlap import in_threads
from halfspace.tables.collecting import collect
from halfspace.tables.columns import Column, as_text
from halfspace.tables.dataset import Dataset
from halfspace.tables.inference.tally import Tally
from halfspace.tables.parts import Storage
from halfspace.tables.source import ReadContext, Source
from halfspace.tables.values.cells import clean, decimal_mark

_LEVELS_JUDGED = 2000


class Collected(NamedTuple):
    """A source's wanted columns, unnamed and untyped."""

    dataset: Dataset
    tallies: dict[int, Tally]  # by place, of those that are not plain numbers
    decimal: str | None  # where anything shows it


def read_columns(
    source: Source, context: ReadContext, storage: Storage, verbatim: Set[int]
) -> Collected:
    def read(decimal: str | None) -> Collected:
        dataset = collect(source, context, storage, decimal, verbatim)
        return Collected(dataset, tally_columns(dataset, context.limits.classes), decimal)

    decimal = context.options.decimal or source.decimal
    if decimal is None and context.expected and source.read_as.get("delimiter", ",") != ",":
        decimal = context.expected.decimal
    found = read(decimal)
    if decimal is None:
        levels = (_with_marks(tally.texts) for tally in found.tallies.values())
        decimal = decimal_mark(chain.from_iterable(levels))
        found = read(decimal) if decimal == "," else found._replace(decimal=decimal)
    return found


def _with_marks(levels: pl.Series) -> list[str]:
    levels = levels.head(_LEVELS_JUDGED)
    return levels.filter(levels.str.contains(r"[.,，．]\d")).to_list()


def tally_columns(dataset: Dataset, fewest: int) -> dict[int, Tally]:
    texts = dataset.having(lambda column: not column.is_plain)
    places = [column.place for column in texts.layout.columns]
    tallies = [Tally(len(places), fewest, partial(dataset.cells, place)) for place in places]
    for table in texts.tables() if places else ():
        pairs = zip(tallies, table.columns, strict=True)
        in_threads([partial(t.add, pl.Series(column.values)) for t, column in pairs], table.is_long)
    return dict(zip(places, tallies, strict=True))


def empty_places(dataset: Dataset) -> set[int]:
    """The places of the columns that have nothing but blanks."""
    empty = {each.place for each in dataset.layout.columns}
    for table in dataset.tables() if empty else ():
        for stored, column in zip(dataset.layout.columns, table.columns, strict=True):
            if stored.place in empty and not _is_empty(column):
                empty.remove(stored.place)
        if not empty:
            break
    return empty


def _is_empty(column: Column) -> bool:
    if isinstance(column.values, pl.Series):
        return (as_text(column.values).str.strip_chars() == "").all()
    return bool(np.isnan(column.numbers(column.notation)).all())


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
