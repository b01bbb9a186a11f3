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
    if len(row) < 2 or row[-1].strip() or "".join(row[1:]).strip():
        return False
    return not (is_missing_number(row[0]) or read_quantity(row[0], None) or is_date(row[0]))


@dataclass(frozen=True)
class Heading:
    """The header and the rows that were skipped under it. Empty if data could look like them."""

    rows: Sequence[Sequence[str]] = ()

    @cached_property
    def _keys(self) -> list[tuple[str, ...]]:
        return [*map(row_key, self.rows)]

    @cached_property
    def _probes(self) -> dict[int, str]:
        """For the first and the last named column, a pattern that its name fits."""
        names = [(place, name) for place, name in enumerate(self._keys[0]) if name]
        return {
            place: f"(?i)^{_IGNORED}*"
            + f"{_IGNORED}*".join(f"\\U{ord(letter):08x}" for letter in name[:_NAME_JUDGED])
            + (f"{_IGNORED}*$" if len(name) <= _NAME_JUDGED else "")
            for place, name in names[:1] + names[-1:]
        }

    @cached_property
    def _first(self) -> tuple[int, re.Pattern[str]]:
        place = min(self._probes)
        return place, re.compile(self._probes[place])

    def is_header(self, row: Sequence[str]) -> bool:
        if not self.rows:
            return False
        place, name = self._first
        return bool(place < len(row) and name.match(row[place])) and row_key(row) == self._keys[0]

    def is_subheader(self, row: Sequence[str]) -> bool:
        return row_key(row) in self._keys[1:]

    def suspects(self, frame: pl.DataFrame) -> list[int]:
        """The rows that may be the header. A column that was parsed as numbers holds no name."""
        rows = None
        for place, name in self._probes.items() if self.rows else ():
            if place >= frame.width or (cells := frame.to_series(place)).dtype != pl.String:
                return []
            found = (cells if rows is None else cells.gather(rows)).str.contains(name)
            rows = found.arg_true() if rows is None else rows.filter(found)
        return [] if rows is None else rows.to_list()


def without_repeats(frame: pl.DataFrame, heading: Heading) -> pl.DataFrame:
    """A sheet's rows without each repeat of the header, and the titles that lead up to it."""
    if not (suspects := heading.suspects(frame)):
        return frame
    rows, repeats = frame.fill_null("").rows(), set[int]()
    for number in (each for each in suspects if heading.is_header(rows[each])):
        start, end = number, number + 1
        while start > max(number - MOST_TITLES, 0) and is_title(rows[start - 1]):
            start -= 1
        while end < len(rows) and heading.is_subheader(rows[end]):
            end += 1
        repeats.update(range(start, end))
    return frame.filter(~pl.int_range(pl.len()).is_in([*repeats]))
