"""A trained linear machine: scores, and the labels, probabilities and distances they imply."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from scipy.special import expit

from halfspace.arrays import Floats


@dataclass(frozen=True)
class Discriminant:
    """g(x) = w·x + bias: one function for two classes, and one per class for more."""

    weights: Floats
    bias: Floats
    positive: int | None
    """Of two classes, the index of the one on the g(x) > 0 side."""
    temperature: float = 1.0

    def tempered(self, factor: float) -> Self:
        return replace(self, temperature=self.temperature * factor)

    def scores(self, X: Any) -> Floats:
        """g(x) for dense or sparse rows: [rows, functions]."""
        scores: Floats = X @ self.weights.T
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

    def contributions(self, X: Any, shares: Any) -> Floats:
        """Each score less its bias, split among groups of features: [rows, functions, groups].

        `shares` is a sparse [features, groups] matrix whose rows sum to 1.
        """
        shares, functions, groups = shares.tocoo(), len(self.bias), shares.shape[1]
        columns = shares.col + groups * np.arange(functions)[:, None]
        values = shares.data * self.weights[:, shares.row]
        places = (np.tile(shares.row, functions), columns.ravel())
        parts = X @ csr_array((values.ravel(), places), (shares.shape[0], functions * groups))
        dense = np.asarray(parts.toarray() if issparse(parts) else parts)
        return np.asarray(dense.reshape(-1, functions, groups))

    @cached_property
    def _sides(self) -> Floats:
        side = (1.0 if self.positive else -1.0) / self.temperature
        return np.array([-side, side])


def softmax(logits: Floats) -> Floats:
    shares: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
