"""Write a source's batches as parts: plain numbers packed, and all else as it came.

A batch's columns are laid end to end and parsed as one Series, so the number of calls to polars
does not grow with the number of columns.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfspace.arrays import Floats
from halfspace.overlap import read_ahead
from halfspace.tables.columns import Column
from halfspace.tables.dataset import Dataset, Layout, StoredColumn
from halfspace.tables.inference.closing import without_closing_rows
from halfspace.tables.parts import Part, Storage, write_part
from halfspace.tables.profile import Profile
from halfspace.tables.source import Batch, IndexedBatch, ReadContext, Source, batch_rows, no_rows
from halfspace.tables.values.cells import EXACT_INTEGERS, LARGEST, SPARE_ZERO, are_missing_numbers
from halfspace.tables.values.packing import Packer

_FIRST_ROWS = 512


def collect(
    source: Source, context: ReadContext, storage: Storage, decimal: str | None, verbatim: Set[int]
) -> Dataset:
    """The source's wanted columns, not yet named or typed."""
    texts = set(verbatim)
    while True:
        storage.clear()
        batches: Iterable[Batch] = filter(batch_rows, source.batches(frozenset(texts)))
        if source.human_layout:
            batches = without_closing_rows(batches, source, decimal, context.expected)
        layout = _one_pass(source, read_ahead(batches), context, storage, decimal, texts)
        if layout is not None:
            return Dataset.of(Profile(sum(layout.part_rows), (), {}), layout, storage.read)


def _one_pass(
    source: Source,
    batches: Iterable[Batch],
    context: ReadContext,
    storage: Storage,
    decimal: str | None,
    texts: set[int],
) -> Layout | None:
    """Add to `texts` the columns that are not plain numbers. None if one showed that too late."""
    packers, part_rows, rows = defaultdict[int, Packer](Packer), list[int](), 0
    block_width, complete = 0, True
    for batch in batches:
        part = Part(batch_rows(batch), {})
        context.limits.check_shape(rows := rows + part.rows, len(source.wanted or batch))
        given = {n: cells for n, cells in enumerate(batch) if cells is not None and source.wants(n)}
        texts |= {place for place, cells in given.items() if cells.dtype.is_temporal()}
        if not part_rows and part.rows > 8 * _FIRST_ROWS:  # They spare most text a whole parse.
            firsts = {place: cells.head(_FIRST_ROWS) for place, cells in given.items()}
            found = _plain_numbers(firsts, given.keys() - texts, decimal)
            texts |= {place for place, numbers in found if numbers is None}
        columns = {}
        for place, numbers in _plain_numbers(given, given.keys() - texts, decimal):
            if numbers is None:
                texts.add(place)
                complete = complete and place not in packers
            elif complete:
                values, divisor = packers[place].pack(numbers)
                columns[place] = Column("", values, divisor=divisor)
        kept = {place: Column("", given[place]) for place in texts & given.keys()}
        complete = complete and all(given[place].dtype != pl.Float64 for place in kept)
        if isinstance(batch, IndexedBatch):
            part, block_width = (
                part._replace(block=batch.block),
                max(block_width, batch.block.shape[1]),
            )
        if complete:
            write_part(storage, len(part_rows), part._replace(columns=columns | kept))
            part_rows.append(part.rows)
    if not rows:
        raise no_rows()
    places = filter(source.wants, range(len(source.names)))
    stored = tuple(StoredColumn("", place, place not in texts) for place in places)
    return Layout(stored, (*part_rows,), block_width) if complete else None


def _plain_numbers(
    given: Mapping[int, pl.Series], places: Set[int], decimal: str | None
) -> Iterator[tuple[int, Floats | None]]:
    """Each column's numbers, or None if it holds more than plain numbers and missing values."""
    written = sorted(place for place in places if given[place].dtype == pl.String)
    found = [(place, given[place].to_numpy(), False) for place in places - {*written}]
    if written:
        numbers, odd = _parse(pl.concat([given[place] for place in written]), len(written), decimal)
        found += zip(written, numbers, odd.tolist(), strict=True)
    for place, values, is_odd in found:
        is_odd = is_odd or np.fmax.reduce(values) > LARGEST or np.fmin.reduce(values) < -LARGEST
        yield place, None if is_odd else values


def _parse(cells: pl.Series, width: int, decimal: str | None) -> tuple[Floats, NDArray[np.bool_]]:
    if decimal == ",":
        # Here a point may group thousands, so it must not parse: the column is then kept as text.
        cells = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    parsed = cells.cast(pl.Float64, strict=False)
    odd = np.zeros(len(cells), np.bool_)
    if parsed.null_count() > cells.null_count():
        cells = cells.str.strip_chars()
        parsed = cells.cast(pl.Float64, strict=False)
        odd = parsed.is_null().to_numpy() & cells.is_not_null().to_numpy()
        odd[odd] = ~are_missing_numbers(cells.filter(odd)).to_numpy()
    numbers = parsed.to_numpy().reshape(width, -1)
    unusable = np.asarray(odd.reshape(width, -1).any(axis=1))
    # Only columns of whole numbers can be codes, which spares most cells the pattern.
    whole = ~unusable & ~(numbers > np.floor(numbers)).any(axis=1)
    if whole.any():
        zeros = cells.str.starts_with("0").fill_null(False).to_numpy()
        coded = zeros.reshape(width, -1) & whole[:, None]
        coded[coded] = cells.filter(coded.ravel()).str.contains("^0[0-9]").to_numpy()
        unusable |= coded.any(axis=1) | whole & (np.fmax.reduce(numbers, axis=1) >= EXACT_INTEGERS)
    for place in np.flatnonzero(~unusable & ~whole & _recur(numbers)).tolist():
        unusable[place] = _are_versions(cells.slice(place * numbers.shape[1], numbers.shape[1]))
    return numbers, unusable


def _recur(numbers: Floats) -> NDArray[np.bool_]:
    """For each column, whether its first values repeat, as codes do."""
    start = np.sort(numbers[:, :512], axis=1)
    return np.asarray((np.diff(start) == 0).sum(axis=1) >= start.shape[1] // 10)


def _are_versions(cells: pl.Series) -> bool:
    """Whether spare zeros are meant, as in 1.9 and 1.10. A fixed format pads every cell alike."""
    distinct = cells.drop_nulls().unique().str.strip_chars()
    if not distinct.str.contains(SPARE_ZERO).any():
        return False
    return distinct.str.extract(r"\.([0-9]+)$").drop_nulls().str.len_bytes().n_unique() > 1
