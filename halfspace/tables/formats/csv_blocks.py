"""The rows of delimited text, read a block at a time.

polars parses the blocks in which every row is regular. It pads short rows in silence and cannot
say on which line a fault is, so any other block goes through the csv module.
"""

from collections import Counter
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from halfspace.errors import HalfspaceError, counted, quote
from halfspace.overlap import read_ahead
from halfspace.tables.formats.csv_dialect import WHITESPACE
from halfspace.tables.formats.csv_lines import Lines, read_line
from halfspace.tables.formats.decoding import count_bytes
from halfspace.tables.inference.layout import Layout, is_blank, is_comment
from halfspace.tables.source import text_columns
from halfspace.tables.values.cells import read_quantity

BLOCK_BYTES = 8 << 20
_IRREGULAR_CELLS = 1 << 18
_MOST_PADDING = 32


def _is_empty(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.is_null() | (cells.str.strip_chars_start().str.len_bytes() == 0)


class _Block(NamedTuple):
    data: bytes  # after an empty line, which keeps polars from taking it for compressed data
    lines: int
    end: int  # in the file


@dataclass
class _Skipped:
    """The lines that one pass has left out, by kind."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, int] = field(default_factory=dict)
    remark: tuple[int, list[str]] | None = None  # a lone cell, allowed only after the last row

    def add(self, kind: str, line: int, count: int = 1) -> None:
        self.counts[kind] += count
        self.firsts.setdefault(kind, line)

    def notes(self) -> list[str]:
        return [
            f"Skipped {counted(count, kind)}, starting at line {self.firsts[kind]:,}."
            for kind, count in self.counts.items()
        ]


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

    def batches(self, verbatim: Set[int]) -> Iterator[list[pl.Series]]:
        offset, number = self.start
        skipped, blocks = _Skipped(), read_ahead(self._blocks(offset))
        while (block := next(blocks, None)) is not None:
            # Blank and short lines must not each swell into a whole row of nulls.
            could_be_regular = (
                block.lines * len(self.names) < len(block.data) and not skipped.remark
            )
            frame = self._regular(block.data, verbatim) if could_be_regular else None
            if frame is not None:
                number += block.lines
                yield frame.get_columns()
                continue
            with self.path.open("rb") as stream:
                stream.seek(block.end)
                lines = Lines(stream, number, block.data[1:])
                while lines.pending:
                    yield text_columns(self._irregular(lines, skipped))
                number = lines.number
                if stream.tell() != block.end:  # Its last row ran on past it.
                    blocks = read_ahead(self._blocks(stream.tell()))
        self.layout.notes.extend([n for n in skipped.notes() if n not in self.layout.notes])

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
                yield _Block(data, count_bytes(data, "\n") - 1, offset := end)

    def _regular(self, block: bytes, verbatim: Set[int]) -> pl.DataFrame | None:
        has_quotes = b'"' in block
        if len(self.names) == 1 or (has_quotes and self._has_indented_quote(block)):
            return None
        floats = self.fractional - verbatim
        frame = self._parse(block, floats) if floats else None
        if frame is None:
            frame = self._parse(block, set())
            if frame is None or self._repeats_header(frame):
                return None
            self.fractional = set()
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
        starts = self.delimiter.encode(), b"\n", b" "
        if not (b' "' in block and any(start + b' "' in block for start in starts)):
            return False
        # Prose has them within quoted cells, where every other quote opens a cell or is doubled.
        codes = np.frombuffer(block, np.uint8)
        before = codes[np.flatnonzero(codes == ord('"'))[::2] - 1]
        return self.delimiter == WHITESPACE or not np.isin(before, [*starts[0], *b'\n"']).all()

    def _parse(self, block: bytes, floats: Set[int]) -> pl.DataFrame | None:
        types = pl.String(), pl.Float64()
        schema = {f"c{place}": types[place in floats] for place in range(len(self.names))}
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.delimiter,
                schema=schema,
                skip_lines=1,
                quote_char='"' if b'"' in block else None,  # Quicker when it need not look.
            )
        return None

    def _repeats_header(self, frame: pl.DataFrame) -> bool:
        place = next((place for place, name in enumerate(self.names) if name), None)
        return place is not None and bool((frame.to_series(place) == self.names[place]).any())

    def _irregular(self, lines: Lines, skipped: _Skipped) -> list[list[str]]:
        width, header = len(self.names), self.layout.header
        # Rows may stop short of unnamed columns at the end, which a trailing separator makes.
        named = max((place + 1 for place, name in enumerate(self.names) if name), default=width)
        needed = max(named, width - _MOST_PADDING)
        rows: list[list[str]] = []
        blanks = 0
        for line, row in lines.rows(self.delimiter):
            if is_blank(row) and not (self.scoring and len(row) == width):
                blanks += 1
            elif self.layout.typed and row == header:
                skipped.add("repeated header", line)
            elif len(row) >= needed and is_blank(row[width:]):
                if skipped.remark:
                    raise self._ragged(*skipped.remark)
                rows.append(row if len(row) == width else (row + [""] * width)[:width])
                if blanks:
                    skipped.add("blank line", line - blanks, blanks)
                    blanks = 0
            elif is_comment(row):
                skipped.add("comment line", line)
            elif len(row) == 1 and self._is_remark(row[0]):
                skipped.remark = skipped.remark or (line, row)
                skipped.add("closing line", line)
            else:
                raise self._ragged(line, row)
            if not lines.pending or (len(rows) * width >= _IRREGULAR_CELLS and not blanks):
                break
        return rows

    def _is_remark(self, cell: str) -> bool:
        """Whether a lone cell is a footer, such as `Source: survey`, and no row cut short."""
        is_phrase = " " in cell.strip() or not cell.strip().isalnum()
        return read_quantity(cell, None) is None and (is_phrase or not self.scoring)

    def _ragged(self, line: int, row: list[str]) -> HalfspaceError:
        return HalfspaceError(
            "ragged_row",
            f"Line {line:,} has {counted(len(row), 'cell')} where the table has "
            f"{len(self.names):,}: {quote(self.delimiter.join(row))}. Give each row and the header "
            f"the same number, and quote cells that hold {quote(self.delimiter)}. If that is not "
            "the delimiter, name it with ?delimiter=.",
        )
