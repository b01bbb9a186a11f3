"""The rows of delimited text, read a block at a time.

polars parses the blocks in which every row is regular. It pads short rows in silence and cannot
say on which line a fault is, so any other block goes through the csv module.
"""

from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from halfspace.overlap import read_ahead
from halfspace.tables.formats import tsv_quotes
from halfspace.tables.formats.csv_dialect import WHITESPACE
from halfspace.tables.formats.csv_irregular import IrregularRows
from halfspace.tables.formats.csv_line_numbers import RowLines
from halfspace.tables.formats.csv_lines import Lines, read_line
from halfspace.tables.formats.decoding import count_bytes
from halfspace.tables.inference.layout import Layout
from halfspace.tables.inference.repeats import is_title
from halfspace.tables.source import text_columns
from halfspace.tables.values.cells import cell_text

BLOCK_BYTES = 8 << 20


def _is_empty(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.is_null() | (cells.str.strip_chars_start().str.len_bytes() == 0)


def _may_end_in_title(frame: pl.DataFrame) -> bool:
    return any(is_title([*map(cell_text, row)]) for row in frame.tail(1).rows())


class _Block(NamedTuple):
    data: bytes  # after an empty line, which keeps polars from taking it for compressed data
    lines: int
    end: int  # in the file


@dataclass
class CsvBody:
    """The rows under the header."""

    path: Path
    delimiter: str
    names: list[str]
    layout: Layout
    start: tuple[int, int]  # the byte offset, and the number of lines before it
    scoring: bool
    fractional: set[int]  # the columns worth parsing straight to floats
    cell_bytes: float  # on average
    _row_lines: RowLines = field(default_factory=RowLines)

    def line_of(self, row: int) -> int | None:
        """Where a row of the last pass starts."""
        return self._row_lines.line_of(row)

    def batches(self, verbatim: Set[int]) -> Iterator[list[pl.Series]]:
        (offset, number), self._row_lines = self.start, RowLines()
        irregular = IrregularRows(self.delimiter, self.names, self.layout.heading, self.scoring)
        blocks = read_ahead(self._blocks(offset))
        while (block := next(blocks, None)) is not None:
            # Blank and short lines must not each swell into a whole row of nulls.
            is_full = block.lines * len(self.names) < len(block.data)
            could_be_regular = is_full and not irregular.awaits_next_row
            frame = self._regular(block, verbatim) if could_be_regular else None
            if frame is not None and not _may_end_in_title(frame):
                is_line_a_row = frame.height == block.lines
                self._row_lines.add(number + 1 if is_line_a_row else None, frame.height)
                number += block.lines
                yield frame.get_columns()
                continue
            with self.path.open("rb") as stream:
                stream.seek(block.end)
                lines = Lines(stream, number, block.data[1:])
                while lines.pending:
                    found = irregular.batch(lines)
                    self._row_lines.add_all([*found])
                    yield text_columns([*found.values()])
                number = lines.number
                if stream.tell() != block.end:  # Its last row ran on past it.
                    blocks = read_ahead(self._blocks(stream.tell()))
        self.layout.notes.extend([n for n in irregular.finish() if n not in self.layout.notes])

    def _blocks(self, offset: int) -> Iterator[_Block]:
        size = self.path.stat().st_size
        # Each block has fixed costs, and its memory goes by its cells.
        step = round(BLOCK_BYTES * min(max(self.cell_bytes / 4, 1), 3))
        with self.path.open("rb") as stream:
            while offset < size:
                stream.seek(min(offset + step, size))
                end = stream.tell() + len(read_line(stream))
                stream.seek(start := max(offset - 1, 0))
                data = stream.read(end - start)
                if start == offset or not data.startswith(b"\n"):
                    data = b"\n" + data[offset - start :]
                if end == size and data.endswith((b"\n\n", b"\n\r\n")):
                    data = data.rstrip(b"\r\n")
                yield _Block(data, count_bytes(data, "\n") - data.endswith(b"\n"), offset := end)

    def _regular(self, whole: _Block, verbatim: Set[int]) -> pl.DataFrame | None:
        block, has_quotes = whole.data, b'"' in whole.data
        if len(self.names) == 1:
            return None
        has_tabs = has_quotes and self.delimiter == "\t"
        is_unquoted = has_tabs and not tsv_quotes.is_well_quoted(block)
        if is_unquoted:
            has_quotes = False
            if tsv_quotes.has_spanning_quote(block):
                return None
        elif has_quotes and self._has_indented_quote(block):
            return None
        floats = self.fractional - verbatim
        frame = self._parse(block, floats, has_quotes) if floats else None
        if frame is None:
            frame = self._parse(block, set(), has_quotes)
            heading = self.layout.heading
            if frame is None or (heading.may_be_in(block) and heading.suspects(frame)):
                return None
            self.fractional = set()
        if is_unquoted:
            frame = tsv_quotes.unquoted(frame)
        elif has_tabs and frame.height < whole.lines and tsv_quotes.may_swallow_rows(frame):
            return None
        if self.delimiter == WHITESPACE:
            gaps = b"\t" in block or any(column.null_count() for column in frame.get_columns())
            return None if gaps else frame
        if not _is_empty(frame.to_series(-1)).any():
            return frame
        # A short row leaves the last column empty; so does a blank row, or a missing value.
        texts = [column for column in frame.get_columns() if column.dtype == pl.String]
        quoted = 0
        if texts and has_quotes:
            quoted = int(pl.concat(texts).str.count_matches(self.delimiter, literal=True).sum())
        if count_bytes(block, self.delimiter) - quoted != frame.height * (frame.width - 1):
            return None
        suspects = frame.filter(_is_empty(frame.to_series(0)) & _is_empty(frame.to_series(-1)))
        cells = pl.concat([column.cast(pl.String) for column in suspects.get_columns()])
        blank = _is_empty(cells).to_numpy().reshape(frame.width, -1).all(axis=0)
        return None if blank.any() else frame

    def _has_indented_quote(self, block: bytes) -> bool:
        """polars takes a quote after a space for part of the cell."""
        codes, starts = np.frombuffer(block, np.uint8), self.delimiter.encode() + b"\n"
        quotes = np.flatnonzero(codes == ord('"'))
        spaced = quotes[codes[quotes - 1] == ord(" ")]
        if not np.isin(codes[spaced - 2], [*starts, ord(" ")]).any():
            return False
        # Prose has them within quoted cells, where every other quote opens a cell or is doubled.
        before = codes[quotes[::2] - 1]
        return self.delimiter == WHITESPACE or not np.isin(before, [*starts, ord('"')]).all()

    def _parse(self, block: bytes, floats: Set[int], has_quotes: bool) -> pl.DataFrame | None:
        types = pl.String(), pl.Float64()
        schema = {f"c{place}": types[place in floats] for place in range(len(self.names))}
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.delimiter,
                schema=schema,
                skip_lines=1,
                quote_char='"' if has_quotes else None,  # Quicker when it need not look.
            )
        return None
