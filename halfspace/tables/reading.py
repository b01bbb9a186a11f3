"""Read a file or a data frame into a typed dataset."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from msgspec import structs

from halfspace.errors import counted
from halfspace.limits import Limits
from halfspace.tables.columns import WORDS, Notation
from halfspace.tables.dataset import Dataset, StoredColumn
from halfspace.tables.formats.detection import refusing_damage
from halfspace.tables.inference.cleanup import Collected, column_names, empty_places, read_columns
from halfspace.tables.inference.notation import find_notation
from halfspace.tables.inference.notes import column_note, doubtful_comma, doubtful_numbers
from halfspace.tables.inference.profiling import profile_columns
from halfspace.tables.parts import Storage
from halfspace.tables.profile import ColumnProfile, Profile
from halfspace.tables.source import Opener, ReadContext, Source, no_rows

SPARSE_INPUT = "features"
_MOST_COLUMN_NOTES = 20


def read_dataset(opener: Opener, context: ReadContext, storage: Storage) -> Dataset:
    """Its parts are written to `storage`, and it reads them from there."""
    with refusing_damage(context):
        source = opener(context)
        words = {place for place, each in source.declared.items() if each.kind == "word"}
        collected = read_columns(source, context, storage, words)
        dataset = collected.dataset.with_columns(_typed(source, collected, context))
        profile = _profile(source, collected, dataset, context)
    if source.indexed:
        profile = _with_block(profile, dataset, context.limits)
    return Dataset(profile, dataset.layout, dataset.part)


def _typed(source: Source, collected: Collected, context: ReadContext) -> list[StoredColumn]:
    places, decimal, columns = _kept_places(source, collected), collected.decimal, []
    for place, name in zip(places, column_names(source, places), strict=True):
        tally = collected.tallies.get(place)
        if tally and place in source.declared:
            notation = source.declared[place]
        elif tally:
            notation = find_notation(tally, decimal, context.options)
        else:
            notation = Notation(decimal="," if decimal == "," else None)
        columns.append(StoredColumn(name, place, not tally, notation))
    return columns


def _profile(
    source: Source, collected: Collected, dataset: Dataset, context: ReadContext
) -> Profile:
    columns, profiles, notes = dataset.layout.columns, [], []
    first = columns[0].place
    index = first if source.read_as.get("header") and not source.names[first].strip() else None
    found = profile_columns(
        dataset, collected.tallies, context.limits.classes, index, source.line_of
    )
    for column, profile in zip(columns, found, strict=True):
        if column.place in source.written:
            profile = structs.replace(profile, written=source.written[column.place])
        may_doubt = profile.type == "number" and not profile.problem
        if may_doubt and (doubt := doubtful_comma(column, source, collected)):
            profile = structs.replace(profile, problem=(doubt.code, doubt.detail))
        tally = collected.tallies.get(column.place)
        if may_doubt and tally and not context.options.decimal and doubtful_numbers(tally):
            profile = structs.replace(profile, mark_is_guessed=True)
        is_declared = source.declared.get(column.place) == WORDS  # So there is nothing to doubt.
        if tally and (note := profile.note if is_declared else column_note(column, tally, profile)):
            notes.append(note)
        profiles.append(profile)
    if len(notes) > _MOST_COLUMN_NOTES:
        notes[_MOST_COLUMN_NOTES:] = [f"{len(notes) - _MOST_COLUMN_NOTES:,} more such notes."]
    if collected.decimal == ",":
        source.read_as["decimal"] = collected.decimal
    return Profile(
        dataset.rows, (*profiles,), source.read_as, (*source.notes, *notes), source.label
    )


def _kept_places(source: Source, collected: Collected) -> list[int]:
    """All but the empty unnamed columns. With no names at all, inner ones keep their place."""
    names = source.names
    empty = empty_places(collected.dataset.having(lambda each: not names[each.place].strip()))
    if not (places := [place for place in range(len(names)) if place not in empty]):
        raise no_rows()
    if not source.human_layout:
        return list(range(len(names)))
    if not any(names):
        places = list(range(places[0], places[-1] + 1))
    if len(places) < len(names):
        source.notes.append(f"Skipped {counted(len(names) - len(places), 'empty column')}.")
    return places


def _with_block(profile: Profile, dataset: Dataset, limits: Limits) -> Profile:
    first, by_length = 1, Counter[int]()
    for table in dataset.with_columns(()).tables():
        assert table.block is not None
        first = int(table.block.indices.min(initial=first))
        lengths, rows = np.unique(np.diff(table.block.indptr), return_counts=True)
        by_length.update(dict(zip(lengths.tolist(), rows.tolist(), strict=True)))
    return with_indexes(profile, range(first, dataset.layout.block_width), by_length, limits)


def with_indexes(
    profile: Profile, indexes: range, by_length: Mapping[int, int], limits: Limits
) -> Profile:
    """`by_length` counts the rows of LIBSVM data by their non-zeros."""
    if len(indexes) > limits.columns:
        inputs = [ColumnProfile(SPARSE_INPUT, "sparse", width=len(indexes))]
    else:
        inputs = [ColumnProfile(str(index), "number") for index in indexes]
    return structs.replace(
        profile,
        columns=(*profile.columns, *inputs),
        nonzeros=sum(length * rows for length, rows in by_length.items()),
        nonzeros_by_row=tuple(sorted(by_length.items())),
        first_index=indexes.start,
    )
