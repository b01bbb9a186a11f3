"""Split delimited lines into cells, and work out which delimiter they use."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from tabular.cells import clean, read_quantity
from tabular.errors import TableError, quote
from tabular.layout import is_blank, is_comment, usual_width
from tabular.source import Request
from tabular.spelling import loose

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
_SPACE_AFTER_QUOTE = {mark: re.compile(f'" +(?=[{mark}]|$)') for mark in _CANDIDATES}

# The default of 128 kB would refuse a long free-text cell.
csv.field_size_limit(1 << 26)


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Rows of cells. It takes from `lines` only what each row needs."""
    if delimiter == WHITESPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    elif padding := _SPACE_AFTER_QUOTE.get(delimiter):
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    # Unless strict, a quote that is never closed swallows the following rows in silence.
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def named_delimiter(name: str) -> str:
    delimiter = _NAMED.get(name.lower(), name)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise TableError(
            "bad_option",
            f"?delimiter= cannot be {quote(name)}. Give one ASCII character, or comma, semicolon, "
            "tab, bar or whitespace.",
        )
    return delimiter


def find_delimiter(lines: list[str], request: Request) -> str:
    """The delimiter that gives the most rows the same number of cells."""
    expected, first = request.expected, clean(lines[0]).strip('"')
    is_level = expected and not first[:1].isdigit() and expected.is_value(first)
    if expected and (is_level or loose(first) in expected.names):
        return "\t"  # One column, whose cells may well hold commas and spaces.
    text = "".join(lines)
    best, most, best_width = ",", 0, 1
    for delimiter in _CANDIDATES:
        if delimiter in text:
            rows = _sample(lines, delimiter)
            width, agreeing = usual_width([row for row in rows if len(row) > 1])
            if agreeing > most and (2 * agreeing >= len(rows) or len(rows[-1]) == width):
                best, most, best_width = delimiter, agreeing, width
    if " " in text or "\t" in text:
        rows = _sample(lines, WHITESPACE)
        width, agreeing = usual_width(rows)
        if width > 1 and agreeing > most and _is_spaced_table(rows, agreeing):
            # Tabs that line cells up are doubled here and there; tabs that delimit are not.
            return WHITESPACE if best != "\t" or width == best_width else best
    return best


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    reader = split_rows(lines, delimiter)
    for _ in lines:
        try:
            rows.extend(islice(reader, 1))
        except csv.Error:
            rows.append(["?"])
    rows = [row for row in rows if not is_blank(row)]
    return [row for row in rows if not is_comment(row)] or rows


def _is_spaced_table(rows: list[list[str]], agreeing: int) -> bool:
    last = rows[-1]
    if any(cell.endswith((",", ";", "|")) for cell in last) or 2 * agreeing <= len(rows):
        return False
    has_numbers = any(read_quantity(cell, None) for cell in last)
    return has_numbers or (agreeing == len(rows) > 1 and "," not in "".join(last))
