"""Delimited text, read a block at a time.

polars parses the blocks in which every row is regular. It pads short rows in silence and cannot
say on which line a fault is, so any other block goes through the csv module.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import polars as pl

from tabular.cells import decimal_mark, is_plain_number, read_quantity, reads_both_ways
from tabular.errors import TableError, counted, quote
from tabular.formats.dialect import WHITESPACE, find_delimiter, named_delimiter, split_rows
from tabular.layout import SAMPLE_ROWS, Layout, find_layout, is_blank, is_comment, usual_width
from tabular.source import Request, Source, no_rows, text_columns

BLOCK_BYTES = 8 << 20
_SAMPLE_BYTES = 1 << 18
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


def read_delimited(path: Path, request: Request) -> Source:
    options = request.options
    with path.open("rb") as stream:
        lines = _first_lines(stream, request)
        declared = _SEP_LINE.fullmatch(lines[0])
        skipped = 1 if declared else 0
        if options.delimiter is not None:
            delimiter = named_delimiter(options.delimiter)
        else:
            delimiter = named_delimiter(declared[1]) if declared else find_delimiter(lines, request)
        stream.seek(len(lines[0].encode()) if declared else 0)
        sample, starts = _sample_rows(_Lines(stream, skipped), delimiter, len(lines))
    layout = find_layout(sample, request)
    rows = [row for row in sample[layout.start :] if not is_blank(row)]
    if not rows or (len(lines) == 1 and request.expected is None):
        raise _without_rows(lines)
    width = usual_width([row for row in rows if not is_comment(row)] or rows)[0]
    names = _names(layout, rows, width)
    request.limits.check_columns(len(names))
    cells = [cell for row in rows[:20] for cell in row[:200]]
    decimal = options.decimal or decimal_mark(cell for row in rows for cell in row[:200])
    if decimal is None and delimiter == ";" and request.expected is None:
        doubtful = next((cell for cell in cells if "." in cell and reads_both_ways(cell)), None)
        if doubtful:
            layout.notes.append(
                f"The point in {quote(doubtful)} is read as a decimal mark unless other cells "
                "have decimal commas. If it groups thousands, send the file with ?decimal=,"
            )
    body = _Body(path, delimiter, names, layout, starts[layout.start], request.expected is not None)
    body.fractional = set() if decimal == "," else _fractional(rows, len(names))
    read_as = {
        "format": "csv",
        "header": layout.header is not None,
        "delimiter": "whitespace" if delimiter == WHITESPACE else delimiter,
    }
    return Source(names, body.batches, read_as, layout.notes, decimal, by_hand=True)


def _first_lines(stream: BinaryIO, request: Request) -> list[str]:
    lines, size = [], 0
    for line in islice(stream, SAMPLE_ROWS):
        # Even unquoted, a line this long has more cells than any delimiter could leave allowed.
        if len(line) > _SAMPLE_BYTES and b'"' not in line and b"\n" in line:
            request.limits.check_columns(min(filter(None, map(line.count, b",;\t|")), default=0))
        lines.append(line.decode())
        size += len(line)
        if size > _SAMPLE_BYTES and len(lines) >= 12:
            break
    return lines


def _without_rows(lines: list[str]) -> TableError:
    if len(lines) == 1 and not lines[0].endswith("\n"):
        return TableError(
            "no_rows",
            "The file is one line with no line break. curl -d strips line breaks: send it with "
            "--data-binary @FILE or -F file=@FILE.",
        )
    return no_rows(" It has only a header or a single line; a table needs rows under it.")


class _Lines:
    """A stream's lines as text, counted, starting with those of a block already read."""

    def __init__(self, stream: BinaryIO, number: int, block: bytes = b"") -> None:
        self.stream, self.number = stream, number
        self.pending = deque(io.StringIO(block.decode(), newline=None))

    def __iter__(self) -> Iterator[str]:
        while True:
            if not self.pending:
                self.pending.extend(io.StringIO(self.stream.readline().decode(), newline=None))
                if not self.pending:
                    return
            self.number += 1
            yield self.pending.popleft()

    def rows(self, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the number of the line on which it starts."""
        line = self.number + 1
        try:
            for row in split_rows(self, delimiter):
                yield line, row
                line = self.number + 1
        except csv.Error:
            raise TableError(
                "bad_quotes",
                f"Line {line:,} has a quote that is not closed, or text after a closing quote. "
                'Put the whole cell in quotes, and double ("") each quote within it.',
            ) from None


def _sample_rows(
    lines: _Lines, delimiter: str, count: int
) -> tuple[list[list[str]], list[tuple[int, int]]]:
    """The first rows and, for each, the byte offset and the number of lines before it."""
    rows, starts, filled = [], [(lines.stream.tell(), lines.number)], 0
    for _, row in lines.rows(delimiter):
        rows.append(row)
        starts.append((lines.stream.tell(), lines.number))
        filled += not is_blank(row)
        if filled >= count or len(rows) > SAMPLE_ROWS**2:
            break
    return rows, starts


def _names(layout: Layout, rows: list[list[str]], width: int) -> list[str]:
    if layout.header is None:
        return [""] * width
    names = list(layout.header)
    while len(names) > width and not names[-1]:
        names.pop()
    if len(names) >= width or all(is_blank(row[len(names) :]) for row in rows):
        return names + [""] * (width - len(names))
    firsts = [row[0] for row in rows]
    if len(names) == width - 1 and firsts == [str(n + 1) for n in range(len(rows))] != ["1"]:
        layout.notes.append("The header has no name for the first column, which numbers the rows.")
        return ["", *names]
    return names


def _fractional(rows: list[list[str]], width: int) -> set[int]:
    """Columns that start with plain fractions, which polars may parse without keeping the text."""
    columns = zip(*(row for row in rows[:10] if len(row) == width), strict=True)
    return {
        place
        for place, cells in enumerate(columns)
        if all(is_plain_number(cell) for cell in cells if cell)
        and any("." in cell for cell in cells)
    }


@dataclass
class _Body:
    """The rows under the header."""

    path: Path
    delimiter: str
    names: list[str]
    layout: Layout
    start: tuple[int, int]
    scoring: bool
    fractional: set[int] = field(default_factory=set)
    skipped: dict[int, str] = field(default_factory=dict)  # by line: the kind of line it is
    remark: tuple[int, list[str]] | None = None  # a lone cell, allowed only after the last row

    def batches(self, verbatim: Set[int]) -> Iterator[list[pl.Series]]:
        offset, number = self.start
        self.remark = None
        with self.path.open("rb") as stream:
            stream.seek(offset)
            while block := stream.read(BLOCK_BYTES):
                # The added first line keeps polars from taking a block for compressed data.
                block = b"".join((b"\n", block, stream.readline()))
                frame = None if self.remark else self._regular(block, verbatim)
                if frame is not None:
                    number += block.count(b"\n") - 1 if b'"' in block else frame.height
                    yield frame.get_columns()
                else:
                    lines = _Lines(stream, number, block[1:])
                    yield text_columns(self._irregular(lines))
                    number = lines.number
        for kind in dict.fromkeys(self.skipped.values()):
            where = [line for line, each in self.skipped.items() if each == kind]
            note = f"Skipped {counted(len(where), kind)}, starting at line {where[0]:,}."
            if note not in self.layout.notes:
                self.layout.notes.append(note)

    def _regular(self, block: bytes, verbatim: Set[int]) -> pl.DataFrame | None:
        mark = self.delimiter.encode()
        if len(self.names) == 1 or (b'"' in block and (b' "' in block and mark + b' "' in block)):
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
        if not frame.to_series(-1).null_count():
            return frame
        # A short row leaves the last column empty; so does a blank row, or a missing value.
        texts = [column for column in frame.get_columns() if column.dtype == pl.String]
        quoted = 0
        if texts and b'"' in block:
            quoted = int(pl.concat(texts).str.count_matches(self.delimiter, literal=True).sum())
        if block.count(mark) - quoted != frame.height * (frame.width - 1):
            return None
        if frame.to_series(0).null_count():
            blank = frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
            return None if blank else frame
        return frame

    def _parse(self, block: bytes, floats: Set[int]) -> pl.DataFrame | None:
        types = pl.String(), pl.Float64()
        schema = {f"c{place}": types[place in floats] for place in range(len(self.names))}
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                block, has_header=False, separator=self.delimiter, schema=schema, skip_lines=1
            )
        return None

    def _repeats_header(self, frame: pl.DataFrame) -> bool:
        place = next((place for place, name in enumerate(self.names) if name), None)
        return place is not None and bool((frame.to_series(place) == self.names[place]).any())

    def _irregular(self, lines: _Lines) -> list[list[str]]:
        width, header = len(self.names), self.layout.header
        needed = max((place + 1 for place, name in enumerate(self.names) if name), default=width)
        rows: list[list[str]] = []
        blank: list[int] = []
        for line, row in lines.rows(self.delimiter):
            if is_blank(row) and not (self.scoring and len(row) == width):
                blank.append(line)
            elif self.layout.typed and row == header:
                self.skipped[line] = "repeated header"
            elif len(row) >= needed and is_blank(row[width:]):
                if self.remark:
                    raise self._ragged(*self.remark)
                rows.append(row if len(row) == width else (row + [""] * width)[:width])
                if blank:
                    self.skipped.update(dict.fromkeys(blank, "blank line"))
                    blank.clear()
            elif is_comment(row):
                self.skipped[line] = "comment line"
            elif self.remark or (len(row) == 1 and self._is_remark(row[0])):
                self.remark = self.remark or (line, row)
                self.skipped[line] = "closing line"
            else:
                raise self._ragged(line, row)
            if not lines.pending:
                break
        return rows

    def _is_remark(self, cell: str) -> bool:
        """Whether a lone cell is a footer, such as `Source: survey`, and no row cut short."""
        is_phrase = " " in cell.strip() or not cell.strip().isalnum()
        return read_quantity(cell, None) is None and (is_phrase or not self.scoring)

    def _ragged(self, line: int, row: list[str]) -> TableError:
        return TableError(
            "ragged_row",
            f"Line {line:,} has {counted(len(row), 'cell')} where the table has "
            f"{len(self.names):,}: {quote(self.delimiter.join(row))}. Give each row and the header "
            f"the same number, and quote cells that hold {quote(self.delimiter)}. If that is not "
            "the delimiter, name it with ?delimiter=.",
        )
