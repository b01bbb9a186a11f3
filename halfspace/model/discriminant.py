"""A trained linear machine: scores, and the labels, probabilities and distances they imply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from halfspace.arrays import Floats
from halfspace.features.learnt.basis import Basis, learnt_types
from halfspace.features.learnt.block import LearntBlock
from solvers.problem import dense


@dataclass(frozen=True)
class Discriminant:
    """g(x) = w·φ(x) + bias: one function for two classes, and one per class for more."""

    weights: Floats
    bias: Floats
    positive: int | None
    """Of two classes, the index of the one on the g(x) > 0 side."""
    temperature: float = 1.0
    basis: Basis | None = None
    """The learnt φ, if any. Without one, the encoded rows are the features."""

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
        if self.basis and X.shape[0] == 1 and self._one_row:
            return self._one_row(np.array(dense(X), order="C"))
        scores: Floats = self.basis.products(X, self.weights) if self.basis else X @ self.weights.T
        scores += self.bias
        return scores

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

        return scorer(cast(Basis, self.basis).blocks, self.weights, self.bias)

    @cached_property
    def _sides(self) -> Floats:
        side = (1.0 if self.positive else -1.0) / self.temperature
        return np.array([-side, side])


def blended(parts: Sequence[tuple[float, Discriminant]]) -> Discriminant:
    """The sum of some discriminants, each times a factor. Their bases come from one learning."""
    blocks, weights = dict[str, LearntBlock](), dict[str, Floats]()
    for factor, part in parts:
        basis = cast(Basis, part.basis)
        blocks |= {block.key(): block for block in basis.blocks}
        for name, own in basis.split(part.weights).items():
            weights[name] = weights.get(name, 0) + factor * own
    names = [name for name in learnt_types() if name in blocks]
    return Discriminant(
        np.hstack([weights[name] for name in names]),
        np.sum([factor * part.bias for factor, part in parts], axis=0),
        part.positive,
        basis=basis.of([blocks[name] for name in names[1:]]),
    )


def softmax(logits: Floats) -> Floats:
    shares: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
