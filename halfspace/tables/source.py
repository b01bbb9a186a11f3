"""What every format hands to the reading that they share."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from halfspace.arrays import Sparse
from halfspace.errors import HalfspaceError
from halfspace.limits import Limits
from halfspace.tables.options import ReadOptions

LABEL = "label"


@dataclass(frozen=True)
class Expected:
    """What a model knows of a file to be scored, which may be too short to speak for itself."""

    names: frozenset[str]  # loosely spelt
    is_value: Callable[[str], bool]
    decimal: str | None


@dataclass(frozen=True)
class ReadContext:
    options: ReadOptions
    limits: Limits
    expected: Expected | None = None


@dataclass
class Source:
    """A table whose cells are parsed but not yet typed.

    `batches(verbatim)` goes through the rows, afresh on each call, and gives a Series for each
    column: Float64 or String, and always String for the positions in `verbatim`.
    """

    names: Sequence[str]  # "" where a column has none
    batches: Callable[[Set[int]], Iterable[list[pl.Series]]]
    read_as: dict[str, Any]
    notes: list[str] = field(default_factory=list)  # complete after one pass of `batches`
    decimal: str | None = None  # where the first rows show it
    human_layout: bool = False  # laid out for people, so it may end in totals or remarks
    label: str | None = None
    written: dict[int, str] = field(default_factory=dict)  # text or boolean, in typed formats
    categorical: frozenset[int] = frozenset()
    originals: Callable[[int], list[Any]] | None = None  # a column's cells, in typed formats
    block: Sparse | None = None


Opener = Callable[[ReadContext], Source]


def text_columns(rows: Sequence[Sequence[str]]) -> list[pl.Series]:
    """Rows of equal length as one String Series for each column."""
    return [pl.Series(cells, dtype=pl.String) for cells in zip(*rows, strict=True)]


def no_rows(hint: str = "") -> HalfspaceError:
    return HalfspaceError("no_rows", f"The file holds no rows of data.{hint}")
