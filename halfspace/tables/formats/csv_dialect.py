"""Split delimited lines into cells, and work out which delimiter they use."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from halfspace.errors import HalfspaceError, quote
from halfspace.tables.formats.tsv_quotes import is_stray, opens_quote, with_quotes_escaped
from halfspace.tables.inference.layout import is_blank, is_comment, usual_width
from halfspace.tables.source import ReadContext
from halfspace.tables.values.cells import clean, is_plain_number, read_quantity
from halfspace.tables.values.spelling import loose

Ahead = Callable[[], Iterable[str]]  # gives the lines that have not been taken yet

WHITESPACE = " "
_NAMED = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "bar": "|",
    "pipe": "|",
    "space": WHITESPACE,
    "whitespace": WHITESPACE,
}
# On a tie the comma loses, since it also occurs within numbers and sentences.
_CANDIDATES = ("\t", ";", "|", ",")
_QUOTED = re.compile(r'("(?:[^"]|"")*+(?:"|\Z))(?: +(?=[,;|\t]|$))?')

# The default of 128 kB would refuse a long free-text cell.
csv.field_size_limit(1 << 26)


def split_rows(
    lines: Iterable[str], delimiter: str, ahead: Ahead, width: int | None = None
) -> Iterator[list[str]]:
    """Rows of cells. It takes from `lines` only what each row needs."""
    if delimiter == "\t":
        return _tabbed_rows(lines, ahead, width)
    if delimiter == WHITESPACE:
        return _reader((line.replace("\t", " ").strip() + "\n" for line in lines), delimiter)
    return _reader(_unpadded(lines), delimiter)


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    # Unless strict, a quote that is never closed swallows the following rows in silence.
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _tabbed_rows(lines: Iterable[str], ahead: Ahead, width: int | None) -> Iterator[list[str]]:
    """Where the table's `width` is not known yet, that of the row before stands for it."""
    starts_row, expected = True, width

    def escaped() -> Iterator[str]:
        nonlocal starts_row
        for line in lines:
            is_judged, starts_row = starts_row and '"' in line, False
            if is_judged and (not opens_quote(line) or is_stray(line, ahead(), expected)):
                line = with_quotes_escaped(line)
            yield line

    for row in _reader(_unpadded(escaped()), "\t"):
        starts_row = True
        if width is None and len(row) > 1:
            expected = len(row)
        yield row


def _unpadded(lines: Iterable[str]) -> Iterator[str]:
    """The lines without spaces after closing quotes, which the csv module would refuse."""
    within_quotes = False
    for line in lines:
        yield _QUOTED.sub(r"\1", line) if '" ' in line and not within_quotes else line
        within_quotes ^= line.count('"') % 2 == 1


def named_delimiter(name: str) -> str:
    delimiter = _NAMED.get(name.lower(), name)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise HalfspaceError(
            "bad_option",
            f"?delimiter= cannot be {quote(name)}. Give one ASCII character, or comma, semicolon, "
            "tab, bar or whitespace.",
        )
    return delimiter


def find_delimiter(lines: list[str], context: ReadContext) -> str:
    """The delimiter that gives the largest share of the rows the same number of cells.

    A count would favour a wrong delimiter, which makes several rows of a cell with line breaks.
    """
    expected, first = context.expected, clean(lines[0]).strip('"')
    is_level = expected and not first[:1].isdigit() and expected.is_value(first)
    if expected and (is_level or loose(first) in expected.names):
        return "\t"  # One column, whose cells may well hold commas and spaces.
    text = "".join(lines)
    best, most, best_width = ",", 0.0, 1
    for delimiter in _CANDIDATES:
        if delimiter in text:
            rows = _sample(lines, delimiter)
            width, agreeing = usual_width([row for row in rows if len(row) > 1])
            share = agreeing / max(len(rows), 1)
            if share > most and (share >= 0.5 or len(rows[-1]) == width):
                best, most, best_width = delimiter, share, width
    if " " in text or "\t" in text:
        rows = _sample(lines, WHITESPACE)
        width, agreeing = usual_width(rows)
        share = agreeing / max(len(rows), 1)
        is_tabbed = best == "\t" and share >= most and len(lines) > 1
        if is_tabbed and all(map(_has_spaced_numbers, _sample(lines, best)[-3:])):
            return WHITESPACE
        if width > 1 and share > most and _is_spaced_table(rows, agreeing):
            # Tabs that line cells up are doubled here and there; tabs that delimit are not.
            return WHITESPACE if best != "\t" or width == best_width else best
    return best


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    left = deque(lines)
    taken = (left.popleft() for _ in lines)
    while left:
        try:
            rows.extend(split_rows(taken, delimiter, left.__iter__))
        except csv.Error:
            rows.append(["?"])
    rows = [row for row in rows if not is_blank(row)]
    return [row for row in rows if not is_comment(row)] or rows


def _has_spaced_numbers(row: list[str]) -> bool:
    """Whether a cell is really several: numbers lined up with spaces, before a tab and a name."""
    runs = (cell.split() for cell in row if read_quantity(cell, None) is None)
    return any(len(run) > 2 and 2 * sum(map(is_plain_number, run)) > len(run) for run in runs)


def _is_spaced_table(rows: list[list[str]], agreeing: int) -> bool:
    last = rows[-1]
    if any(cell.endswith((",", ";", "|")) for cell in last) or 2 * agreeing <= len(rows):
        return False
    has_numbers = any(read_quantity(cell, None) for cell in last)
    return has_numbers or (agreeing == len(rows) > 1 and "," not in "".join(last))
