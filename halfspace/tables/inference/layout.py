"""Find the table in the first rows of a sheet: titles above it, its header, a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from halfspace.errors import counted, quote
from halfspace.tables.inference.repeats import Heading, row_key
from halfspace.tables.source import Expected, ReadContext, no_rows
from halfspace.tables.values.cells import clean, is_missing_number, is_plain_number, read_quantity
from halfspace.tables.values.dates import is_date
from halfspace.tables.values.spelling import loose

SAMPLE_ROWS = 100
_MOST_TITLE_ROWS = 30
_COLUMNS_JUDGED = 40
_OPEN_ANSWER = "Open-Ended Response"
_ANSWER_KINDS = ("Response", _OPEN_ANSWER)
_IMPORT_ID = ('{"ImportId":', "{'ImportId':")
_RULE = re.compile(r"[-=+: ]{3,}")


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    start: int  # the first row of data, counted among the rows given
    notes: list[str]
    heading: Heading  # the rows that are no data wherever they come again


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def is_comment(row: Sequence[str]) -> bool:
    return row[0].startswith(("#", "//")) and not is_missing_number(row[0])


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells, the larger on a tie, and how many rows have it."""
    widths = Counter(len(row) for row in rows)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def _is_value(cell: str) -> bool:
    return is_plain_number(cell) or read_quantity(cell, None) is not None or is_date(cell)


def _filled(row: Sequence[str]) -> int:
    return len(set(row) - {""})


def find_layout(sample: Sequence[Sequence[str]], context: ReadContext) -> Layout:
    places = [place for place, row in enumerate(sample) if not is_blank(row)]
    if not places:
        raise no_rows()
    rows = [[cell.strip() for cell in sample[place]] for place in places]
    gaps = {index for index in range(1, len(places)) if places[index] > places[index - 1] + 1}
    top = _Top(rows, gaps, context.expected is not None)
    first, has_header = top.first_row(context.options.header, context.expected)
    start, notes = first + has_header, []
    if first:
        title = quote(" ".join(rows[0]).strip())
        notes.append(f"Skipped {counted(first, 'line')} above the table, starting with {title}.")
    while has_header and top.is_second_header(start, first):
        shown = quote(", ".join(rows[start]))
        notes.append(f"Skipped a row under the header, which holds no data: {shown}.")
        start += 1
    header = rows[first] if has_header else None
    is_guess = header and context.options.header is None and context.expected is None
    if is_guess and any(map(_is_value, rows[first][:_COLUMNS_JUDGED])):
        notes.append(
            "The first row is taken as the header, though it holds numbers. If it is data, send "
            "the file with ?header=false."
        )
    if header and header[0].startswith("# ") and first == top.commented_header:
        header[0] = header[0][2:]
    heading = Heading(rows[first:start] if has_header and top.stands_apart(first) else ())
    return Layout(header, places[start - 1] + 1 if start else 0, notes, heading)


