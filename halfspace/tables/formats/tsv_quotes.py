"""Tab-separated text is often written with no quoting, so a cell may start with a quote.

Excel and pandas do quote it. Each row is judged by itself, so that the same row is read alike in
any file: a quote encloses a cell unless that is impossible, or would swallow whole rows.
"""

import csv
import re
from collections.abc import Iterable
from itertools import chain, islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfspace.tables.values.cells import is_missing_number, is_plain_number

_ENCLOSED = r' *"((?:[^"]|"")*)" *'
_ENCLOSED_CELL = re.compile(_ENCLOSED.replace(")*)", ")*+)"))
_PADDING = re.compile(r'(?<=") +(?=\t|$)')
_LINES_JUDGED = 1000


def opens_quote(line: str) -> bool:
    """Whether a cell starts with a quote that is not closed just before the next tab."""
    cells = line.rstrip("\r\n").split("\t")
    return any(c.lstrip(" ")[:1] == '"' and not _ENCLOSED_CELL.fullmatch(c) for c in cells)


def is_stray(line: str, following: Iterable[str], width: int | None) -> bool:
    """Whether the quote that a line opens is text. `width` is that of the row before."""
    spanned: list[str] = []

    def span() -> Iterable[str]:
        for each in chain([line], islice(following, _LINES_JUDGED)):
            spanned.append(each)
            yield _PADDING.sub("", each)

    try:
        quoted = len(next(csv.reader(span(), delimiter="\t", skipinitialspace=True, strict=True)))
    except csv.Error:
        quoted = None
    plain, later = line.count("\t") + 1, [each for each in spanned[1:] if each.strip()]
    if not later:
        return quoted is None or quoted != plain == width
    if quoted is not None and (plain not in (quoted, width) or _is_one_cell(line, later)):
        return False
    return plain > 1 and 2 * sum(each.count("\t") + 1 == plain for each in later) > len(later)


def _is_one_cell(first: str, later: list[str]) -> bool:
    """Whether lines that could be rows, or one row with a quoted cell, show signs of the latter."""
    columns = zip(first.split("\t"), later[-1].split("\t"), strict=False)
    pairs = [
        [is_plain_number(c.strip()) for c in two if not is_missing_number(c)] for two in columns
    ]
    if [True, True] in pairs:  # Rows have their numbers in the same columns.
        return False
    is_indented = not first.startswith("\t") and all(line.startswith("\t") for line in later)
    is_unlike = len(later) == 1 and ([True, False] in pairs or [False, True] in pairs)
    return is_indented or is_unlike or any('""' in line for line in (first, *later))


def with_quotes_escaped(line: str) -> str:
    """As a writer that quotes would have written the line."""
    return "\t".join(map(_escaped, line.rstrip("\r\n").split("\t"))) + "\n"


def _escaped(cell: str) -> str:
    if '"' not in cell or _ENCLOSED_CELL.fullmatch(cell):
        return cell
    return '"' + cell.replace('"', '""') + '"'


def is_well_quoted(block: bytes) -> bool:
    """Whether every quote in some lines opens a cell, closes one, or is doubled."""
    codes = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    before, after = codes[quotes[::2] - 1], codes.take(quotes[1::2] + 1, mode="clip")
    return len(quotes) % 2 == 0 and _is_among(before, b'\t\n"') and _is_among(after, b'\t\r\n"')


def _is_among(codes: NDArray[np.uint8], allowed: bytes) -> bool:
    return not codes.tobytes().translate(None, allowed)


def may_swallow_rows(frame: pl.DataFrame) -> bool:
    cells = pl.col(pl.String).str
    both = cells.contains("\t", literal=True) & cells.contains("\n", literal=True)
    return bool(frame.select(pl.any_horizontal(both).any()).item())


def unquoted(frame: pl.DataFrame) -> pl.DataFrame:
    """Of cells that were split at every tab, those in quotes lose them."""
    cells = pl.col(pl.String)
    inner = cells.str.extract(f"^{_ENCLOSED}$").str.replace_all('""', '"', literal=True)
    return frame.with_columns(inner.fill_null(cells))
