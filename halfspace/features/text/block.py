"""Free text: a feature for each term of each column's vocabulary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfspace.arrays import Matrix, side_by_side, some_rows
from halfspace.features.block import (
    Cells,
    ColumnBlock,
    Extent,
    Graph,
    TrainingRows,
    no_text_in_onnx,
    require,
)
from halfspace.features.encoder import Encoder
from halfspace.features.selection import Selection
from halfspace.features.table_cells import TableCells
from halfspace.features.text.vocabulary import Vocabulary
from halfspace.features.used_columns import UsedColumn

_MOST_TERMS, _MOST_WEIGHTS, _FEWEST_TERMS = 500_000, 3_000_000, 10_000  # over all columns
# For one column. Past the first size, fewer character n-grams are used, since words recur enough.
# Past the second, the vocabulary is learnt from a sample.
_MOST_BYTES_FOR_EVERY_PIECE, _MOST_BYTES_COUNTED = 8_000_000, 16_000_000
_TERMS_PER_BYTE = {True: 3.5, False: 1.3}  # with every piece, and without
_USUAL_CELL_BYTES = 200


@dataclass
class Text(ColumnBlock):
    vocabularies: dict[str, Vocabulary]  # by column

    wide = True

    @classmethod
    def size(cls, selection: Selection) -> Extent:
        sizes = _sizes(selection).values()
        totals = [size * _TERMS_PER_BYTE[size <= _MOST_BYTES_FOR_EVERY_PIECE] for size in sizes]
        terms = sum(min(_most_terms(selection), round(total)) for total in totals)
        return Extent(terms=terms, filled=sum(totals) / selection.profile.rows)

    @classmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self | None:
        selection, found = data.selection, {}
        rows = np.arange(len(data.y)) if data.rows is None else data.rows
        for name, size in _sizes(selection).items():
            most = 1 + _MOST_BYTES_COUNTED * selection.profile.rows // size
            some = some_rows(len(rows), most, data.weights)
            texts = TableCells(data.table, rows[some]).texts(UsedColumn(name, "text"))
            every_piece = size <= _MOST_BYTES_FOR_EVERY_PIECE
            found[name] = Vocabulary.learn(texts, data.y[some], _most_terms(selection), every_piece)
        return cls(found) if found else None

    def __post_init__(self) -> None:
        self.columns = [UsedColumn(name, "text") for name in self.vocabularies]

    def save(self, encoder: Encoder) -> Encoder:
        return super().save(encoder).with_columns(self.columns)

    @classmethod
    def load(cls, encoder: Encoder) -> Self | None:
        block, columns = super().load(encoder), [c for c in encoder.columns if c.kind == "text"]
        require(columns == (block.columns if block else []), "each text needs its vocabulary")
        if not (block and columns):
            return None
        is_valid = all(each.is_valid() for each in block.vocabularies.values())
        require(is_valid and encoder.sparse, "a vocabulary is damaged")
        return block

    def widths(self) -> dict[str, int]:
        return {name: each.width for name, each in self.vocabularies.items()}

    def names(self) -> list[str]:
        pairs = self.vocabularies.items()
        return [f"{column}: {name}" for column, each in pairs for name in each.names()]

    def transform(self, cells: Cells) -> Matrix:
        pairs = zip(self.columns, self.vocabularies.values(), strict=True)
        return side_by_side([each.transform(cells.texts(column)) for column, each in pairs])

    def onnx(self, graph: Graph) -> str:
        raise no_text_in_onnx(self.columns[0])


def _sizes(selection: Selection) -> dict[str, int]:
    """The bytes of each text column."""
    profile, names = selection.profile, {*selection.names("text")}
    columns = (column for column in profile.columns if column.name in names)
    return {each.name: each.text_bytes or _USUAL_CELL_BYTES * profile.rows for each in columns}


def _most_terms(selection: Selection) -> int:
    """The largest vocabulary that one column may have."""
    (label,) = (column for column in selection.profile.columns if column.name == selection.label)
    most = np.clip(_MOST_WEIGHTS // (label.distinct or 2), _FEWEST_TERMS, _MOST_TERMS)
    return int(most) // len(selection.names("text"))


BLOCK = Text
