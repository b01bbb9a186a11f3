"""Find the header again among the rows, as in files that were joined end to end."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from halfspace.tables.values.cells import is_missing_number, read_quantity
from halfspace.tables.values.dates import is_date

# A byte-order mark in the middle of a file leaves the first name its quotes.
_IGNORED = '[\\s\ufeff"]'
_IGNORED_CHARACTERS = re.compile(_IGNORED)
_NAME_JUDGED = 30
MOST_TITLES = 5


def row_key(row: Sequence[str]) -> tuple[str, ...]:
    """What is left of a row without its spaces, its case and the empty cells at its end."""
    cells = [_IGNORED_CHARACTERS.sub("", cell).lower() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return (*cells,)


def is_title(row: Sequence[str]) -> bool:
    """Whether it is a lone text, which is a title if the header follows it."""
    if len(row) < 3 or row[-1].strip() or "".join(row[1:]).strip():
        return False
    return not (is_missing_number(row[0]) or read_quantity(row[0], None) or is_date(row[0]))


def _name_pattern(name: str) -> re.Pattern[str]:
    letters = (f"\\U{ord(letter):08x}{_IGNORED}*" for letter in name[:_NAME_JUDGED])
    return re.compile(f"(?i)^{_IGNORED}*{''.join(letters)}" + "$" * (len(name) <= _NAME_JUDGED))


@dataclass(frozen=True)
class Heading:
    """The header and the rows that were skipped under it. Empty if data could look like them."""

    rows: Sequence[Sequence[str]] = ()

    @cached_property
    def _keys(self) -> list[tuple[str, ...]]:
        return [*map(row_key, self.rows)]

    @cached_property
    def _probes(self) -> list[tuple[int, int, re.Pattern[str]]]:
        """For the two longest names, which fewest cells can hold: place, length and pattern."""
        names = sorted(enumerate(self._keys[0]), key=lambda item: -len(item[1]))[:2]
        return [(place, len(name), _name_pattern(name)) for place, name in names if name]

    def is_header(self, row: Sequence[str]) -> bool:
        if not self.rows:
            return False
        place, _, name = self._probes[0]
        return bool(place < len(row) and name.match(row[place])) and row_key(row) == self._keys[0]

    def is_subheader(self, row: Sequence[str]) -> bool:
        return row_key(row) in self._keys[1:]

    def suspects(self, frame: pl.DataFrame) -> list[int]:
        """The rows that may be the header. A column that was parsed as numbers holds no name."""
        if not self.rows or any(dtype != pl.String for dtype in frame.dtypes):
            return []
        rows = None
        for place, length, name in self._probes:
            cells = frame.to_series(place)
            rows = (cells.str.len_bytes() >= length).arg_true() if rows is None else rows
            rows = rows.filter(cells.gather(rows).str.contains(name.pattern))
        return [] if rows is None else rows.to_list()


def without_repeats(frame: pl.DataFrame, heading: Heading) -> pl.DataFrame:
    """A sheet's rows without each repeat of the header, and the titles that lead up to it."""
    if not (suspects := heading.suspects(frame)):
        return frame
    rows, repeats = frame.fill_null("").rows(), set[int]()
    for number in (each for each in suspects if heading.is_header(rows[each])):
        start, end = number, number + 1
        while start > max(number - MOST_TITLES - 1, 0) and is_title(rows[start - 1]):
            start -= 1
        start = number if number - start > MOST_TITLES else start  # So many are data.
        while end < len(rows) and heading.is_subheader(rows[end]):
            end += 1
        repeats.update(range(start, end))
    return frame.filter(~pl.int_range(pl.len()).is_in([*repeats]))
