"""The protocol of feature blocks.

A column block makes the *plain* features, from cells. A derived block makes more from those. The
blocks of `learnt` make others to stand in their place. The features of a *wide* column block, such
as text's, are too many to build on: they follow the plain ones, and go straight to the weights.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import msgspec

from halfspace.arrays import Floats, Indices, Matrix, Sparse
from halfspace.errors import HalfspaceError
from halfspace.features import BLOCKS
from halfspace.features.selection import Selection
from halfspace.features.used_columns import UsedColumn
from halfspace.tables.table import Table

if TYPE_CHECKING:
    from halfspace.features.encoder import Encoder

# Adds an ONNX node, from an operator and its operands, and returns the node's name.
Graph = Callable[..., str]
ONNX_DOUBLE = 11


class WeightedRows(NamedTuple):
    table: Table
    rows: Indices | None  # None for all
    weights: Floats | None


class TrainingRows(NamedTuple):
    selection: Selection
    table: Table
    rows: Indices | None  # None for all
    y: Indices  # their classes
    weights: Floats | None = None
    # Where those are only a sample: all the rows in turn, with the columns of these names.
    stream: Callable[[list[str]], Iterable[WeightedRows]] | None = None

    def parts(self, names: list[str]) -> Iterable[WeightedRows]:
        """All the training rows, in parts, for statistics that a sample would get wrong."""
        held = WeightedRows(self.table, self.rows, self.weights)
        return self.stream(names) if self.stream and names else [held]


class Extent(NamedTuple):
    """A count of features, by kind."""

    numbers: int = 0  # dense features
    levels: tuple[int, ...] = ()  # the size of each one-hot group
    terms: int = 0  # the features of wide blocks
    filled: float = 0.0  # how many of those terms are not zero in the mean row


class Cells(ABC):
    """The raw values of some rows, whether they came as a table, JSON or a tensor."""

    rows: Sequence[int] | Indices  # their numbers, for refusals
    notes: list[str]

    @abstractmethod
    def numbers(self, columns: Sequence[UsedColumn]) -> Floats:
        """[rows, columns], with NaN for a missing value. It must not be written to."""

    @abstractmethod
    def levels(self, columns: Sequence[UsedColumn]) -> Indices:
        """[rows, columns]: each cell's index among its column's levels, or MISSING or UNSEEN."""

    @abstractmethod
    def texts(self, column: UsedColumn) -> Sequence[str]:
        """With "" for a missing value."""

    @abstractmethod
    def take(self, positions: Indices) -> Cells:
        """Some of its rows."""

    def joined(self, parts: Sequence[Self]) -> Cells:
        """Concatenate cells that one encoder read. Only JSON cells can join more than one part."""
        (only,) = parts
        return only

    def indexed(self, indexes: range) -> Sparse | None:
        """[rows, indexes], or None if the values are held by column."""
        return None

    def note(self, column: UsedColumn, note: str | None) -> None:
        """Add the note, unless the column already has one."""
        if note and not any(other.startswith(column.subject) for other in self.notes):
            self.notes.append(note)


class Block:
    """By default a block is a dataclass, stored under its name in the encoder's `blocks`."""

    @classmethod
    def key(cls) -> str:
        return cls.__name__.lower()

    def save(self, encoder: Encoder) -> Encoder:
        stored = {self.key(): msgspec.to_builtins(self)}
        return encoder.replace(blocks={**(encoder.blocks or {}), **stored})

    @classmethod
    def load(cls, encoder: Encoder) -> Self | None:
        """The block that `save` stored, if any. The stored form need not be trusted."""
        stored = (encoder.blocks or {}).get(cls.key())
        return None if stored is None else msgspec.convert(stored, cls)


class EncodedBlock(Block, ABC):
    """A block whose features are columns of the encoder's matrix, unlike a learnt block's."""

    @classmethod
    @abstractmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self | None:
        """Learn the block, or None where it does not apply. `encoder` has the earlier blocks."""

    @abstractmethod
    def names(self) -> Sequence[str]:
        """A name for each feature."""


class ColumnBlock(EncodedBlock):
    one_hot: ClassVar[bool] = False  # whether a row sets at most one feature for each input
    wide: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def size(cls, selection: Selection) -> Extent:
        """An upper bound on its features, before any row is read."""

    @abstractmethod
    def widths(self) -> dict[str, int]:
        """How many features each of its inputs gives, in their order."""

    @abstractmethod
    def transform(self, cells: Cells) -> Matrix:
        """[rows, features], dense or sparse."""

    def scaling(self) -> tuple[Floats | float, Floats | float]:
        """The centre and scale that took its features from the data's units."""
        return 0.0, 1.0

    def onnx(self, graph: Graph) -> str:
        raise no_onnx(f"it has {type(self).__name__} features")


class DerivedBlock(EncodedBlock):
    width: int

    @classmethod
    @abstractmethod
    def size(cls, selection: Selection, plain: Extent) -> int:
        """An upper bound on the features that it makes from such plain ones."""

    def filled(self, plain: Extent) -> int:
        """How many features a row with such plain non-zeros may fill."""
        return self.width

    @abstractmethod
    def factors(self) -> Indices:
        """[features, k]: the plain features that share each one's contribution, padded with -1."""

    @abstractmethod
    def transform(self, plain: Matrix, rows: Sequence[int] | Indices) -> Matrix:
        """[rows, features]. `rows` numbers them for refusals."""

    def onnx(self, graph: Graph, plain: str) -> str:
        raise no_onnx(f"it has {type(self).__name__} features")


@cache
def block_types() -> list[type[EncodedBlock]]:
    return [import_module(f"halfspace.features.{name}").BLOCK for name in BLOCKS]


def flags_as_numbers(graph: Graph, flags: str) -> str:
    return graph("Cast", flags, to=ONNX_DOUBLE)


def no_onnx(reason: str, remedy: str = "train without it") -> HalfspaceError:
    detail = f"This model has no ONNX form: {reason}. Export it as JSON, or {remedy}."
    return HalfspaceError("onnx_unsupported", detail)


def no_text_in_onnx(column: UsedColumn) -> HalfspaceError:
    reason = f"the column {column.name!r} is read as {column.kind}, which ONNX cannot split"
    return no_onnx(reason, 'train with "features": {"text": false}')


def require(condition: object, fault: str) -> None:
    if not condition:
        raise HalfspaceError("bad_model", f"The model's encoder is not valid: {fault}.")
