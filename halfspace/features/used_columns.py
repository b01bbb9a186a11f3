"""What a model learnt about each column that it uses, and how it reads that column's cells."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import UNSET, Meta, UnsetType

from halfspace.errors import HalfspaceError, listing, quote
from halfspace.records import Record
from halfspace.tables.columns import Column, Notation
from halfspace.tables.values.cells import (
    LARGEST,
    cell_text,
    is_missing_number,
    json_cell_text,
    read_quantity,
)
from halfspace.tables.values.dates import POSIX_FIRST_YEAR, as_date, first_year_around
from halfspace.tables.values.spelling import Spellings

MISSING, UNSEEN = -1, -2
# A column with no unit and a mean up to this holds fractions, to which 65% may be sent.
_LARGEST_FRACTION = 1.5

_Bounded = Annotated[float, Meta(ge=-2 * LARGEST, le=2 * LARGEST)]


class UsedColumn(Record, frozen=True, dict=True, forbid_unknown_fields=True):
    """The stored form that all kinds of column share."""

    name: str
    kind: Literal["number", "date", "category", "tags", "text"]
    fill: _Bounded = 0.0
    centre: _Bounded = 0.0
    scale: Annotated[float, Meta(ge=1 / LARGEST, le=2 * LARGEST)] = 1.0
    levels: tuple[Annotated[str, Meta(min_length=1)], ...] = ()
    decimal: Annotated[str, Meta(pattern=r"\A[.,]\Z")] | None = None
    unit: str = ""
    order: Annotated[str, Meta(pattern=r"\A(dmy|mdy)\Z")] | None = None
    range: tuple[_Bounded, _Bounded] | UnsetType = UNSET  # the least and greatest in training

    @classmethod
    def numeric(cls, column: Column, **learnt: Any) -> Self:
        """A column of numbers or dates, to be read as the training table wrote it."""
        written = column.notation
        kind: Literal["number", "date"] = "date" if written.kind == "date" else "number"
        return cls(
            column.name,
            kind,
            decimal=written.decimal,
            unit=written.unit,
            order=written.order,
            **learnt,
        )

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "date")

    @property
    def width(self) -> int:
        """The number of its plain features."""
        return 1 if self.is_numeric else len(self.levels)

    @cached_property
    def notation(self) -> Notation:
        is_date = self.kind == "date"
        start = first_year_around(*self.range) if is_date and self.range else POSIX_FIRST_YEAR
        fractions = not self.unit and 0 < abs(self.fill) <= _LARGEST_FRACTION
        return Notation(self.kind, self.decimal, self.unit, self.order, start, fractions)

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.levels)

    def notation_for(self, own: Notation) -> Notation:
        """The model's notation, with another file's decimal mark and date order if it has any."""
        if own.decimal is None and own.order is None:
            return self.notation
        return replace(
            self.notation, decimal=own.decimal or self.decimal, order=own.order or self.order
        )

    def number(self, cell: object, row: int) -> float:
        """A JSON value as a number; NaN if it is missing."""
        if isinstance(cell, np.generic):
            cell = cell.item()
        if cell is None or cell != cell:
            return math.nan
        if isinstance(cell, int | float):
            if self.kind == "number" and abs(cell) <= LARGEST:
                return float(cell)
        elif isinstance(cell, str) and not math.isinf(value := self.notation.read(cell)):
            return value
        raise self.notation.refusal(row, self.name, cell)

    def level(self, cell: object, row: int) -> int:
        """A JSON value's index among the levels, or MISSING or UNSEEN."""
        if isinstance(cell, np.generic):
            cell = cell.item()
        is_infinite = isinstance(cell, float) and math.isinf(cell)
        if is_infinite or not (cell is None or isinstance(cell, str | int | float)):
            raise HalfspaceError(
                "bad_cell",
                f"Row {row + 1}, column {quote(self.name)}: {quote(cell)} is not a category. Send "
                "text, a finite number, true, false or null.",
            )
        text = cell_text(cell)
        index = self.spellings.find_value(text)
        if index is not None:
            return index
        if is_missing_number(text):
            return MISSING
        quantity = read_quantity(text, self.decimal)
        if quantity and not quantity[1]:
            index = self.spellings.find(cell_text(quantity[0]))
        return UNSEEN if index is None else index

    def text(self, cell: object, row: int) -> str:
        """A JSON value as text. A list is as a file would have it."""
        if isinstance(cell, dict):
            place = f"Row {row + 1}, column {quote(self.name)}"
            raise HalfspaceError("bad_cell", f"{place}: {quote(cell)} is an object. Send text.")
        return json_cell_text(cell.item() if isinstance(cell, np.generic) else cell)

    @property
    def subject(self) -> str:
        """How a note on this column begins."""
        return f"Column {quote(self.name)}:"

    @cached_property
    def usual(self) -> tuple[float, float]:
        """The values that need no note: the training range, and half as much on each side.

        A date gets a tenth, since time leaves its range at a steady pace.
        """
        if not self.range:
            return -LARGEST, LARGEST
        low, high = self.range
        margin = (high - low) * (0.1 if self.kind == "date" else 0.5) or abs(high)
        return max(low - margin, -LARGEST), min(high + margin, LARGEST)

    @cached_property
    def takes_percentages(self) -> bool:
        """Whether a value between 0 and 1 is likelier a fraction, sent by mistake, than meant."""
        return self.unit == "%" and bool(self.range) and self.fill > 10

    def range_note(self, value: float) -> str | None:
        """A note if the value is suspect: far out of range, or a fraction among percentages."""
        if self.takes_percentages and 0 < value < 1:
            return (
                f"{self.subject} it is in percent, so {value:g} is read as {value:g}%. "
                f"If it is a fraction, send {100 * value:g}."
            )
        if not self.range or self.usual[0] <= value <= self.usual[1]:
            return None
        shown, low, high = (
            as_date(v) if self.kind == "date" else f"{v:.10g}" for v in (value, *self.range)
        )
        remedy = "Its trend may not carry on" if self.kind == "date" else "Check its unit"
        return (
            f"{self.subject} {shown} is far outside the training range, {low} to {high}. {remedy}: "
            "the answer is an extrapolation."
        )

    def unseen_note(self, cells: Iterable[object]) -> str:
        texts = list(dict.fromkeys(cell_text(cell).strip() for cell in cells))
        saw, known = ("seldom or never", "tags") if self.kind == "tags" else ("never", "categories")
        shown = listing(texts, 3)
        return f"{self.subject} training {saw} saw {shown}, scored as none of the known {known}."


def unseen_indexes_note(indexes: Iterable[int]) -> str:
    ordered = sorted(set(indexes))
    shown = ", ".join(map(str, ordered[:8])) + (" and more" if len(ordered) > 8 else "")
    return f"Training never saw index {shown}: left out of the score."
