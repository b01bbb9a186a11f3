"""Find the header again among the rows, as in files that were joined end to end."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from halfspace.tables.inference.skipped import Skipped
from halfspace.tables.values.cells import is_missing_number, read_quantity
from halfspace.tables.values.dates import is_date

# A byte-order mark in the middle of a file leaves the first name its quotes.
_IGNORED = '[\\s\ufeff"]'
_IGNORED_CHARACTERS = re.compile(_IGNORED)
_NAME_JUDGED = 30
_MOST_TITLES = 5  # More lone texts in a row are data.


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

    @cached_property
    def _characters(self) -> set[bytes]:
        text = _IGNORED_CHARACTERS.sub("", "".join(self.rows[0]))
        return {each.lower().encode() for each in text if each.isascii()}

    def may_be_in(self, data: bytes) -> bool:
        """Far quicker than `suspects`: most blocks of rows lack one of the header's characters."""
        if not self.rows:
            return False
        return all(each in data or each.upper() in data for each in sorted(self._characters))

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


class RepeatFilter:
    """Collects rows by their numbers, without each repeat of the heading and its titles."""

    def __init__(self, heading: Heading, skipped: Skipped) -> None:
        self._heading, self._skipped = heading, skipped
        self.rows: dict[int, Sequence[str]] = {}
        self.after_header = False  # whether the last row was part of the heading
        self._titles = 0  # how many of the last rows are titles if the header comes next

    @property
    def may_end_in_titles(self) -> bool:
        return 0 < self._titles <= _MOST_TITLES

    def skip_if_repeat(self, number: int, row: Sequence[str]) -> bool:
        is_subheader = self.after_header and self._heading.is_subheader(row)
        if not (is_subheader or self._heading.is_header(row)):
            return False
        if self.may_end_in_titles:
            for _ in range(self._titles):
                self._skipped.add("title", self.rows.popitem()[0])
        self._skipped.add("repeated header", number)
        self._titles, self.after_header = 0, True
        return True

    def keep(self, number: int, row: Sequence[str], may_be_title: bool) -> None:
        self.rows[number] = row
        self._titles = self._titles + 1 if may_be_title else 0
        self.after_header = False

    def take(self) -> dict[int, Sequence[str]]:
        """The rows that were kept since the last call."""
        rows, self.rows = self.rows, {}
        if self.may_end_in_titles:
            self._titles = 0
        return rows


def without_repeats(frame: pl.DataFrame, heading: Heading) -> tuple[pl.DataFrame, list[str]]:
    """A sheet's rows as `RepeatFilter` leaves them, and notes on the others."""
    if not heading.suspects(frame):
        return frame, []
    repeats = RepeatFilter(heading, skipped := Skipped())
    for number, row in enumerate(frame.fill_null("").iter_rows()):
        if not repeats.skip_if_repeat(number, row):
            repeats.keep(number, row, is_title(row))
    return frame[[*repeats.take()]], skipped.notes(has_lines=False)
