"""Tab-separated text is often written with no quoting, so a cell may start with a quote.

The invariant: a row is read as quoted whenever that parses strictly and gives the table's width.
So whatever the csv module, pandas or Excel wrote is read back exactly. Only where it does not, and
the lines are whole rows as they stand, are the quotes text. Where both readings are possible, a
note names the lines.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import polars as pl
from numpy.typing import NDArray

_ENCLOSED = r' *"((?:[^"]|"")*)" *'
_ENCLOSED_CELL = re.compile(_ENCLOSED.replace(")*)", ")*+)"))
_PADDING = re.compile(r'(?<=") +(?=[\t\r\n]|$)')
# A quote that starts a cell, passes a tab or a line break, and ends a cell or outruns the block.
_SPANNING = re.compile(
    rb'"(?<=[\t\n ]")(?:[^"\t\n]++|"")*+[\t\n](?:[^"]++|"")*+(?:" *+(?:[\t\r\n]|\Z)|\Z)'
)
# Lines that each close a quote and open another would take quadratic time.
_MOST_CLOSING_LINES = 1000


def opens_quote(line: str) -> bool:
    """Whether a cell starts with a quote that is not closed just before the next tab."""
    cells = line.rstrip("\r\n").split("\t")
    return any(c.lstrip(" ")[:1] == '"' and not _ENCLOSED_CELL.fullmatch(c) for c in cells)


def is_stray(line: str, following: Iterable[str], width: int | None) -> bool:
    """Whether the quote that a line opens is text. `width` is None before the first row."""
    later = Counter[int]()  # the other lines that the quote spans, by their numbers of cells

    def span() -> Iterator[str]:
        yield _PADDING.sub("", line)
        closing = 0
        for each in following:
            if each.strip():
                later[each.count("\t") + 1] += 1
            closing += '"' in each.replace('""', "")
            if closing > _MOST_CLOSING_LINES:
                return
            yield _PADDING.sub("", each)

    plain = line.count("\t") + 1
    with suppress(csv.Error):
        quoted = len(next(csv.reader(span(), delimiter="\t", skipinitialspace=True, strict=True)))
        if quoted == width or plain != width:
            return False
    return not later or (plain > 1 and 2 * later[plain] > later.total())


def could_be_rows(row: list[str]) -> bool:
    """Whether several lines of a quoted row would each be a whole row if its quotes were text."""
    return sum(line.count("\t") + 1 == len(row) for line in "\t".join(row).split("\n")) > 1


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


def has_spanning_quote(block: bytes) -> bool:
    """Whether quotes may enclose a tab or a line break, so that not every one ends a cell."""
    return _SPANNING.search(block) is not None


def may_swallow_rows(frame: pl.DataFrame) -> bool:
    cells = pl.col(pl.String).str
    both = cells.contains("\t", literal=True) & cells.contains("\n", literal=True)
    return bool(frame.select(pl.any_horizontal(both).any()).item())


def unquoted(frame: pl.DataFrame) -> pl.DataFrame:
    """Of cells that were split at every tab, those in quotes lose them."""
    cells = pl.col(pl.String)
    inner = cells.str.extract(f"^{_ENCLOSED}$").str.replace_all('""', '"', literal=True)
    return frame.with_columns(inner.fill_null(cells))
