"""Read delimited text row by row, where a block holds more than rows of data."""

from collections.abc import Sequence

from halfspace.errors import HalfspaceError, counted, quote
from halfspace.tables.formats.csv_lines import Lines
from halfspace.tables.formats.tsv_quotes import could_be_rows
from halfspace.tables.inference.layout import is_blank, is_comment
from halfspace.tables.inference.repeats import Heading, RepeatFilter, is_title
from halfspace.tables.inference.skipped import Skipped
from halfspace.tables.values.cells import read_quantity

_BATCH_CELLS = 1 << 18
_MOST_PADDING = 32


class IrregularRows:
    """For one pass through a file: keeps, skips or refuses each row."""

    def __init__(self, delimiter: str, names: list[str], heading: Heading, scoring: bool) -> None:
        self._delimiter, self._width, self._scoring = delimiter, len(names), scoring
        # Rows may stop short of unnamed columns at the end, which a trailing separator makes.
        named = max((place + 1 for place, name in enumerate(names) if name), default=len(names))
        self._fewest_cells = max(named, len(names) - _MOST_PADDING)
        self._skipped = Skipped()
        self._repeats = RepeatFilter(heading, self._skipped)
        self._blanks = 0  # since the last row
        # Lone cells are titles if the header follows, closing lines if nothing does, else faults.
        self._lone_cells = 0
        self._first_lone_cell = (0, list[str]())
        self._joined = 0  # rows whose lines could each be a row
        self._first_joined = (0, 0)

    @property
    def awaits_next_row(self) -> bool:
        """Whether the last lines bear on the next, so that it must be read here too."""
        return bool(self._lone_cells) or self._repeats.after_header

    def batch(self, lines: Lines) -> dict[int, Sequence[str]]:
        """Some rows, by the lines on which they start."""
        self._blanks = 0
        for line, row in lines.rows(self._delimiter, self._width):
            self._add(line, lines.number, row)
            is_full = len(self._repeats.rows) * self._width >= _BATCH_CELLS and not self._blanks
            if (is_full or not lines.pending) and not self._repeats.may_end_in_titles:
                break
        return self._repeats.take()

    def finish(self) -> list[str]:
        """The notes of the pass."""
        self._skip_lone_cells("closing line")
        notes = self._skipped.notes()
        if self._joined:
            first, last = self._first_joined
            others = f" The file has {self._joined:,} such rows." if self._joined > 1 else ""
            notes.append(
                f"Lines {first:,} to {last:,} are read as one row, since quotes enclose their tabs "
                f"and line breaks. If they are several, save the file as CSV.{others}"
            )
        return notes

    def _add(self, line: int, last_line: int, row: list[str]) -> None:
        if is_blank(row) and not (self._scoring and len(row) == self._width):
            self._blanks += 1
        elif self._repeats.skip_if_repeat(line, row):
            self._skip_lone_cells("title")
            self._blanks = 0
        elif len(row) >= self._fewest_cells and is_blank(row[self._width :]):
            self._keep(line, last_line, row)
        elif is_comment(row):
            self._skipped.add("comment line", line)
        elif len(row) == 1 and self._is_remark(row[0]):
            if not self._lone_cells:
                self._first_lone_cell = line, row
            self._lone_cells += 1
        else:
            raise self._ragged(line, row)

    def _keep(self, line: int, last_line: int, row: list[str]) -> None:
        if self._lone_cells:
            raise self._ragged(*self._first_lone_cell)
        if self._blanks:
            self._skipped.add("blank line", line - self._blanks, self._blanks)
            self._blanks = 0
        if last_line > line and self._delimiter == "\t" and could_be_rows(row):
            if not self._joined:
                self._first_joined = line, last_line
            self._joined += 1
        may_be_title = is_title(row) and self._is_remark(row[0])
        if len(row) != self._width:
            row = (row + [""] * self._width)[: self._width]
        self._repeats.keep(line, row, may_be_title)

    def _skip_lone_cells(self, kind: str) -> None:
        if self._lone_cells:
            self._skipped.add(kind, self._first_lone_cell[0], self._lone_cells)
            self._lone_cells = 0

    def _is_remark(self, cell: str) -> bool:
        """Whether a lone cell is a footer, such as `Source: survey`, and no row cut short."""
        is_phrase = " " in cell.strip() or not cell.strip().isalnum()
        return read_quantity(cell, None) is None and (is_phrase or not self._scoring)

    def _ragged(self, line: int, row: list[str]) -> HalfspaceError:
        return HalfspaceError(
            "ragged_row",
            f"Line {line:,} has {counted(len(row), 'cell')} where the table has "
            f"{self._width:,}: {quote(self._delimiter.join(row))}. Give each row and the header "
            f"the same number, and quote cells that hold {quote(self._delimiter)}. If that is not "
            "the delimiter, name it with ?delimiter=.",
        )