class _Top:
    """The first rows of a sheet, none blank, and the evidence that they hold."""

    def __init__(self, rows: list[list[str]], gaps: set[int], scoring: bool) -> None:
        self.rows, self.gaps, self.scoring = rows, gaps, scoring
        self.width = usual_width([row for row in rows if not is_comment(row)] or rows)[0]
        self.lead = 0
        while self.lead < len(rows) - 1 and self._is_title(self.lead):
            self.lead += 1
        body = [row for row in rows[self.lead + 1 :] if len(row) >= self.width]
        others, is_apart = _other_rows(rows[self.lead], body)
        # A header that comes again must not pass for a row whose values recur.
        if is_apart and self.width > 2 and 5 * len(others) >= 4 * len(body):
            body = others
        # In a wide table the two ends, where ids and labels are, tell enough.
        half = _COLUMNS_JUDGED // 2
        judged = sorted({*range(self.width)[:half], *range(self.width)[-half:]})
        self.columns = {place: [row[place] for row in body] for place in judged}
        self.typed = [place for place, cells in self.columns.items() if _mostly_values(cells)]

    def _is_title(self, index: int) -> bool:
        row = self.rows[index]
        if is_comment(row) and (len(row) != self.width or is_comment(self.rows[index + 1])):
            return len(row) != self.width or row[0].startswith("# ")
        if self.width == 1 or any(row[1:]) or _is_value(row[0]) or is_missing_number(row[0]):
            return False
        if len(row) == 1:
            return True
        return not self.scoring and _filled(self.rows[index + 1]) > 2

    @cached_property
    def commented_header(self) -> int | None:
        """A header written as a comment, as numpy writes one. `# of rooms` is a name."""
        first = self.rows[self.lead][0]
        return self.lead if first.startswith("# ") and " " not in first[2:] else None

    def first_row(self, header: bool | None, expected: Expected | None) -> tuple[int, bool]:
        """The table's first row, and whether it is a header."""
        if header is False:
            return self.lead, False
        if expected is not None:
            for index, row in enumerate(self.rows[:_MOST_TITLE_ROWS]):
                if len(row) >= self.width - 1 and _names_inputs(row, expected, index == self.lead):
                    return index, True
            if header is None and any(map(expected.is_value, self.rows[self.lead])):
                return self.lead, False
        lower = self._header_under_titles()
        if lower is not None:
            return lower, True
        return self.lead, header or self._is_header(self.rows[self.lead])

    def _header_under_titles(self) -> int | None:
        """A row of names under rows that are thinner than it, comments, or set off by a gap."""
        most, found = 0, None
        for index in range(self.lead, min(len(self.rows) - 1, self.lead + _MOST_TITLE_ROWS)):
            row = self.rows[index]
            stands_out = _filled(row) > most or (index in self.gaps and _filled(row) == most)
            if index > self.lead and stands_out and self._is_wordy(row):
                found = index
            most = max(most, 0 if row[0].startswith("# ") else _filled(row))
        return found

    def _typed_cells(self, row: list[str]) -> tuple[list[str], list[str]]:
        """The row's words and its values, in the columns that hold values."""
        cells = [row[place] for place in self.typed if place < len(row)]
        cells = [cell for cell in cells if not is_missing_number(cell)]
        return [c for c in cells if not _is_value(c)], [c for c in cells if _is_value(c)]

    def _recurring(self, row: list[str], own: int = 0) -> list[bool]:
        """For each column of words that repeat, whether the row's word is among them."""
        return [
            cells.count(row[place]) > own
            for place, cells in self.columns.items()
            if place not in self.typed
            and place < len(row)
            and row[place]
            and (len(set(cells)) < len(cells) or cells.count(row[place]) > own)
        ]

    def _is_wordy(self, row: list[str]) -> bool:
        """Whether a row below the first has only words, and none that the data uses."""
        words, values = self._typed_cells(row)
        if self.typed:
            return bool(words) and not values and not any(self._recurring(row, own=1))
        recurring = self._recurring(row, own=1)
        return len(recurring) > 1 and not any(recurring) and len(self.rows) > _MOST_TITLE_ROWS

    def stands_apart(self, index: int) -> bool:
        """Whether a header is so unlike the data that a repeat of it is none."""
        header = self.rows[index]
        if self.typed:
            return bool(row_key(header))
        return len({*row_key(header)} - {""}) > 1 and _other_rows(header, self.rows[index:])[1]

    def _is_survey_header(self, index: int, header: int) -> bool:
        """Qualtrics' questions and then its import ids, or SurveyMonkey's kinds of answer."""
        row = self.rows[index]
        if any(next(filter(None, each)).startswith(_IMPORT_ID) for each in self.rows[index:][:2]):
            return True
        kinds = sum(cell in _ANSWER_KINDS for cell in row)
        if not kinds or self._typed_cells(row)[1]:
            return False
        # One "Response" may be data. A question with several choices names only its first column.
        under_names = zip(self.rows[header][1:], row[1:], strict=False)
        has_choices = any(cell and not name for name, cell in under_names)
        return kinds > 1 or _OPEN_ANSWER in row or has_choices

    def _recurs_below(self, index: int, header: int) -> bool:
        """Whether any of a row's cells comes again in its column, other than under the header."""
        key, depth = row_key(self.rows[header]), index - header
        return any(
            any(own and own == cell for own, cell in zip(self.rows[index], row, strict=False))
            and row_key(self.rows[later - depth]) != key
            for later, row in enumerate(self.rows[index + 1 :], index + 1)
        )

    def is_second_header(self, index: int, header: int) -> bool:
        """It takes strong evidence: to lose a row of data is worse than to keep a header."""
        if index >= len(self.rows) - 1:
            return False
        if all(_RULE.fullmatch(cell) for cell in self.rows[index] if cell):
            return True
        if self._recurs_below(index, header):
            return False
        if self._is_survey_header(index, header):
            return True
        if not self._is_wordy(self.rows[index]):
            return False
        words = self._typed_cells(self.rows[index])[0]
        if self.scoring or len(words) < 2:
            # One bad cell in a row of data must be reported, not skipped.
            return bool(words) and all(word[0] in "([" for word in words)
        return True

    def _is_header(self, row: list[str]) -> bool:
        if self.lead == len(self.rows) - 1:
            return not any(map(_is_value, row))
        recurring = self._recurring(row)
        words, values = self._typed_cells(row)
        if not words and not values:
            if self.typed and not any(row[place] for place in self.typed if place < len(row)):
                return bool(recurring) and not any(recurring) and len(self.rows) > 10
            return 2 * sum(recurring) <= len(recurring)
        if len(words) >= len(values):
            return not (len(words) == 1 and len(recurring) > 1 and all(recurring))
        return not any(recurring) and self._are_names(values, bool(words), bool(recurring))

    def _are_names(self, cells: list[str], over_numbers: bool, over_words: bool) -> bool:
        """Whether numbers in the first row are years, wavelengths or pandas' 0, 1, 2.

        The flags say whether the row also has a word over numbers, or a new word over words.
        """
        if all(map(is_date, cells)):
            return not any(is_date(self.columns[place][-1]) for place in self.typed)
        if not all(map(is_plain_number, cells)):
            return False
        numbers = [float(cell) for cell in cells]
        steps = {later - earlier for earlier, later in pairwise(numbers)}
        if not steps or min(steps) <= 0:
            return False
        years = all(map(_is_year, cells))
        below = {cell for place in self.typed for cell in self.columns[place]}
        if years:
            return not below.intersection(cells) and not all(map(_is_year, below))
        if cells == [str(number) for number in range(len(cells))]:
            fractional = 2 * sum("." in cell for cell in below) > len(below)
            return over_numbers or len(cells) > 4 or (len(cells) + over_words > 2 and fractional)
        return len(cells) > 8 and (over_numbers or over_words or cells[:3] == ["1", "2", "3"])


