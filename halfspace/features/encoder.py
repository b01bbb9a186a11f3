"""Turn rows into features, in the same way for training and for prediction."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Annotated, Any, NamedTuple, Self

import msgspec
import numpy as np
from msgspec import UNSET, Meta, UnsetType
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse, vstack

from halfspace.arrays import (
    Floats,
    Indices,
    Matrix,
    Sparse,
    first_columns,
    shared_out,
    side_by_side,
)
from halfspace.features.block import (
    Cells,
    ColumnBlock,
    DerivedBlock,
    Extent,
    Graph,
    TrainingRows,
    block_types,
    require,
)
from halfspace.features.learnt.basis import Basis, learnt_types
from halfspace.features.plain import PlainFeatures
from halfspace.features.row_readers import RowReader, SparseRowReader
from halfspace.features.selection import Ignored, Input
from halfspace.features.single_row import SingleRow
from halfspace.features.size import matrix_size
from halfspace.features.table_cells import TableCells
from halfspace.features.used_columns import UsedColumn
from halfspace.limits import Limits
from halfspace.records import Record
from halfspace.tables.table import Table
from solvers.threads import ordered_map

_MAX_DEGREE = 20

# A table is encoded in chunks of rows that stay in the processor's cache. In smaller ones, the
# threads would spend their time passing the GIL.
_CHUNK_CELLS, _FEWEST_CHUNK_ROWS = 1 << 19, 256
_CELLS_IN_A_TEXT = 50
_THREADED_CHUNKS = 8

_WIDEST_DENSE_ROW = 200_000


class Encoded(NamedTuple):
    X: Matrix
    notes: Sequence[str]
    cells: Cells  # what X was read from


class Encoder(Record, frozen=True, dict=True, forbid_unknown_fields=True):
    """The fields are the stored form, from which each block loads its own part."""

    inputs: tuple[Input, ...]
    ignored: tuple[Ignored, ...]
    columns: tuple[UsedColumn, ...]  # in the order of the inputs; none for a wide LIBSVM file
    degree: Annotated[int, Meta(ge=1, le=_MAX_DEGREE)]
    sparse: bool
    indexes: tuple[int, int] | None  # the range that a LIBSVM training file spanned
    label: str
    file_columns: tuple[str, ...]  # of the training file, by which one with no header is read
    blocks: dict[str, Any] | UnsetType = UNSET  # the stored forms of any other blocks

    @classmethod
    def fit(cls, data: TrainingRows) -> Encoder:
        """Learn every block from the given rows alone."""
        chosen = data.selection
        names = tuple(column.name for column in chosen.profile.columns)
        sparse = matrix_size(chosen).nonzeros is not None
        encoder = Encoder(chosen.inputs, chosen.ignored, (), 1, sparse, None, chosen.label, names)
        for kind in block_types():
            if block := kind.fit(encoder, data):
                encoder = block.save(encoder)
        return encoder

    def replace(self, **fields: Any) -> Self:
        return msgspec.structs.replace(self, **fields)

    def with_columns(self, columns: Iterable[UsedColumn]) -> Self:
        found = {each.name: each for each in (*self.columns, *columns)}
        return self.replace(columns=tuple(found[name] for name in self.used if name in found))

    def check(self, limits: Limits) -> None:
        """Refuse a stored form from outside that is inconsistent, or past the limits."""
        # A LIBSVM file has its label on top of the limit.
        limits.check_columns(max(len(self.inputs), len(self.file_columns) - 1))
        names = [each.name for each in self.inputs]
        for texts in (names, self.file_columns, *(each.levels for each in self.columns)):
            require(len({*texts} - {""}) == len(texts), "names and levels must be distinct texts")
        left_out = {each.name for each in self.ignored}
        require(left_out < {*names}, "some input must be used, and only inputs can be ignored")
        require(self.label not in names, "the label cannot be an input")
        require({*names, self.label} <= {*self.file_columns}, "file_columns must list every column")
        if self.columns:
            used = [(each.name, each.type) for each in self.inputs if each.name not in left_out]
            require(used == [(c.name, c.kind) for c in self.columns], "columns must match inputs")
            require(
                all(i.type != "sparse" and i.width is None for i in self.inputs), "unknown type"
            )
        else:
            is_block = [each.type for each in self.inputs] == ["sparse"] and self.indexes
            require(is_block and self.sparse and self.degree == 1, "it needs columns or indexes")
        if self.indexes:
            limits.check_features(self.indexes[1] - 1, "The model's indexes go up to")
        known = {kind.key() for kind in block_types()} | {*learnt_types()}
        require({*(self.blocks or ())} <= known, "it has a block that this release does not know")
        require(not (self.basis and self.derived), "a learnt basis goes with degree 1")
        require(not (self.worded and self.indexes), "LIBSVM data has no text")
        limits.check_features(self.width, f"At degree {self.degree} the model has")

    @cached_property
    def used(self) -> list[str]:
        """The inputs that affect the score."""
        ignored = {each.name for each in self.ignored}
        return [each.name for each in self.inputs if each.name not in ignored]

    @cached_property
    def worded(self) -> list[UsedColumn]:
        """The columns of free text and of tags."""
        return [each for each in self.columns if each.kind in ("text", "tags")]

    @cached_property
    def plain(self) -> PlainFeatures:
        return self._of_columns(wide=False)

    @cached_property
    def wide(self) -> PlainFeatures:
        """The features of wide blocks, such as text. They follow the plain or the learnt ones."""
        return self._of_columns(wide=True)

    def block[Kind: ColumnBlock](self, kind: type[Kind]) -> Kind | None:
        """Its column block of that kind, which is loaded only once."""
        blocks = (self.wide if kind.wide else self.plain).blocks
        return next((each for each in blocks if isinstance(each, kind)), None)

    def _of_columns(self, wide: bool) -> PlainFeatures:
        kinds = (k for k in block_types() if issubclass(k, ColumnBlock) and k.wide == wide)
        return PlainFeatures([*filter(None, (kind.load(self) for kind in kinds))], self.used)

    @cached_property
    def derived(self) -> list[DerivedBlock]:
        """The derived blocks, such as products. Their features come last."""
        blocks = (kind.load(self) for kind in block_types() if issubclass(kind, DerivedBlock))
        return [*filter(None, blocks)]

    @cached_property
    def basis(self) -> Basis | None:
        """The learnt basis, if any. The discriminant applies it to the encoded rows."""
        blocks = [*filter(None, (kind.load(self) for kind in learnt_types().values()))]
        return Basis(blocks, self.plain, self.columns) if blocks else None

    def with_basis(self, basis: Basis | None) -> Encoder:
        return reduce(
            lambda encoder, block: block.save(encoder), basis.blocks if basis else (), self
        )

    @cached_property
    def width(self) -> int:
        """The number of features that have weights."""
        return self.basis.width + self.wide.width if self.basis else self._encoded_width

    @cached_property
    def base_width(self) -> int:
        """The features that are read from cells, and that `expand` takes."""
        return self.plain.width + self.wide.width

    @cached_property
    def _encoded_width(self) -> int:
        return self.base_width + sum(block.width for block in self.derived)

    @cached_property
    def row_values(self) -> int:
        """How many values one row stores in the feature matrix, not counting its text."""
        if not self.sparse:
            return max(1, self._encoded_width)
        groups = len(self.plain.extent.levels)
        plain = Extent(self.plain.extent.numbers if self.columns else 1, (1,) * groups)
        return max(1, plain.numbers + groups + sum(block.filled(plain) for block in self.derived))

    @cached_property
    def feature_names(self) -> Sequence[str]:
        names = self.basis.names if self.basis else self.plain.names
        more = [*self.wide.names, *(name for block in self.derived for name in block.names())]
        return [*names, *more] if more else names

    @cached_property
    def attribution(self) -> Sparse:
        """[features, used inputs]: each input's share of each feature's contribution."""
        parts, owners = [], np.concatenate([self.plain.owners, self.wide.owners])
        for factors in (np.arange(self.base_width)[:, None], *(b.factors() for b in self.derived)):
            features, places = np.nonzero(factors >= 0)
            cells = features, owners[factors[features, places]]
            shares = 1 / (factors >= 0).sum(axis=1)[features]
            parts.append(csr_array((shares, cells), shape=(len(factors), len(self.used))))
        return vstack(parts, format="csr")

    def shared_out_wide(self, X: Matrix, weights: Floats) -> Floats | float:
        """Beside a learnt basis, the wide features' contributions: [rows, functions, inputs]."""
        if not (terms := self.wide.width):
            return 0.0
        return shared_out(X[:, -terms:], weights[:, -terms:], self._wide_attribution)

    @cached_property
    def _wide_attribution(self) -> Sparse:
        return self.attribution[self.plain.width :]

    def encode_table(self, table: Table, rows: Indices | None = None) -> Encoded:
        cells = TableCells(table, rows)
        row_cells = len(self.used) if self.sparse else self._encoded_width
        row_cells += _CELLS_IN_A_TEXT * len(self.wide.blocks)
        step = max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // max(1, row_cells))
        spans = [slice(start, start + step) for start in range(0, len(cells.rows), step)]
        if len(spans) <= 1 or self.indexes:
            X = self._encode(cells).X
            return Encoded(X if self.sparse else np.ascontiguousarray(X), cells.notes, cells)
        matrix = np.empty((0 if self.sparse else len(cells.rows), self._encoded_width))

        def encode(span: slice) -> Sparse | None:
            part = self._encode(cells.chunk(span)).X
            if self.sparse:
                return part
            matrix[span] = part
            return None

        # Most of a large matrix's cost is the first touch of its memory, which threads can share.
        parts = [encode(spans[0])]  # First and alone: it fills the caches that the chunks share.
        parts += (ordered_map if len(spans) >= _THREADED_CHUNKS else map)(encode, spans[1:])
        return Encoded(vstack(parts, format="csr") if self.sparse else matrix, cells.notes, cells)

    def encode_rows(self, rows: Sequence[Any]) -> Encoded:
        """JSON rows: objects by name, or arrays in the order of `inputs`."""
        # An array of numbers is quicker still through the blocks, which take it whole.
        if len(rows) == 1 and self._single_row and not self._single_row.is_array(rows[0]):
            return Encoded(*self._single_row.encode(rows))
        # Making a sparse matrix of one row costs far more than its zeros do.
        dense = len(rows) == 1 and self.plain.width <= _WIDEST_DENSE_ROW
        dense = dense and bool(self.basis or self.wide.blocks)
        return self._encode(self._reader.from_rows(rows), dense)

    def encode_numbers(self, matrix: NDArray[Any]) -> Encoded:
        """A [rows, inputs] tensor. NaN is a missing value."""
        return self._encode(self._reader.from_matrix(matrix))

    def encode_columns(self, columns: Mapping[str, NDArray[Any] | list[Any]]) -> Encoded:
        return self._encode(self._reader.from_columns(columns))

    def expand(self, base: Matrix, rows: Sequence[int] | Indices | None = None) -> Matrix:
        """Plain and wide features, with the derived ones after them."""
        if not self.derived:
            return base
        rows = range(base.shape[0]) if rows is None else rows
        plain = first_columns(base, self.plain.width) if self.wide.width else base
        parts = [base, *(block.transform(plain, rows) for block in self.derived)]
        return side_by_side(parts) if issparse(base) else np.hstack(parts)

    def onnx(self, graph: Graph) -> str:
        if self.wide.blocks:
            return self.wide.onnx(graph)  # Raises: text has no ONNX form.
        plain = self.plain.onnx(graph)
        if self.basis:
            return self.basis.onnx(graph, plain)
        return graph("Concat", plain, *(b.onnx(graph, plain) for b in self.derived), axis=1)

    def to_data_units(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """Undo the standardisation. With derived or learnt features, nothing is changed."""
        centre, scale = self._units()
        weights = weights / scale
        return weights, bias - weights @ centre

    def from_data_units(self, weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
        centre, scale = self._units()
        return weights * scale, bias + weights @ centre

    def scaling(self) -> dict[str, dict[str, float]] | None:
        """With derived or learnt features, the centre and scale that come before them."""
        if self.basis:
            scaled = self.basis.scaled
            found = zip(scaled.places, scaled.centres, scaled.scales, strict=True)
            return {self.plain.names[n]: {"centre": c, "scale": s} for n, c, s in found if s}
        numeric = (each for each in self.columns if each.is_numeric and self.derived)
        return {each.name: {"centre": each.centre, "scale": each.scale} for each in numeric} or None

    def _units(self) -> tuple[Floats, Floats]:
        if self.derived or self.basis:
            return np.zeros(self.width), np.ones(self.width)
        centre, scale = np.hstack([self.plain.scaling(), self.wide.scaling()])
        return centre, scale

    def _encode(self, cells: Cells, dense: bool = False) -> Encoded:
        parts = (
            [self.plain.transform(cells, self.sparse and not dense)] if self.plain.blocks else []
        )
        if self.wide.blocks:
            parts = [side_by_side([*parts, self.wide.transform(cells, sparse=True)])]
        return Encoded(self.expand(parts[0], cells.rows), cells.notes, cells)

    @cached_property
    def _reader(self) -> RowReader | SparseRowReader:
        indexes = None if self.indexes is None else range(*self.indexes)
        if indexes and not self.columns:
            return SparseRowReader(self.used[0], indexes)
        return RowReader(self.columns, [each.name for each in self.inputs], indexes)

    @cached_property
    def _single_row(self) -> SingleRow | None:
        width = self._encoded_width
        only_columns = width == sum(each.width for each in self.columns) <= _WIDEST_DENSE_ROW
        if only_columns and not self.worded and isinstance(self._reader, RowReader):
            return SingleRow(self._reader, width)
        return None
