"""What every format hands to the reading that they share."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from halfspace.arrays import Sparse
from halfspace.errors import HalfspaceError
from halfspace.limits import Limits
from halfspace.tables.columns import Notation
from halfspace.tables.options import ReadOptions

LABEL = "label"


@dataclass(frozen=True)
class Expected:
    """What a model knows of a file to be scored, which may be too short to speak for itself."""

    names: frozenset[str]  # loosely spelt
    is_value: Callable[[str], bool]
    decimal: str | None
    echoed: frozenset[str] = frozenset()  # loosely spelt
    takes_indexes: bool = False  # whether any name that is a number may be an input


@dataclass(frozen=True)
class ReadContext:
    options: ReadOptions
    limits: Limits
    expected: Expected | None = None
    require_disk: Callable[[int], object] = int  # called before so many bytes are unpacked
    own_errors: tuple[type[Exception], ...] = ()  # the caller's, which are no sign of a bad file
    file_bytes: int | None = None  # as it was sent

    def check_size(self, size: int) -> None:
        """Refuse a table that takes at least so many bytes once unpacked, if that is too many."""
        self.limits.check_unpacked(size)
        if self.file_bytes is not None:
            self.limits.check_expansion(size, self.file_bytes)


class IndexedBatch(list[pl.Series | None]):
    """A batch of a LIBSVM file: its labels, and a block whose column j holds the index j."""

    def __init__(self, labels: pl.Series, block: Sparse) -> None:
        super().__init__([labels])
        self.block = block


Batch = Sequence[pl.Series | None]


@dataclass
class Source:
    """A table whose cells are parsed but not yet typed.

    `batches(verbatim)` goes through the rows, afresh on each call, and gives a Series for each
    column: Float64 or String, and never Float64 for the positions in `verbatim`. A frame's dates
    may stay dates. None stands for a column that is not `wanted`, or is missing in these rows.
    `names` may grow meanwhile, and it, `notes` and the columns' types are complete after one pass.
    """

    names: Sequence[str]  # "" where a column has none
    batches: Callable[[Set[int]], Iterable[Batch]]
    read_as: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    decimal: str | None = None  # where the first rows show it
    human_layout: bool = False  # laid out for people, so it may end in totals or remarks
    label: str | None = None
    written: dict[int, str] = field(default_factory=dict)  # text or boolean, in typed formats
    declared: dict[int, Notation] = field(default_factory=dict)  # where the format gives a type
    originals: Callable[[int], Iterable[Any]] | None = None  # a column's cells, in typed formats
    indexed: bool = False  # whether its batches are `IndexedBatch`
    line_of: Callable[[int], int | None] | None = None  # a row's line, after one pass
    wanted: Set[int] | None = None  # set by the caller. None for every column.

    def note(self, text: str) -> None:
        """Once, however many passes find it."""
        if text not in self.notes:
            self.notes.append(text)

    def wants(self, place: int) -> bool:
        return self.wanted is None or place in self.wanted


Opener = Callable[[ReadContext], Source]


def text_columns(rows: Sequence[Sequence[str]]) -> list[pl.Series]:
    """Rows of equal length as one String Series for each column."""
    return [pl.Series(cells, dtype=pl.String) for cells in zip(*rows, strict=True)]


def batch_rows(batch: Batch) -> int:
    return next((len(cells) for cells in batch if cells is not None), 0)


def no_rows(hint: str = "") -> HalfspaceError:
    return HalfspaceError("no_rows", f"The file holds no rows of data.{hint}")
