"""Read a file or a data frame into a typed table."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from halfspace.arrays import Sparse
from halfspace.errors import counted
from halfspace.limits import Limits
from halfspace.tables.columns import Column, Notation
from halfspace.tables.formats.detection import refusing_damage
from halfspace.tables.inference.cleanup import column_names, is_empty, read_columns
from halfspace.tables.inference.notation import find_notation
from halfspace.tables.inference.notes import column_note, doubtful_comma
from halfspace.tables.inference.profiling import profile_column
from halfspace.tables.options import ReadOptions
from halfspace.tables.profile import ColumnProfile, Profile
from halfspace.tables.source import Opener, ReadContext, Source, no_rows
from halfspace.tables.table import Table

SPARSE_INPUT = "features"
_MOST_COLUMN_NOTES = 20


def read_table(opener: Opener, options: ReadOptions, limits: Limits) -> Table:
    context = ReadContext(options, limits)
    with refusing_damage(context):
        source = opener(context)
        columns, decimal = read_columns(source, context, source.categorical)
        table = _typed(source, columns, decimal, context)
    return table if source.block is None else _with_block(table, source.block, limits)


def _typed(source: Source, raw: list[Column], decimal: str | None, context: ReadContext) -> Table:
    places = _kept_places(source, raw)
    columns, profiles, notes = [], [], []
    has_header = source.read_as.get("header", False)
    for place, name in zip(places, column_names(source, places), strict=True):
        column = replace(raw[place], name=name)
        if place in source.categorical:
            column = replace(column, notation=Notation("word"))
        elif column.levels is not None:
            notation = find_notation(column, decimal, context.options)
            column = replace(column, notation=notation)
        elif decimal == ",":
            column = replace(column, notation=Notation(decimal=decimal))
        is_index = has_header and place == places[0] and not source.names[place].strip()
        profile = profile_column(column, context.limits.classes, is_index)
        if place in source.written:
            profile = structs.replace(profile, written=source.written[place])
        if column.levels is not None:
            doubt = doubtful_comma(column, source, raw)
            if doubt and profile.type == "number" and not profile.problem:
                profile = structs.replace(profile, problem=(doubt.code, doubt.detail))
            if note := column_note(column, profile):
                notes.append(note)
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
    if not source.human_layout:
        return list(range(len(columns)))
    if not any(source.names):
        places = list(range(places[0], places[-1] + 1))
    if len(places) < len(columns):
        source.notes.append(f"Skipped {counted(len(columns) - len(places), 'empty column')}.")
    return places


def _with_block(table: Table, block: Sparse, limits: Limits) -> Table:
    first = int(block.indices.min(initial=1) > 0)
    width = block.shape[1] - first
    if width > limits.columns:
        inputs = [ColumnProfile(SPARSE_INPUT, "sparse", width=width)]
    else:
        inputs = [ColumnProfile(str(first + place), "number") for place in range(width)]
    lengths, rows = np.unique(np.diff(block.indptr), return_counts=True)
    profile = structs.replace(
        table.profile,
        columns=(*table.profile.columns, *inputs),
        nonzeros=int(block.nnz),
        nonzeros_by_row=tuple(zip(lengths.tolist(), rows.tolist(), strict=True)),
        first_index=first,
    )
    return Table(profile, table.columns, block)
