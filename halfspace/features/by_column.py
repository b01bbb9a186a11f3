"""Column blocks that are stored as the encoder's `columns`: numbers, categories and tags."""

from collections.abc import Sequence
from typing import ClassVar, Self

from halfspace.features.block import ColumnBlock
from halfspace.features.encoder import Encoder
from halfspace.features.used_columns import UsedColumn


class ByColumn(ColumnBlock):
    kinds: ClassVar[tuple[str, ...]]  # of the columns that it takes

    def __init__(self, columns: Sequence[UsedColumn]) -> None:
        self.columns = columns

    def save(self, encoder: Encoder) -> Encoder:
        return encoder.with_columns(self.columns)

    @classmethod
    def load(cls, encoder: Encoder) -> Self | None:
        columns = [each for each in encoder.columns if each.kind in cls.kinds]
        return cls(columns) if columns else None

    def widths(self) -> dict[str, int]:
        return {each.name: each.width for each in self.columns}

    def names(self) -> Sequence[str]:
        return [f"{each.name}={level}" for each in self.columns for level in each.levels]