def _other_rows(header: list[str], rows: list[list[str]]) -> tuple[list[list[str]], bool]:
    """The rows that do not repeat a header, and whether they are free of its names."""
    heading = Heading([header] if row_key(header) else ())
    others = [row for row in rows if not heading.is_header(row)]
    names = [(place, name) for place, name in enumerate(header[:_COLUMNS_JUDGED]) if name]
    return others, not any(row[p : p + 1] == [name] for row in others for p, name in names)


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and cell.startswith(("19", "20")) and cell.isdigit()


def _mostly_values(cells: list[str]) -> bool:
    # The last rows of the sample are the least likely to be titles.
    present = [cell for cell in cells[-20:] if not is_missing_number(cell)]
    present = present or [cell for cell in cells if not is_missing_number(cell)]
    return bool(present) and 2 * sum(map(_is_value, present)) >= len(present)


def _names_inputs(row: list[str], expected: Expected, is_first: bool) -> bool:
    names = {loose(clean(cell)): cell for cell in row}
    hits = [names[name] for name in expected.names.intersection(names)]
    words = [hit for hit in hits if not _is_value(hit) and not expected.is_value(hit)]
    if len(hits) == len(expected.names):
        return bool(words) or (is_first and len(hits) > 1)
    return bool(words) and is_first
