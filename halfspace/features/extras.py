"""Column blocks that read a number or a date a second time, for a learnt basis to build on."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

from halfspace.features.block import ColumnBlock, Extent, TrainingRows, require
from halfspace.features.encoder import Encoder
from halfspace.features.selection import Selection
from halfspace.features.used_columns import UsedColumn


@dataclass
class Extras(ColumnBlock):
    inputs: list[str]

    @abstractmethod
    def suffixes(self) -> list[list[str]]:
        """For each input, what follows its name in the name of each of its features."""

    @classmethod
    def eligible(cls, encoder: Encoder, data: TrainingRows) -> list[UsedColumn]:
        wanted = data.selection.basis and not data.selection.indexed
        return [each for each in encoder.columns if wanted and each.is_numeric]

    @classmethod
    def size(cls, selection: Selection) -> Extent:
        """Counted as none: they are few, and the estimate for the basis covers them."""
        return Extent()

    @classmethod
    def load(cls, encoder: Encoder) -> Self | None:
        if (block := super().load(encoder)) is not None:
            known = {each.name: each for each in encoder.columns if each.is_numeric}
            count = len(block.inputs)
            fits = 0 < count == len({*block.inputs} & {*known}) == len(block.suffixes())
            fault = f"{cls.key()} must list numeric inputs, once each"
            require(fits and encoder.indexes is None, fault)
            block._columns = [known[name] for name in block.inputs]
        return block

    def __post_init__(self) -> None:
        self._columns: list[UsedColumn] = []

    def widths(self) -> dict[str, int]:
        return dict(zip(self.inputs, map(len, self.suffixes()), strict=True))

    def names(self) -> list[str]:
        pairs = zip(self.inputs, self.suffixes(), strict=True)
        return [name + suffix for name, suffixes in pairs for suffix in suffixes]
