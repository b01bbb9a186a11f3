"""One column of cells, and the two ways of seeing it: as numbers and as categories."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices
from halfspace.errors import HalfspaceError, quote
from halfspace.tables.values.cells import (
    MISSING_ANYWHERE,
    cell_text,
    clean,
    has_spare_zero,
    is_missing_number,
    read_quantity,
)
from halfspace.tables.values.dates import POSIX_FIRST_YEAR, is_date, read_date
from halfspace.tables.values.packing import unpack


@dataclass(frozen=True)
class Notation:
    """How a column writes its values. `kind` is number, date, code or word."""

    kind: str = "number"
    decimal: str | None = None
    unit: str = ""
    order: str | None = None
    first_year: int = POSIX_FIRST_YEAR  # of the hundred that a two-digit year can stand for
    fractions: bool = False  # whether 65% is 0.65

    def read(self, text: str) -> float:
        """The cell as a number: NaN if it is missing, infinity if it cannot be read."""
        if self.kind == "date":
            value = read_date(text, self.order, self.first_year)
        else:
            quantity = read_quantity(text, self.decimal)
            value = quantity[0] if quantity and quantity[1] in ("", self.unit) else None
            if quantity and quantity[1] == "%" and self.fractions:
                value = quantity[0] / 100
        if value is None:
            return math.nan if is_missing_number(text) else math.inf
        return value

    def refusal(self, row: int, column: str, cell: object) -> HalfspaceError:
        """Why a cell cannot be read. `row` counts from 0."""
        place = f"Row {row + 1}, column {quote(column)}: {quote(cell)}"
        if self.kind != "date":
            remedy = "Correct the cell, or leave it empty if the value is missing."
            quantity = read_quantity(cell, self.decimal) if isinstance(cell, str) else None
            if quantity and quantity[1] not in ("", self.unit):
                known = f"are in {quote(self.unit)}" if self.unit else "have no unit"
                detail = f"{place} is in {quote(quantity[1])}, where the column's numbers {known}."
                return HalfspaceError("bad_cell", f"{detail} {remedy}")
            return HalfspaceError("bad_cell", f"{place} is not a finite number. {remedy}")
        if self.order is None and is_date(str(cell)):
            return HalfspaceError(
                "ambiguous_dates",
                f"{place} could have the day or the month first. Send the file with ?dates=dmy or "
                "?dates=mdy, or write dates as 2024-01-31.",
            )
        return HalfspaceError("bad_cell", f"{place} is not a date. Write it as 2024-01-31.")


@dataclass(frozen=True, eq=False)
class Column:
    """Plain numbers (NaN for missing), or cells kept as they came: indices into `levels`."""

    name: str
    values: NDArray[Any]
    levels: Sequence[str] | None = None
    notation: Notation = Notation()
    divisor: int = 0  # of plain numbers that are packed
    _read_levels: dict[Notation, Floats] = field(default_factory=dict, init=False, repr=False)

    def level_numbers(self, notation: Notation) -> Floats:
        """Each level read as a number, once however many folds ask."""
        if notation not in self._read_levels:
            numbers = [notation.read(level) for level in self.levels or ()]
            self._read_levels[notation] = np.array(numbers, np.float64)
        return self._read_levels[notation]

    def numbers(self, notation: Notation, rows: Indices | slice = slice(None)) -> Floats:
        """The cells as `Notation.read` gives them."""
        if self.levels is not None:
            return self.level_numbers(notation).take(self.values[rows])
        values = self.plain(rows)
        return np.where(np.isnan(values), np.nan, np.inf) if notation.kind == "date" else values

    def plain(self, rows: Indices | slice = slice(None)) -> Floats:
        return unpack(self.values[rows], self.divisor)

    def cell(self, row: int) -> str:
        if self.levels is None:
            return cell_text(self.plain(slice(row, row + 1)).item())
        return self.levels[int(self.values[row])]

    @cached_property
    def categories(self) -> tuple[Indices, list[str]]:
        """An index for each row into a list of distinct, clean texts. "" stands for missing."""
        if self.levels is None:
            distinct = np.unique(self.values)
            codes = np.searchsorted(distinct, self.values).astype(np.int32)
            numbers = unpack(distinct, self.divisor)
            return codes, [cell_text(value) for value in numbers.tolist()]
        return self._merged(map(self.category, self.levels))

    @cached_property
    def written_categories(self) -> tuple[Indices, list[str]]:
        """As `categories`, but version 1.10 is not version 1.1."""
        if self.notation.kind != "number" or not any(map(has_spare_zero, self.levels or ())):
            return self.categories
        return self._merged(
            t.strip() if has_spare_zero(t) else self.category(t) for t in self.levels or ()
        )

    def _merged(self, texts: Iterable[str]) -> tuple[Indices, list[str]]:
        places: dict[str, int] = {}
        moved = [places.setdefault(text, len(places)) for text in texts]
        return np.array(moved, np.int32).take(self.values), list(places)

    def counts(self, rows: Indices | None = None, as_written: bool = False) -> dict[str, int]:
        """How often each category occurs in `rows`, missing cells aside."""
        codes, texts = self.written_categories if as_written else self.categories
        counts = np.bincount(codes if rows is None else codes[rows], minlength=len(texts))
        return {text: n for text, n in zip(texts, counts.tolist(), strict=True) if n and text}

    def category(self, level: str) -> str:
        text, notation = clean(level), self.notation
        if text in MISSING_ANYWHERE or (notation.kind != "word" and is_missing_number(text)):
            return ""
        if notation.kind == "number" and not notation.unit:
            value = notation.read(text)
            return cell_text(value) if math.isfinite(value) else text
        return text
