"""For a learnt basis: a flag for each number or date that training found blank in some rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfspace.arrays import Matrix
from halfspace.features.block import Cells, Graph, TrainingRows, flags_as_numbers
from halfspace.features.encoder import Encoder
from halfspace.features.extras import Extras


@dataclass
class Blanks(Extras):
    @classmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self | None:
        holed = {column.name for column in data.selection.profile.columns if column.missing}
        columns = [each for each in cls.eligible(encoder, data) if each.name in holed]
        return cls([each.name for each in columns]) if columns else None

    def suffixes(self) -> list[list[str]]:
        return [["=blank"]] * len(self.inputs)

    def transform(self, cells: Cells) -> Matrix:
        return np.isnan(cells.numbers(self._columns)).astype(np.float64)

    def onnx(self, graph: Graph) -> str:
        return flags_as_numbers(graph, graph("IsNaN", graph("Concat", *self.inputs, axis=1)))


BLOCK = Blanks
