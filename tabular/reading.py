"""Read an uploaded file into a typed table."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tabular.arrays import Sparse
from tabular.cells import is_plain_number, read_quantity, reads_both_ways
from tabular.columns import Column, Notation
from tabular.errors import counted, quote
from tabular.notation import find_notation
from tabular.opening import open_source, refusing_damage
from tabular.options import Limits, ReadOptions
from tabular.profile import ColumnProfile, Profile
from tabular.profiling import profile_column
from tabular.source import Request, Source, no_rows
from tabular.table import Table
from tabular.tidying import column_names, gather, is_empty

SPARSE_INPUT = "features"
_MOST_COLUMN_NOTES = 20


def read_table(path: Path, options: ReadOptions, limits: Limits) -> Table:
    """Read the file at `path`. Unpacked and re-encoded copies are left beside it."""
    request = Request(options, limits)
    with refusing_damage(request):
        source = open_source(path, request)
        columns, decimal = gather(source, request, source.categorical)
        table = _typed(source, columns, decimal, request)
    return table if source.block is None else _with_block(table, source.block, limits)


def _typed(source: Source, raw: list[Column], decimal: str | None, request: Request) -> Table:
    places = _kept_places(source, raw)
    columns, profiles, notes = [], [], []
    has_header = source.read_as.get("header", False)
    for place, name in zip(places, column_names(source, places), strict=True):
        column = replace(raw[place], name=name)
        if place in source.categorical:
            column = replace(column, notation=Notation("word"))
        elif column.levels is not None:
            notation = find_notation(column, decimal, request.options.dates)
            column = replace(column, notation=notation)
        elif decimal == ",":
            column = replace(column, notation=Notation(decimal=decimal))
        is_index = has_header and place == places[0] and not source.names[place].strip()
        profile = profile_column(column, request.limits.classes, is_index)
        if place in source.written:
            profile = replace(profile, written=source.written[place])
        if column.levels is not None:
            profile, remarks = _remarks(column, profile, source, raw)
            notes += remarks
        columns.append(column)
        profiles.append(profile)
    if len(notes) > _MOST_COLUMN_NOTES:
        notes[_MOST_COLUMN_NOTES:] = [f"{len(notes) - _MOST_COLUMN_NOTES:,} more such notes."]
    if decimal == ",":
        source.read_as["decimal"] = decimal
    summary = Profile(
        len(raw[0].values), tuple(profiles), source.read_as, (*source.notes, *notes), source.label
    )
    return Table(summary, tuple(columns))


def _kept_places(source: Source, columns: list[Column]) -> list[int]:
    """All but the empty unnamed columns. With no names at all, inner ones keep their place."""
    places = [n for n, name in enumerate(source.names) if name.strip() or not is_empty(columns[n])]
    if not places:
        raise no_rows()
    if not source.by_hand:
        return list(range(len(columns)))
    if not any(source.names):
        places = list(range(places[0], places[-1] + 1))
    if len(places) < len(columns):
        source.notes.append(f"Skipped {counted(len(columns) - len(places), 'empty column')}.")
    return places


def _remarks(
    column: Column, profile: ColumnProfile, source: Source, others: list[Column]
) -> tuple[ColumnProfile, list[str]]:
    """What the user should know about the reading of a column of text."""
    notation, levels, subject = column.notation, column.levels or (), f"Column {quote(column.name)}"
    if profile.problem:
        return profile, [profile.problem[1]]
    if notation.kind == "date":
        first = {"dmy": " with the day first", "mdy": " with the month first"}
        return profile, [f"{subject} holds dates{first[notation.order]}."] if notation.order else []
    if notation.kind != "number":
        sample = levels[:200]
        mixed = 2 * sum(read_quantity(level, None) is not None for level in sample) > len(sample)
        if notation.kind == "word" and mixed and not all(map(is_plain_number, sample)):
            return profile, [f"{subject} mixes numbers with other text, so it is a category."]
        return profile, []
    doubtful = None if notation.decimal else next(filter(reads_both_ways, levels), None)
    could_be_commas = "," in (doubtful or "") and source.read_as.get("delimiter", ",") != ","
    if could_be_commas and not any(map(_has_fractions, others)):
        detail = (
            f"{subject}: the comma in {quote(doubtful)} could mark decimals or thousands. "
            "Send the file with ?decimal=, or ?decimal=. to say which is the decimal mark."
        )
        return replace(profile, problem=("ambiguous_numbers", detail)), [detail]
    dressed = (level for level in levels if not is_plain_number(level.strip()))
    example = doubtful or next((each for each in dressed if read_quantity(each, None)), None)
    if example is None:
        return profile, []
    value = f"{notation.read(example):.15g}"
    remedy = " If that is wrong, name the decimal mark with ?decimal=." if doubtful else ""
    return profile, [f"{subject} holds numbers: {quote(example)} is read as {value}.{remedy}"]


def _has_fractions(column: Column) -> bool:
    return column.levels is None and bool((column.values > np.floor(column.values)).any())


def _with_block(table: Table, block: Sparse, limits: Limits) -> Table:
    first = int(block.indices.min(initial=1) > 0)
    width = block.shape[1] - first
    if width > limits.columns:
        inputs = [ColumnProfile(SPARSE_INPUT, "sparse", width=width)]
    else:
        inputs = [ColumnProfile(str(first + place), "number") for place in range(width)]
    lengths, rows = np.unique(np.diff(block.indptr), return_counts=True)
    profile = replace(
        table.profile,
        columns=(*table.profile.columns, *inputs),
        nonzeros=int(block.nnz),
        nonzeros_by_row=tuple(zip(lengths.tolist(), rows.tolist(), strict=True)),
        first_index=first,
    )
    return Table(profile, table.columns, block)
