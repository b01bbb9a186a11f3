"""Gather a source's batches into columns: plain numbers as floats, all else as it came.

Each batch's columns are laid end to end and handled as one Series, so the number of calls to
polars does not grow with the number of columns.
"""

from collections.abc import Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices
from halfspace.limits import Limits
from halfspace.tables.columns import Column
from halfspace.tables.source import Source
from halfspace.tables.values.cells import EXACT_INTEGERS, LARGEST, SPARE_ZERO, is_missing_number
from halfspace.tables.values.packing import Packer

# More distinct non-numbers than this in one batch cannot all be ways to write "missing".
_FEW = 64


def collect(
    source: Source, decimal: str | None, verbatim: Set[int], limits: Limits
) -> list[Column]:
    """The source's columns, not yet named or typed."""
    texts = set(verbatim)
    while True:
        columns = _one_pass(source, decimal, texts, limits)
        if columns is not None:
            return columns


def _one_pass(
    source: Source, decimal: str | None, texts: set[int], limits: Limits
) -> list[Column] | None:
    """Add to `texts` the columns that are not plain numbers. None if one showed that too late."""
    width, rows, complete = len(source.names), 0, True
    packers = [Packer() for _ in range(width)]
    buffers = [bytearray() for _ in range(width)]
    vocabulary: dict[str, int] = {}
    for batch in _read_ahead(iter(source.batches(frozenset(texts)))):
        if not batch or not len(batch[0]):
            continue
        limits.check_shape(rows + len(batch[0]), width)
        for place, numbers in _plain_numbers(batch, set(range(width)) - texts, decimal):
            if numbers is None:
                texts.add(place)
                complete = complete and rows == 0 and batch[place].dtype == pl.String
            elif complete:
                packers[place].add(numbers)
        if complete and texts:
            places = sorted(texts)
            codes = _encode(pl.concat([batch[place] for place in places]), vocabulary)
            for place, part in zip(places, codes.reshape(len(places), -1), strict=True):
                buffers[place] += part.data
        rows += len(batch[0])
    if not complete:
        return None
    words = np.array(list(vocabulary), object)
    return [
        _text_column(np.frombuffer(buffer, np.int32), words)
        if place in texts
        else Column("", packer.values, divisor=packer.divisor)
        for place, (buffer, packer) in enumerate(zip(buffers, packers, strict=True))
    ]


def _read_ahead(batches: Iterator[list[pl.Series]]) -> Iterator[list[pl.Series]]:
    """Parse the next batch while this one is gathered. A short file is not worth the thread."""
    yield from islice(batches, 1)
    if (batch := next(batches, None)) is None:
        return
    with ThreadPoolExecutor(1) as reader:
        while batch is not None:
            following = reader.submit(next, batches, None)
            yield batch
            batch = following.result()


def _plain_numbers(
    batch: list[pl.Series], places: set[int], decimal: str | None
) -> Iterator[tuple[int, Floats | None]]:
    """Each column's numbers, or None if it holds more than plain numbers and missing values."""
    typed = sorted(place for place in places if batch[place].dtype != pl.String)
    for group in typed, sorted(places.difference(typed)):
        if not group:
            continue
        cells = pl.concat([batch[place] for place in group])
        if group is typed:
            numbers = cells.to_numpy().reshape(len(group), -1)
            odd = np.zeros(len(group), np.bool_)
        else:
            numbers, odd = _parse(cells, len(group), decimal)
        odd |= np.fmax.reduce(numbers, axis=1) > LARGEST
        odd |= np.fmin.reduce(numbers, axis=1) < -LARGEST
        for place, values, is_odd in zip(group, numbers, odd.tolist(), strict=True):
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
        failed = cells.filter(odd)
        distinct = failed.unique()
        if len(distinct) > _FEW:
            distinct = distinct.filter(distinct.str.len_bytes() <= len("-nan"))
        if missing := [text for text in distinct.to_list() if is_missing_number(text)]:
            odd[odd] = ~failed.is_in(missing).to_numpy()
    numbers = parsed.to_numpy().reshape(width, -1)
    unusable = np.asarray(odd.reshape(width, -1).any(axis=1))
    # Only columns of whole numbers can be codes, which spares most cells the pattern.
    whole = ~unusable & ~(numbers > np.floor(numbers)).any(axis=1)
    if whole.any():
        candidates = cells.filter(np.repeat(whole, numbers.shape[1]))
        coded = candidates.str.contains("^0[0-9]").fill_null(False).to_numpy()
        coded = coded.reshape(-1, numbers.shape[1]) | (numbers[whole] >= EXACT_INTEGERS)
        unusable[whole] = coded.any(axis=1)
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


def _encode(cells: pl.Series, vocabulary: dict[str, int]) -> Indices:
    cells = cells.fill_null("") if cells.null_count() else cells
    distinct = cells.unique(maintain_order=True)
    codes = [vocabulary.setdefault(text, len(vocabulary)) for text in distinct.to_list()]
    return np.array(codes, np.int32).take(cells.cast(pl.Enum(distinct)).to_physical().to_numpy())


def _text_column(codes: Indices, words: NDArray[np.object_]) -> Column:
    used = np.unique(codes)
    return Column("", np.searchsorted(used, codes).astype(np.int32), words[used].tolist())
