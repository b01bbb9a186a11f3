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
    if quoted is not None:
        # Lines that all start with a tab are indented, as in source code.
        is_indented = not line.startswith("\t") and all(each.startswith("\t") for each in later)
        if is_indented or plain not in (quoted, width):
            return False
    return plain > 1 and 2 * sum(each.count("\t") + 1 == plain for each in later) > len(later)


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
    is_placed = np.isin(before, [*b'\t\n"']).all() and np.isin(after, [*b'\t\r\n"']).all()
    return bool(is_placed) and len(quotes) % 2 == 0


def may_swallow_rows(frame: pl.DataFrame) -> bool:
    cells = pl.col(pl.String).str
    both = cells.contains("\t", literal=True) & cells.contains("\n", literal=True)
    return bool(frame.select(pl.any_horizontal(both).any()).item())


def unquoted(frame: pl.DataFrame) -> pl.DataFrame:
    """Of cells that were split at every tab, those in quotes lose them."""
    cells = pl.col(pl.String)
    inner = cells.str.extract(f"^{_ENCLOSED}$").str.replace_all('""', '"', literal=True)
    return frame.with_columns(inner.fill_null(cells))
