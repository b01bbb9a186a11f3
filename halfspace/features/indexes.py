"""LIBSVM indexes: unscaled numbers that are zero where absent.

Those of a narrow file are columns of their own. Those of a wide one are a single sparse input.
"""

from collections.abc import Iterator, Sequence
from typing import Self, overload

from halfspace.arrays import Floats, Matrix
from halfspace.features.block import Cells, Extent, Graph, TrainingRows, no_onnx, require
from halfspace.features.encoder import Encoder
from halfspace.features.numbers import Numbers
from halfspace.features.selection import Selection
from halfspace.features.used_columns import UsedColumn
from halfspace.tables.values.cells import as_index


class Indexes(Numbers):
    def __init__(self, indexes: range, columns: Sequence[UsedColumn], wide: str | None) -> None:
        """`indexes` are all that the training file spanned. `wide` names the sparse input."""
        super().__init__(columns)
        self._indexes, self._wide = indexes, wide

    @classmethod
    def size(cls, selection: Selection) -> Extent:
        widths = (each.width or 1 for each in selection.used if each.type != "category")
        return Extent(sum(widths) if selection.indexed else 0)

    @classmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self | None:
        selection, table = data.selection, data.table
        if table.block is None:
            return None
        columns = [UsedColumn(name, "number") for name in selection.names("number")]
        indexes = range(table.profile.first_index, table.block.shape[1])
        return cls(indexes, columns, next(iter(selection.names("sparse")), None))

    def save(self, encoder: Encoder) -> Encoder:
        return super().save(encoder).replace(indexes=(self._indexes.start, self._indexes.stop))

    @classmethod
    def load(cls, encoder: Encoder) -> Self | None:
        if encoder.indexes is None:
            return None
        indexes, first = range(*encoder.indexes), encoder.inputs[0]
        require(indexes.start in (0, 1) and indexes, "indexes must be a range")
        if not encoder.columns:
            require(first.width == len(indexes), "the sparse input must span the indexes")
            return cls(indexes, (), first.name)
        found = [as_index(each.name) for each in encoder.columns]
        known = sorted({index for index in found if index is not None and index in indexes})
        require(found == known, "columns must be indexes, in order")
        columns = [each for each in encoder.columns if each.kind != "category"]
        unscaled = all(each == UsedColumn(each.name, "number") for each in columns)
        require(unscaled, "the columns of LIBSVM data cannot be filled or scaled")
        return cls(indexes, columns, None) if columns else None

    def widths(self) -> dict[str, int]:
        return {self._wide: len(self._indexes)} if self._wide else super().widths()

    def names(self) -> Sequence[str]:
        return IndexNames(self._indexes) if self._wide else super().names()

    def scaling(self) -> tuple[Floats | float, Floats | float]:
        return 0.0, 1.0

    def transform(self, cells: Cells) -> Matrix:
        if (matrix := cells.indexed(self._indexes)) is None:
            return super().transform(cells)
        if self._wide or len(self.columns) == len(self._indexes):
            return matrix
        places = [int(each.name) - self._indexes.start for each in self.columns]
        return matrix[:, places].sorted_indices()

    def onnx(self, graph: Graph) -> str:
        if self._wide:
            raise no_onnx("its input is one wide sparse block")
        return super().onnx(graph)


class IndexNames(Sequence[str]):
    """The names of a wide block's features, made only as they are asked for."""

    def __init__(self, indexes: range) -> None:
        self._indexes = indexes

    def __len__(self) -> int:
        return len(self._indexes)

    def __iter__(self) -> Iterator[str]:
        return map(str, self._indexes)

    @overload
    def __getitem__(self, place: int) -> str: ...
    @overload
    def __getitem__(self, place: slice) -> list[str]: ...
    def __getitem__(self, place: int | slice) -> str | list[str]:
        found = self._indexes[place]
        return list(map(str, found)) if isinstance(found, range) else str(found)


BLOCK = Indexes
