"""Read a file of rows to be scored. The model's types rule, so nothing is typed afresh."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from halfspace.errors import HalfspaceError, counted, listing, quote, suggestion
from halfspace.features.encoder import Encoded, Encoder
from halfspace.tables.collecting import collect
from halfspace.tables.columns import Notation, as_text
from halfspace.tables.dataset import Dataset, StoredColumn
from halfspace.tables.formats.detection import refusing_damage
from halfspace.tables.inference.cleanup import Collected, column_names, empty_places, read_columns
from halfspace.tables.inference.notation import own_notation
from halfspace.tables.inference.notes import doubtful_comma
from halfspace.tables.parts import Storage
from halfspace.tables.source import Expected, Opener, ReadContext, Source
from halfspace.tables.table import Table, find_columns
from halfspace.tables.values.cells import as_index, clean
from halfspace.tables.values.spelling import Spellings, loose

_CHUNK_VALUES = 1 << 22
_VALUES_PER_BYTE = 4  # of text


@dataclass(frozen=True)
class Batch:
    notes: tuple[str, ...]
    echo: dict[str, Iterable[Any]]  # each echoed column's cells, read as they are asked for
    dataset: Dataset
    _encoder: Encoder

    @property
    def rows(self) -> int:
        return self.dataset.rows

    def chunks(self) -> Iterator[Encoded]:
        noted: set[str] = set()
        for table in self.dataset.tables():
            yield from (chunk for _, chunk in encoded_chunks(self._encoder, table, noted))


class Outcomes(NamedTuple):
    """The names of the columns that are read for an evaluation. The file may lack the weights."""

    label: str
    weight: str | None


def encoded_chunks(
    encoder: Encoder, table: Table, noted: set[str]
) -> Iterator[tuple[slice, Encoded]]:
    """Encode a table a chunk at a time. A column gets one note in all: `noted` keeps track."""
    subjects = [each.subject for each in encoder.columns]
    texts = table.find([each.name for each in encoder.worded])
    size = sum(each.text_bytes for each in texts) * _VALUES_PER_BYTE // max(1, table.rows)
    step = max(1, _CHUNK_VALUES // (encoder.row_values + size))
    for start in range(0, table.rows, step):
        rows = slice(start, min(start + step, table.rows))
        chunk = encoder.encode_table(table, None if step >= table.rows else np.r_[rows])
        topics = {next(filter(note.startswith, subjects), ""): note for note in chunk.notes}
        yield rows, chunk._replace(notes=[n for topic, n in topics.items() if topic not in noted])
        noted.update(topics)


def read_batch(
    opener: Opener,
    context: ReadContext,
    storage: Storage,
    encoder: Encoder,
    echo: Sequence[str],
    outcomes: Outcomes | None = None,
) -> Batch:
    """Only the columns that are used or echoed, and any outcomes, are read into `storage`."""
    context = replace(context, expected=_expected(encoder, [*echo, *filter(None, outcomes or ())]))
    with refusing_damage(context):
        source = opener(context)
        names = _names(source, encoder, context, storage)
        echoed = {name: _echo_place(name, names) for name in echo}
        used = _used_places(source, encoder, names)
        used |= _outcome_places(source, outcomes, names) if outcomes else {}
        as_written = {each.name for each in encoder.columns if not each.is_numeric}
        exact = {place for name, place in used.items() if name in as_written}
        verbatim = {*exact, *(() if source.originals else echoed.values())}
        source.wanted = {*used.values(), *verbatim}
        collected = read_columns(source, context, storage, verbatim)
        # The model's levels say which words are values. A label's are as the file declares.
        exact |= {place for place, each in source.declared.items() if each.exact}
        chosen = [
            _stored_column(collected, name, n, n in exact, context) for name, n in used.items()
        ]
        unsettled = {e.name for e in encoder.columns if e.kind == "number" and e.decimal is None}
        for column in chosen:
            if column.name in unsettled and (doubt := doubtful_comma(column, source, collected)):
                raise doubt
    originals = source.originals or partial(_cells, collected.dataset)
    cells = {name: originals(place) for name, place in echoed.items()}
    return Batch(tuple(source.notes), cells, collected.dataset.with_columns(chosen), encoder)


def _expected(encoder: Encoder, echo: Sequence[str]) -> Expected:
    categories = [each for each in encoder.columns if each.kind == "category"]

    def is_level(cell: str) -> bool:
        return any(each.spellings.find(cell) is not None for each in categories[:50])

    has_commas = any(each.decimal == "," for each in encoder.columns)
    names = frozenset(loose(each.name) for each in encoder.columns)
    echoed = frozenset(loose(clean(name)) for name in echo)
    return Expected(names, is_level, "," if has_commas else None, echoed, bool(encoder.indexes))


def _names(source: Source, encoder: Encoder, context: ReadContext, storage: Storage) -> list[str]:
    """The name of each of the file's columns; "" for one that is only a stray separator."""
    width = len(source.names)
    if source.indexed or any(source.names[: width - (source.label is not None)]):
        return column_names(source, list(range(width)))
    if source.label is not None:
        return [*_by_position(encoder, width - 1, False), ""]
    if source.human_layout and width > 1:
        fits = [_orders(encoder).get(count) for count in (width, width - 1)]
        # A separator at the end of each line, or a last column that is empty throughout?
        if fits[1] and (fits[0] is None or fits[0][:-1] != fits[1]):
            source.wanted = {width - 1}
            if empty_places(collect(source, context, storage, None, set())):
                if fits[0] is None:
                    return [*fits[1], ""]
                raise HalfspaceError(
                    "wrong_width",
                    "Every row ends in an empty cell, which could be a missing value or a stray "
                    "separator. Add a header that names the columns.",
                )
    names = _by_position(encoder, width, source.human_layout)
    source.notes.append(f"The file has no header, so its columns are taken as {listing(names)}.")
    return names


