"""Learn blocks from some rows as they are first needed, and lay out what a solver fits."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from scipy.linalg import get_blas_funcs
from scipy.sparse import issparse

from halfspace.arrays import Floats, Matrix, first_columns, side_by_side, weight_scale
from halfspace.features import BASES
from halfspace.features.encoder import Encoder
from halfspace.features.learnt.basis import Basis, chunks, learnt_types
from halfspace.features.learnt.block import Learnt, Lesson, Signals
from halfspace.features.learnt.scaled import Scaled
from halfspace.training.candidates import Candidate, Kinds
from halfspace.training.problems import in_single_precision
from solvers.fit import fit
from solvers.problem import Problem
from solvers.results import Fit
from solvers.spec import SolverSpec

_PILOT, _PILOT_L2 = Candidate(SolverSpec("logistic", tol=1e-2), basis=("curves",)), 4.0


class _Matrix(NamedTuple):
    kinds: Kinds
    stretches: tuple[float, float]
    problem: Problem


class Design:
    def __init__(
        self,
        encoder: Encoder,
        plain: Problem,
        counts: Floats | None,
        seed: int,
        rough: bool,
        tick: Callable[[], None],
        trend: str | None,
    ) -> None:
        """`counts` are the rows' own weights, without their classes'.

        With `rough`, matrices are in single precision. No block learns from the `trend`.
        """
        self._counts = counts
        self._text_start, self._terms = encoder.plain.width, encoder.wide.width
        columns = first_columns(plain.X, self._text_start)
        scaled = Scaled.choose(encoder.plain, columns, {*encoder.used}, counts)
        self._root = Basis([scaled], encoder.plain, encoder.columns)
        self._plain, self._seed, self._rough, self._tick = plain, seed, rough, tick
        self._signals = self.read(columns)
        self._is_trend = np.array([encoder.plain.names[place] == trend for place in scaled.places])
        self._signs = None if plain.signs is None else plain.signs[scaled.places]
        ends = encoder.plain.group_ends[scaled.places]
        self._groups = np.where(ends > 0, ends, -1)
        self._learnt: dict[str, Learnt | None] = {"scaled": Learnt(scaled, 1.0)}
        self._bases: dict[Kinds, Basis] = {}
        self._latest: _Matrix | None = None

    def read(self, plain: Any) -> Signals:
        block = self._root.scaled
        raw = block.gather(plain)
        scaled = np.empty(raw.shape, np.float32 if self._rough else np.float64)
        for rows in chunks(len(raw), 2 * block.width):
            scaled[rows] = block.of(raw[rows]).scaled
        return Signals(raw, scaled)

    def basis(self, kinds: Kinds) -> Basis:
        """Without any of the kinds that these rows give no features for."""
        if kinds not in self._bases:
            self._bases[kinds] = self._root.of([each.block for each in self._parts(kinds)[1:]])
        return self._bases[kinds]

    def problem(self, candidate: Candidate) -> Problem:
        """Only the latest is kept, since each is large. It is changed in place for the next."""
        self._parts(kinds := candidate.basis)  # Learning a block may need a problem of its own.
        latest = self._latest
        if latest is None or latest.kinds != kinds:
            self._latest = latest = None  # Before its successor is made.
            X = self._with_text(kinds, self._signals, self._plain.X)
            latest = _Matrix(
                kinds, (1.0, 1.0), replace(self._plain, X=X, signs=self._signs_of(kinds))
            )
        if latest.stretches != candidate.stretches:
            self._stretch(latest.problem.X, kinds, np.divide(candidate.stretches, latest.stretches))
            latest = _Matrix(kinds, candidate.stretches, replace(latest.problem))
        self._latest = latest
        return latest.problem

    def restretched(self, found: Fit, old: Candidate, new: Candidate) -> Fit:
        """The fit of one candidate, with weights that give the same scores for another."""
        weights = found.weights.copy()
        self._stretch(weights, new.basis, np.divide(old.stretches, new.stretches))
        return replace(found, weights=weights)

    def matrix(self, parts: list[Learnt], signals: Signals) -> NDArray[Any]:
        widths = [part.block.width for part in parts]
        matrix = np.empty((len(signals.raw), sum(widths)), signals.scaled.dtype)
        for (block, mixing), stop in zip(parts, np.cumsum(widths), strict=True):
            mixing = np.asarray(mixing, matrix.dtype)
            for rows in chunks(len(matrix), block.width // 2 + 1):
                self._tick()
                features = block.transform(Signals(signals.raw[rows], signals.scaled[rows]))
                out = matrix[rows, stop - block.width : stop]
                if mixing.ndim == 2:
                    multiply = get_blas_funcs("trmm", (mixing,))
                    out[:] = multiply(1.0, mixing, features.T, trans_a=True, overwrite_b=True).T
                else:
                    out[:] = features
                    out *= mixing
        return matrix

    def features(self, candidate: Candidate, plain: Any) -> Matrix:
        """What `problem` holds, for other rows."""
        matrix = self._with_text(candidate.basis, self.read(plain), plain)
        self._stretch(matrix, candidate.basis, candidate.stretches)
        return matrix

    def scores(self, candidate: Candidate, found: Fit) -> Floats:
        """Of the training rows."""
        weights = np.column_stack([found.bias, found.weights])
        return self.problem(candidate).scores(weights, self._tick)

    def unmixed(self, candidate: Candidate, weights: Floats) -> Floats:
        """A solver's weights, on the last axis, as weights on the blocks' own features."""
        parts = self._parts(candidate.basis)
        *pieces, text = np.split(weights, np.cumsum([part.block.width for part in parts]), axis=-1)
        unmixed = [
            piece.astype(mixing.dtype) @ mixing.T if mixing.ndim == 2 else piece * mixing
            for piece, mixing in zip(pieces, (np.asarray(p.mixing) for p in parts), strict=True)
        ]
        whole = np.concatenate([*unmixed, text], axis=-1)
        self._stretch(whole, candidate.basis, candidate.stretches)
        return whole

    def scorer(self, plain: Any) -> Callable[[Basis, Floats], Floats]:
        """As `Basis.products` on these rows, for many weights: each block's features are kept."""
        signals, kept = self.read(plain), dict[str, NDArray[Any]]()
        text = plain[:, self._text_start :] if self._terms else None

        def products(basis: Basis, weights: Floats) -> Floats:
            total = np.zeros((len(signals.raw), len(weights)))
            for block, own in zip(basis.blocks, basis.split(weights).values(), strict=True):
                if block.key() not in kept:
                    kept[block.key()] = self.matrix([Learnt(block, 1.0)], signals)
                total += kept[block.key()] @ own.T.astype(signals.scaled.dtype)
            return total if text is None else total + text @ weights[:, basis.width :].T

        return products

    def lesson(self, stream: int, additive: bool) -> Lesson:
        """Only a feature that reads one signal can keep the score monotone in it."""
        hidden, shown = self._is_trend, self._signals
        if self._signs is not None and not additive:
            hidden = hidden | (self._signs != 0)
        if hidden.any():
            shown = Signals(*(np.where(hidden, 0, each) for each in shown))
        plain, rng = self._plain, np.random.default_rng([self._seed, stream])
        told = plain.y, plain.classes, plain.row_weights, self._counts
        return Lesson(shown, self._groups, *told, self._pilot, rng, self._tick)

    def _parts(self, kinds: Kinds) -> list[Learnt]:
        for kind in kinds:
            if kind not in self._learnt:
                block = learnt_types()[kind]
                self._learnt[kind] = block.learn(self.lesson(BASES.index(kind), block.additive))
        return [part for kind in ("scaled", *kinds) if (part := self._learnt[kind])]

    def _signs_of(self, kinds: Kinds) -> Floats | None:
        """An additive feature rises with its signal, and so takes its sign."""
        if self._signs is None:
            return None
        blocks, count = (part.block for part in self._parts(kinds)), len(self._signs)
        signs = [b.reads(count) @ self._signs if b.additive else np.zeros(b.width) for b in blocks]
        return np.concatenate([*signs, np.zeros(self._terms)])

    def _with_text(self, kinds: Kinds, signals: Signals, plain: Matrix) -> Matrix:
        matrix = self.matrix(self._parts(kinds), signals)
        if not self._terms:
            return matrix
        text = plain[:, self._text_start :]
        return side_by_side([matrix, in_single_precision(text) if self._rough else text])

    def _stretch(self, values: Matrix, kinds: Kinds, factors: Iterable[float]) -> None:
        """Multiply the additive features and text's, which come first and last, in place."""
        (additive, text), width = map(float, factors), values.shape[-1]
        count = sum(part.block.width for part in self._parts(kinds) if part.block.additive)
        if issparse(values):
            each = np.repeat([additive, 1, text], [count, width - count - self._terms, self._terms])
            values.data *= each.astype(values.dtype)[values.indices]
        else:
            values[..., :count] *= additive
            values[..., width - self._terms :] *= text

    def _pilot(self) -> Floats:
        """Without the text, which can fit every training row and would leave no residual."""
        if self._terms:
            X = self.matrix(self._parts(_PILOT.basis), self._signals)
            problem = replace(self._plain, X=X, signs=None)
        else:
            problem = self.problem(_PILOT)
        spec = structs.replace(_PILOT.spec, l2=_PILOT_L2 * weight_scale(self._counts))
        found = fit(spec, problem, watch=lambda *_: self._tick(), quick=True)
        return problem.scores(np.column_stack([found.bias, found.weights]), self._tick)
