"""A trained linear machine: scores, and the labels, probabilities and distances they imply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from scipy.special import expit

from halfspace.arrays import Floats, Sparse, first_columns
from halfspace.features.encoder import Encoder
from halfspace.features.learnt.basis import Basis, learnt_types
from halfspace.features.learnt.block import LearntBlock


@dataclass(frozen=True)
class Discriminant:
    """g(x) = w·φ(x) + bias: one function for two classes, and one per class for more."""

    weights: Floats
    bias: Floats
    positive: int | None
    """Of two classes, the index of the one on the g(x) > 0 side."""
    temperature: float = 1.0
    basis: Basis | None = None
    """The learnt φ, if any. It takes the place of the plain features, but not of the wide ones."""

    def tempered(self, factor: float, shift: Floats | None = None) -> Self:
        """With its logits divided by `factor`, and then `shift` added to them."""
        temperature, bias = self.temperature * factor, self.bias
        if shift is not None:
            own = (
                shift if self.positive is None else shift[self.positive] - shift[1 - self.positive]
            )
            bias = bias + temperature * own
        return replace(self, temperature=temperature, bias=bias)

    def scores(self, X: Any) -> Floats:
        """g(x) for encoded rows, dense or sparse: [rows, functions]."""
        if not (basis := self.basis):
            scores: Floats = self._weigh_sparse(X) if issparse(X) else X @ self.weights.T
            scores += self.bias
            return scores
        if X.shape[0] == 1 and self._one_row:
            scores = self._one_row(np.array(first_columns(X, basis.plain_width), order="C"))
        else:
            scores = basis.products(X, self.weights) + self.bias
        return scores + self._weigh_sparse(X) if self.weights.shape[1] > basis.width else scores

    def _weigh_sparse(self, X: Sparse) -> Floats:
        if X.shape[0] == 1:
            return np.asarray(X.data[None] @ self._by_feature[X.indices])
        return np.asarray(X @ self._by_feature)

    @cached_property
    def _by_feature(self) -> Floats:
        """[encoded features, functions]: the weights that apply to encoded rows as they are."""
        if not self.basis:
            return np.ascontiguousarray(self.weights.T)
        wide = np.ascontiguousarray(self.weights[:, self.basis.width :].T)
        return np.pad(wide, ((self.basis.plain_width, 0), (0, 0)))

    def choose(self, scores: Floats) -> NDArray[np.intp]:
        """The index of each row's class."""
        if self.positive is None:
            return np.asarray(scores.argmax(axis=1))
        return (scores[:, 0] > 0 if self.positive else scores[:, 0] <= 0).astype(np.intp)

    def logits(self, scores: Floats) -> Floats:
        """One value per class whose softmax is the probability: [rows, classes]."""
        return scores / self.temperature if self.positive is None else scores * (self._sides / 2)

    def probabilities(self, scores: Floats) -> Floats:
        if self.positive is None:
            return softmax(self.logits(scores))
        return np.asarray(expit(scores * self._sides))

    def distances(self, scores: Floats) -> Floats:
        """To the nearest boundary; signed for two classes. Not finite where there is none."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.positive is not None:
                return scores[:, 0] / float(np.linalg.norm(self.weights))
            own = self.choose(scores)
            distances = np.empty(len(scores))
            for chosen in np.unique(own):
                rows = scores[own == chosen]
                norms = np.linalg.norm(self.weights - self.weights[chosen], axis=1)
                # fmin passes over the 0/0 of a class against itself.
                distances[own == chosen] = np.fmin.reduce(
                    (rows[:, [chosen]] - rows) / norms, axis=1
                )
            return distances

    @cached_property
    def _one_row(self) -> Callable[[Floats], Floats] | None:
        from halfspace.features.learnt.one_row import scorer

        basis = cast(Basis, self.basis)
        return scorer(basis.blocks, self.weights[:, : basis.width], self.bias)

    @cached_property
    def _sides(self) -> Floats:
        side = (1.0 if self.positive else -1.0) / self.temperature
        return np.array([-side, side])


def blended(parts: Sequence[tuple[float, Discriminant]]) -> Discriminant:
    """A weighted sum of discriminants. A block that several of them have must be the same one."""
    blocks, weights = dict[str, LearntBlock](), dict[str, Floats]()
    for factor, part in parts:
        basis = cast(Basis, part.basis)
        blocks |= {block.key(): block for block in basis.blocks}
        for name, own in basis.split(part.weights).items():
            weights[name] = weights.get(name, 0) + factor * own
    names = [name for name in learnt_types() if name in blocks]
    wide = sum(f * each.weights[:, cast(Basis, each.basis).width :] for f, each in parts)
    return Discriminant(
        np.hstack([*(weights[name] for name in names), wide]),
        np.sum([factor * part.bias for factor, part in parts], axis=0),
        part.positive,
        basis=basis.of([blocks[name] for name in names[1:]]),
    )


def softmax(logits: Floats) -> Floats:
    shares: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def flag(probabilities: Floats, positive: int, threshold: float) -> NDArray[np.intp]:
    """The index of each row's class: the positive one from this probability on."""
    flagged = probabilities[:, positive] >= threshold
    return (flagged if positive else ~flagged).astype(np.intp)


def inputs_in_use(encoder: Encoder, discriminant: Discriminant) -> set[str]:
    """The names of the inputs that have a weight other than 0."""
    is_live, basis = np.count_nonzero(discriminant.weights, axis=0) > 0, discriminant.basis
    if basis:
        owners = basis.inputs_of(is_live), encoder.wide.owners[is_live[basis.width :]]
        counts = np.bincount(np.concatenate(owners))
    elif encoder.derived:
        counts = is_live @ encoder.attribution
    else:
        counts = np.bincount(np.concatenate([encoder.plain.owners, encoder.wide.owners])[is_live])
    return {encoder.used[place] for place in np.flatnonzero(counts).tolist()}
