"""A model's learnt blocks together. Rows pass through in chunks, so no wide matrix is ever held."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halfspace.arrays import Floats, Indices, Matrix, Sparse
from halfspace.features import BASES
from halfspace.features.block import Graph, require
from halfspace.features.learnt.block import LearntBlock, Signals
from halfspace.features.learnt.scaled import Scaled
from halfspace.features.learnt.wording import Wording
from halfspace.features.plain import PlainFeatures
from halfspace.features.used_columns import UsedColumn

_CHUNK_CELLS = 1 << 17  # A chunk's features stay in the processor's cache.


@cache
def learnt_types() -> Mapping[str, type[LearntBlock]]:
    names = ("scaled", *BASES)
    return {name: import_module(f"halfspace.features.learnt.{name}").BLOCK for name in names}


def chunks(rows: int, width: int) -> list[slice]:
    step = max(16, _CHUNK_CELLS // width)
    return [slice(start, start + step) for start in range(0, rows or 1, step)]


class Basis:
    def __init__(
        self, blocks: Sequence[LearntBlock], plain: PlainFeatures, columns: Sequence[UsedColumn]
    ) -> None:
        """The blocks may come from anyone. `columns` are the encoder's."""
        first = blocks[0]
        require(isinstance(first, Scaled), "learnt blocks need the block scaled")
        assert isinstance(first, Scaled)
        in_order = (np.diff(first.places) > 0).all() and first.places[-1] < plain.width
        require(in_order and columns, "scaled must list plain features, in order")
        unscaled = all((each.centre, each.scale) == (0, 1) for each in columns)
        require(unscaled, "a learnt basis takes its columns unscaled")
        for block in blocks:
            require(block.is_valid(first.width), f"{block.key()} does not fit its signals")
        self.blocks, self.scaled, self._plain, self._columns = blocks, first, plain, columns
        ends = np.cumsum([block.width for block in blocks]).tolist()
        self._spans = [slice(end - b.width, end) for b, end in zip(blocks, ends, strict=True)]
        self.width: int = ends[-1]
        self.plain_width = plain.width
        self.kinds = tuple(block.key() for block in blocks[1:])
        self.owners = plain.owners[first.places]

    def of(self, blocks: Sequence[LearntBlock]) -> Basis:
        """Other blocks, on the same signals."""
        return Basis([self.scaled, *blocks], self._plain, self._columns)

    def split(self, weights: Floats) -> dict[str, Floats]:
        """Each block's weights."""
        return {b.key(): weights[:, s] for b, s in zip(self.blocks, self._spans, strict=True)}

    @cached_property
    def names(self) -> list[str]:
        names = [self._plain.names[place] for place in self.scaled.places]
        wording = Wording(names, [self._columns[owner] for owner in self.owners])
        return [name for block in self.blocks for name in block.names(wording)]

    def inputs_of(self, is_chosen: NDArray[np.bool_]) -> Indices:
        """The inputs that some features depend on, perhaps with repeats."""
        signals = [
            reads.indices[np.repeat(is_chosen[span], np.diff(reads.indptr))]
            for reads, span in zip(self._reads, self._spans, strict=True)
        ]
        return np.asarray(self.owners[np.concatenate(signals)])

    @cached_property
    def _reads(self) -> list[Sparse]:
        return [block.reads(len(self.owners)) for block in self.blocks]

    def transform(self, plain: Matrix) -> Floats:
        signals = self.scaled.read(plain)
        return np.hstack([block.transform(signals) for block in self.blocks])

    def products(self, plain: Matrix, weights: Floats) -> Floats:
        """The features times the weights: [rows, functions]."""
        spans = chunks(plain.shape[0], self.width)
        return np.concatenate([self.weigh(self.scaled.read(plain[s]), weights) for s in spans])

    def weigh(self, signals: Signals, weights: Floats) -> Floats:
        total: NDArray[Any] = signals.scaled @ weights[:, self._spans[0]].T
        for block, span in zip(self.blocks[1:], self._spans[1:], strict=False):
            total += block.transform(signals) @ weights[:, span].T
        return total

    def contributions(self, plain: Matrix, weights: Floats) -> Floats:
        """[rows, functions, used inputs]."""
        count, inputs, parts = len(self.owners), len(self._columns), []
        gather = csr_array((np.ones(count), (np.arange(count), self.owners)), (count, inputs))
        for rows in chunks(plain.shape[0], max(self.width, count * len(weights)) // 16 + 1):
            each = self.by_signal(plain[rows], weights).reshape(-1, count)
            parts.append((each @ gather).reshape(-1, len(weights), inputs))
        return np.concatenate(parts)

    def by_signal(self, plain: Matrix, weights: Floats) -> Floats:
        """Contributions: [rows, functions, signals]."""
        signals, pairs = self.scaled.read(plain), zip(self.blocks, self._spans, strict=True)
        return np.asarray(sum(b.contributions(signals, weights[:, span]) for b, span in pairs))

    def onnx(self, graph: Graph, plain: str) -> str:
        signals = self.scaled.read_onnx(graph, plain)
        return graph("Concat", *(block.onnx(graph, signals) for block in self.blocks), axis=1)
