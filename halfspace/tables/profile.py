"""What is known of a table without its data."""

from collections.abc import Collection
from typing import Any, Literal

from halfspace.errors import HalfspaceError, listing, quote
from halfspace.records import Record

ColumnType = Literal["number", "date", "category", "sparse"]


class ColumnProfile(Record, frozen=True):
    name: str
    type: ColumnType
    missing: int = 0
    distinct: int | None = None  # estimated where they are very many; None for measurements
    counts: dict[str, int] | None = None  # by value, where the column could be a label
    written: str = "number"  # how its values return as labels: number, text or boolean
    ignore: str | None = None  # why training leaves it out by default
    problem: tuple[str, ...] = ()  # the code and detail of a refusal to use it as typed
    width: int | None = None  # of a sparse block
    note: str | None = None  # what a model that uses the column should say of it
    text_bytes: int | None = None  # of its cells, unless they are plain numbers
    worded: bool = False  # whether its words are worth reading, as tags or as messy categories are
    tags: int = 0  # of such a column that lists tags, at most how many are kept
    negative: bool = False  # whether any of its numbers is
    mark_is_guessed: bool = False  # as where all its numbers are like 1,234
    absent_from: tuple[str, ...] = ()  # those of several joined datasets that lack it
    exact: bool = False  # whether the file declares its values, so that no spellings join

    @property
    def is_text(self) -> bool:
        return self.worded or self.ignore == "free text"

    def describe(self) -> dict[str, Any]:
        public: dict[str, Any] = {"name": self.name, "type": self.type, "missing": self.missing}
        if self.type == "category":
            public["distinct"] = self.distinct
        if self.is_text:
            public["text"] = True
        if self.width is not None:
            public["width"] = self.width
        return public


class Profile(Record, frozen=True):
    rows: int
    columns: tuple[ColumnProfile, ...]
    read_as: dict[str, Any]
    notes: tuple[str, ...] = ()
    label: str | None = None  # the label that the format marks
    nonzeros: int | None = None  # of a LIBSVM file; None for every other format
    nonzeros_by_row: tuple[tuple[int, int], ...] = ()  # (non-zeros, rows that have so many)
    first_index: int = 1  # of a LIBSVM file: 0 or 1

    def describe(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "columns": [column.describe() for column in self.columns],
            "read_as": dict(self.read_as),
            "notes": list(self.notes),
        }

    def absence_notes(self, used: Collection[str], weight: str | None) -> list[str]:
        """On the columns that some of several joined datasets lack. Weights must be in all."""
        notes = []
        for column in (each for each in self.columns if each.absent_from):
            fact = f"The column {quote(column.name)} is not in {listing(column.absent_from, 3)}"
            if column.name == weight:
                raise HalfspaceError("bad_weight", f"{fact}, so those rows have no weight.")
            if column.name in used:
                notes.append(f"{fact}, so it is blank in those rows.")
        return notes
