"""The features of some column blocks, interleaved so that they follow the order of the inputs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from halfspace.arrays import Floats, Indices, Matrix
from halfspace.features.block import Cells, ColumnBlock, Extent, Graph, require


class PlainFeatures:
    def __init__(self, blocks: Sequence[ColumnBlock], inputs: Sequence[str]) -> None:
        """`inputs` are the used ones, in order."""
        self.blocks, places = blocks, {name: place for place, name in enumerate(inputs)}
        # A group is the features that one block makes from one input.
        groups = [(name, n, b.one_hot) for b in blocks for name, n in b.widths().items()]
        require(all(name in places for name, _, _ in groups), "a block reads an unknown input")
        numbered = [(places[name], n, one_hot) for name, n, one_hot in groups]
        self._groups = np.array(numbered, int).reshape(-1, 3)
        self.width = sum(n for _, n, _ in groups)
        levels = tuple(n for _, n, one_hot in groups if one_hot)
        self.extent = Extent(self.width - sum(levels), levels)

    @cached_property
    def _order(self) -> Indices:
        """For each feature, its place when the blocks are laid end to end."""
        return np.argsort(np.repeat(self._groups[:, 0], self._groups[:, 1]), kind="stable")

    @cached_property
    def places(self) -> list[Indices]:
        """For each block, the places of its features."""
        ends = np.cumsum([sum(block.widths().values()) for block in self.blocks], dtype=int)
        return np.split(np.argsort(self._order).astype(np.int32), ends)[:-1]

    @cached_property
    def owners(self) -> Indices:
        """The input that each feature comes from."""
        return np.repeat(self._groups[:, 0], self._groups[:, 1])[self._order]

    @cached_property
    def group_ends(self) -> Indices:
        """For a one-hot feature, the place after its group's last. For any other, 0."""
        _, widths, one_hot = self._groups[np.argsort(self._groups[:, 0], kind="stable")].T
        return np.repeat(widths.cumsum() * one_hot, widths)

    @cached_property
    def names(self) -> Sequence[str]:
        if len(self.blocks) == 1:
            return self.blocks[0].names()
        names = [name for block in self.blocks for name in block.names()]
        return [names[place] for place in self._order.tolist()]

    def scaling(self) -> tuple[Floats, Floats]:
        centre, scale = np.empty((2, self.width))
        for block, places in zip(self.blocks, self.places, strict=True):
            centre[places], scale[places] = block.scaling()
        return centre, scale

    def transform(self, cells: Cells, sparse: bool) -> Matrix:
        if len(self.blocks) == 1:
            part = self.blocks[0].transform(cells)
            if isinstance(part, np.ndarray):
                return csr_array(part) if sparse else part
            return part if sparse else part.toarray()
        parts = [block.transform(cells) for block in self.blocks]
        if sparse:
            whole = hstack([csr_array(part) for part in parts], format="csr")
            places = np.concatenate(self.places)[whole.indices]
            return csr_array((whole.data, places, whole.indptr), whole.shape).sorted_indices()
        matrix = np.zeros((len(cells.rows), self.width))
        for part, places in zip(parts, self.places, strict=True):
            if isinstance(part, np.ndarray):
                matrix[:, places] = part
            else:
                starts = np.repeat(np.arange(len(matrix)) * self.width, np.diff(part.indptr))
                matrix.reshape(-1)[starts + places[part.indices]] = part.data
        return matrix

    def onnx(self, graph: Graph) -> str:
        joined = graph("Concat", *(block.onnx(graph) for block in self.blocks), axis=1)
        return graph("Gather", joined, self._order, axis=1)
