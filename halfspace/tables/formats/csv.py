"""Delimited text: what its first lines show of the delimiter, the header and the numbers."""

import re
from pathlib import Path
from typing import BinaryIO

from halfspace.errors import HalfspaceError, quote
from halfspace.tables.formats.csv_blocks import CsvBody
from halfspace.tables.formats.csv_dialect import WHITESPACE, find_delimiter, named_delimiter
from halfspace.tables.formats.csv_lines import CURL_ADVICE, LONGEST_LINE, Lines, read_line
from halfspace.tables.inference.layout import (
    SAMPLE_ROWS,
    Layout,
    find_layout,
    is_blank,
    is_comment,
    usual_width,
)
from halfspace.tables.source import ReadContext, Source, no_rows
from halfspace.tables.values.cells import (
    decimal_mark,
    has_spare_zero,
    is_plain_number,
    reads_both_ways,
)

_SAMPLE_BYTES = 1 << 18
_FEWEST_SAMPLE_ROWS = 12
_MOST_SAMPLE_LINES = 5000
_COLUMNS_JUDGED = 200
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
BINARY = False


def recognises(start: bytes) -> bool:
    return True


def read(path: Path, context: ReadContext) -> Source:
    options, scoring = context.options, context.expected is not None
    with path.open("rb") as stream:
        lines = _first_lines(stream)
        if not scoring and len(lines) == 1 and not lines[0].endswith("\n"):
            raise HalfspaceError(
                "no_rows", f"The file is one line with no line break. {CURL_ADVICE}"
            )
        declared = _SEP_LINE.fullmatch(lines[0])
        name = options.delimiter or (declared[1] if declared else None)
        delimiter = named_delimiter(name) if name else find_delimiter(lines, context)
        stream.seek(len(lines[0].encode()) if declared else 0)
        sample, starts = _sample_rows(Lines(stream, 1 if declared else 0), delimiter, len(lines))
    context.limits.check_columns(usual_width(sample)[0])
    layout = find_layout(sample, context)
    below = sample[layout.start :]
    rows = [row for row in below if not is_blank(row)] or [row for row in below if row and scoring]
    if not rows:
        raise no_rows(" If its one line is a row and not a header, send it with ?header=false.")
    width = usual_width([row for row in rows if not is_comment(row)] or rows)[0]
    names = _names(layout, rows, width, all(line.startswith('"') for line in lines[:2]))
    context.limits.check_columns(len(names))
    cells = [cell for row in rows for cell in row[:_COLUMNS_JUDGED]]
    decimal = options.decimal or decimal_mark(cells, enough=50)
    if decimal is None and delimiter == ";" and not scoring:
        layout.notes.extend(_doubtful_point(cells))
    has_points = decimal == "." or (decimal is None and delimiter == ",")
    fractional = _fractional(rows, len(names)) if has_points else set()
    cell_bytes = 1 + sum(map(len, cells)) / len(cells)
    body = CsvBody(
        path, delimiter, names, layout, starts[layout.start], scoring, fractional, cell_bytes
    )
    read_as = {
        "format": "csv",
        "header": layout.header is not None,
        "delimiter": "whitespace" if delimiter == WHITESPACE else delimiter,
    }
    return Source(
        names, body.batches, read_as, layout.notes, decimal, human_layout=True, line_of=body.line_of
    )


def _first_lines(stream: BinaryIO) -> list[str]:
    """Enough lines to judge the file by, however long the comments that it starts with."""
    lines: list[str] = []
    size = rows = 0
    while rows < SAMPLE_ROWS and len(lines) < _MOST_SAMPLE_LINES and (line := read_line(stream)):
        lines.append(line.decode())
        size += len(line)
        rows += not (line.isspace() or line.startswith(b"#"))
        if size > (_SAMPLE_BYTES if rows >= _FEWEST_SAMPLE_ROWS else LONGEST_LINE):
            break
    return lines


def _sample_rows(
    lines: Lines, delimiter: str, count: int
) -> tuple[list[list[str]], list[tuple[int, int]]]:
    """The rows in the first lines and, for each, the byte offset and the lines before it."""
    rows, starts = [], [(lines.stream.tell(), lines.number)]
    for _, row in lines.rows(delimiter):
        rows.append(row)
        starts.append((lines.stream.tell(), lines.number))
        if lines.number >= count and len(rows) > 2:
            break
    return rows, starts


def _doubtful_point(cells: list[str]) -> list[str]:
    """Those who write semicolons often write 1.234 for 1234."""
    return [
        f"The point in {quote(cell)} is read as a decimal mark unless later cells have decimal "
        "commas. If it groups thousands, send the file with ?decimal=,"
        for cell in cells
        if "." in cell and reads_both_ways(cell)
    ][:1]


def _names(layout: Layout, rows: list[list[str]], width: int, quoted: bool) -> list[str]:
    if layout.header is None:
        return [""] * width
    names = list(layout.header)
    while len(names) > width and not names[-1]:
        names.pop()
    if len(names) >= width or all(is_blank(row[len(names) :]) for row in rows):
        return names + [""] * (width - len(names))
    firsts = [row[0] for row in rows]
    numbered = firsts == [str(n + 1) for n in range(len(rows))] != ["1"]
    # R's write.table quotes its row names, and gives them no place in the header.
    if len(names) == width - 1 and (numbered or (quoted and len(set(firsts)) == len(rows))):
        layout.notes.append("The header is one name short, so the first column names the rows.")
        return ["", *names]
    return names


def _fractional(rows: list[list[str]], width: int) -> set[int]:
    """Columns that start with plain fractions, which polars may parse without keeping the text."""
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return {
        place
        for place, cells in enumerate(columns)
        if all(is_plain_number(cell) for cell in cells[:10] if cell)
        and any("." in cell for cell in cells[:10])
        and not _could_be_versions(set(cells), len(cells))
    }


def _could_be_versions(cells: set[str], count: int) -> bool:
    """Whether the text may matter, as in 1.1 and 1.10: such values recur, or vary in padding."""
    if 2 * len(cells) < count:
        return True
    padded = any(has_spare_zero(cell) for cell in cells if cell.endswith("0"))
    return padded and len({len(cell) - cell.index(".") for cell in cells if "." in cell}) > 1
