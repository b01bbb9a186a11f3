"""One column of cells, and the two ways of seeing it: as numbers and as categories."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices, distinct
from halfspace.errors import HalfspaceError, quote
from halfspace.tables.values.cells import (
    ERRORS_AMONG_WORDS,
    MISSING_ANYWHERE,
    SPARE_ZERO,
    are_missing_numbers,
    cell_text,
    clean_all,
    is_missing_number,
    read_quantities,
    read_quantity,
)
from halfspace.tables.values.dates import POSIX_FIRST_YEAR, is_date, read_date, read_dates
from halfspace.tables.values.packing import unpack
from halfspace.tables.values.shapes import shapes_of

_FEW_CELLS = 100  # Fewer are quicker read one by one.
_CHUNK_CELLS = 1 << 17
_MICROSECONDS = 1e6


@dataclass(frozen=True)
class Notation:
    """How a column writes its values. `kind` is number, date, code or word."""

    kind: str = "number"
    decimal: str | None = None
    unit: str = ""
    order: str | None = None
    first_year: int = POSIX_FIRST_YEAR  # of the hundred that a two-digit year can stand for
    fractions: bool = False  # whether 65% is 0.65
    errors_missing: bool = False  # whether #DIV/0! is, among words. Earlier datasets have it False.
    exact: bool = False  # whether each spelling of a word is a value of its own, even `?`

    def read(self, text: str) -> float:
        """The cell as a number: NaN if it is missing, infinity if it cannot be read."""
        if self.kind == "date":
            value = read_date(text, self.order, self.first_year)
        else:
            quantity = read_quantity(text, self.decimal)
            value = quantity and self._in_own_unit(*quantity)
        if value is None:
            return math.nan if is_missing_number(text) else math.inf
        return value

    def read_all(self, cells: pl.Series) -> Floats:
        """`read` for a column."""
        if self.kind == "date" and cells.dtype.is_temporal():
            return np.asarray(cells.dt.epoch("us").to_numpy() / _MICROSECONDS / 86_400)
        cells = as_text(cells)
        if len(cells) < _FEW_CELLS:
            return np.array([*map(self.read, cells.to_list())], np.float64)
        numbers = np.full(len(cells), np.inf)
        for start in range(0, len(cells), _CHUNK_CELLS):
            own = numbers[start : start + _CHUNK_CELLS]
            for shape in shapes_of(cells.slice(start, len(own))):
                if is_missing_number(shape.text):
                    own[shape.rows] = np.nan
                elif self.kind == "date":
                    days = read_dates(shape, self.order, self.first_year)
                    own[shape.rows] = np.where(np.isnan(days), np.inf, days)
                else:
                    for rows, values, unit in read_quantities(shape, self.decimal):
                        if (values := self._in_own_unit(values, unit)) is not None:
                            own[rows] = values
        return numbers

    def _in_own_unit(self, value: Any, unit: str) -> Any:
        if unit == "%" and self.fractions:
            return value / 100
        return value if unit in ("", self.unit) else None

    def categories(self, cells: pl.Series, as_written: bool = False) -> pl.Series:
        """Distinct cells as the texts by which they are compared, with "" for missing.

        Numbers are spelt in one way, but `as_written` version 1.10 is not version 1.1.
        """
        texts = clean_all(as_text(cells))
        if self.kind != "word":
            missing = are_missing_numbers(texts)
        elif self.exact:
            return texts
        elif self.errors_missing:
            missing = texts.is_in([*MISSING_ANYWHERE, *ERRORS_AMONG_WORDS])
        else:
            missing = texts.is_in([*MISSING_ANYWHERE])
        if self.kind == "number" and not self.unit:
            numbers = self.read_all(texts)
            spelt = pl.Series(map(cell_text, numbers.tolist()), dtype=pl.String)
            kept = pl.Series(np.isinf(numbers)) | (texts.str.contains(SPARE_ZERO) & as_written)
            texts = texts.zip_with(kept, spelt)
        return texts.set(missing, "") if missing.any() else texts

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


WORDS = Notation("word", errors_missing=True)
EXACT_WORDS = Notation("word", exact=True)


@dataclass(frozen=True, eq=False)
class Column:
    """Plain numbers (NaN for missing), or cells kept as they came: text, or a frame's dates."""

    name: str
    values: NDArray[Any] | pl.Series
    notation: Notation = Notation()
    divisor: int = 0  # of plain numbers that are packed
    _read: dict[Notation, Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_plain(self) -> bool:
        return isinstance(self.values, np.ndarray)

    @property
    def text_bytes(self) -> int:
        return int(self.values.estimated_size()) if isinstance(self.values, pl.Series) else 0

    def take(self, rows: Indices) -> Column:
        if isinstance(self.values, np.ndarray):
            return Column(self.name, self.values[rows], self.notation, self.divisor)
        return Column(self.name, compacted(self.values.gather(rows)), self.notation)

    def numbers(self, notation: Notation, rows: Indices | slice = slice(None)) -> Floats:
        """The cells as `Notation.read` gives them. Text is read once, however many folds ask."""
        if isinstance(self.values, pl.Series):
            if notation not in self._read:
                self._read[notation] = notation.read_all(self.values)
            return self._read[notation][rows]
        values = unpack(self.values[rows], self.divisor)
        return np.where(np.isnan(values), np.nan, np.inf) if notation.kind == "date" else values

    def texts(self, rows: Indices | slice) -> list[str]:
        """The cells as they came, with "" for missing."""
        if isinstance(self.values, pl.Series):
            return as_text(self.values[rows]).to_list()
        return [*map(cell_text, self.numbers(Notation(), rows).tolist())]

    def cell(self, row: int) -> str:
        return self.texts(slice(row, row + 1))[0]

    @cached_property
    def categories(self) -> tuple[Indices, list[str]]:
        """An index for each row into a list of distinct, clean texts. "" stands for missing."""
        if isinstance(self.values, pl.Series):
            return self._categories(self.values, as_written=False)
        levels, codes = _factorised(self.values)
        return codes, [*map(cell_text, unpack(levels, self.divisor).tolist())]

    @cached_property
    def written_categories(self) -> tuple[Indices, list[str]]:
        """As `categories`, but version 1.10 is not version 1.1."""
        if isinstance(self.values, pl.Series) and self.notation.kind == "number":
            return self._categories(self.values, as_written=True)
        return self.categories

    def _categories(self, cells: pl.Series, as_written: bool) -> tuple[Indices, list[str]]:
        levels, codes = _encoded(as_text(cells))
        texts = self.notation.categories(levels, as_written)
        if not texts.equals(levels):
            texts, moved = _encoded(texts)
            codes = moved.take(codes)
        return codes, texts.to_list()

    def counts(self, rows: Indices | None = None, as_written: bool = False) -> dict[str, int]:
        """How often each category occurs in `rows`, missing cells aside."""
        codes, texts = self.written_categories if as_written else self.categories
        counts = np.bincount(codes if rows is None else codes[rows], minlength=len(texts))
        return {text: n for text, n in zip(texts, counts.tolist(), strict=True) if n and text}


def as_text(cells: pl.Series) -> pl.Series:
    """With "" for null."""
    cells = cells if cells.dtype == pl.String else cells.cast(pl.String)
    return cells.fill_null("") if cells.null_count() else cells


def compacted(cells: pl.Series) -> pl.Series:
    """A copy. Cells that were picked from a column of text keep all its bytes alive."""
    return cells + "" if cells.dtype == pl.String else cells


def _encoded(cells: pl.Series) -> tuple[pl.Series, Indices]:
    """The distinct cells in order of appearance, and each cell's place among them."""
    levels = cells.unique(maintain_order=True)
    return levels, cells.cast(pl.Enum(levels)).to_physical().to_numpy().astype(np.int32)


def _factorised(values: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    levels = distinct(values)
    return levels, np.searchsorted(levels, values).astype(np.int32)