def _orders(encoder: Encoder) -> dict[int, list[str]]:
    """For each width that a file with no header may have, the names of its columns."""
    whole = list(encoder.file_columns)
    unlabelled = [name for name in whole if name != encoder.label]
    return {len(each): each for each in (whole, unlabelled, [e.name for e in encoder.inputs])}


def _by_position(encoder: Encoder, width: int, may_have_header: bool) -> list[str]:
    if not encoder.columns:
        detail = 'This model takes a LIBSVM file, or JSON objects such as {"17": 1.0}.'
        raise HalfspaceError("wrong_width", detail)
    names = _orders(encoder).get(width)
    if names is None:
        inputs = [each.name for each in encoder.inputs]
        remedy = " If its first row is a header, send it with ?header=true." * may_have_header
        raise HalfspaceError(
            "wrong_width",
            f"The file has {counted(width, 'column')} and no header, where the model takes "
            f"{len(inputs):,}: {listing(inputs)}.{remedy}",
        )
    return names


def _used_places(source: Source, encoder: Encoder, names: list[str]) -> dict[str, int]:
    """Where in the file each column is that the model reads."""
    wanted = [each.name for each in encoder.columns]
    if source.indexed:
        find_columns([name for name in wanted if as_index(name) is None], [])
        return {}
    if encoder.indexes is not None:
        found = {name: place for place, name in enumerate(names) if as_index(name) is not None}
        if found:
            return found
        wanted = wanted or [str(encoder.indexes[0])]
    given = Counter(map(clean, source.names))
    for name in wanted:
        if given[name] > 1 and f"{name}_2" not in encoder.file_columns:
            detail = f"The file has {given[name]} columns named {quote(name)}. Keep one of them."
            raise HalfspaceError("duplicate_column", detail)
    return dict(zip(wanted, find_columns(wanted, names), strict=True))


def _outcome_places(source: Source, outcomes: Outcomes, names: list[str]) -> dict[str, int]:
    spellings, (label, weight) = Spellings(names), outcomes
    if (place := spellings.find(label)) is None and source.label is not None:
        place = source.names.index(source.label)
    if place is None:
        detail = f"The file needs the label {quote(label)}. {suggestion(label, names)}"
        raise HalfspaceError("missing_column", detail)
    found = spellings.find(weight) if weight else None
    return {label: place} | ({weight: found} if weight and found is not None else {})


def _echo_place(name: str, names: list[str]) -> int:
    place = Spellings(names).find(name)
    if place is None:
        detail = f"echo names {quote(name)}, which is no column. {suggestion(name, names)}"
        raise HalfspaceError("unknown_column", detail)
    return place


def _cells(dataset: Dataset, place: int) -> Iterator[str]:
    for cells in dataset.cells(place):
        yield from as_text(cells).to_list()


def _stored_column(
    collected: Collected, name: str, place: int, exact: bool, context: ReadContext
) -> StoredColumn:
    tally = collected.tallies.get(place)
    notation = own_notation(tally, collected.decimal, context.options) if tally else Notation()
    return StoredColumn(name, place, not tally, replace(notation, exact=exact))
