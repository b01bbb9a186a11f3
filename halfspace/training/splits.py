"""Stratified splits. A class's only row always trains and is never scored."""

from dataclasses import dataclass

import numpy as np

from halfspace.arrays import Indices


@dataclass(frozen=True)
class Split:
    """Positions among the training examples, in file order."""

    train: Indices
    test: Indices


def assign_folds(y: Indices, count: int, seed: int) -> Indices:
    """Assign each row to a stratified fold."""
    fold = np.empty(len(y), np.int64)
    fold[_shuffled_by_class(y, seed)] = np.arange(len(y)) % count
    return fold


def folds(y: Indices, count: int, seed: int) -> list[Split]:
    scorable = np.bincount(y)[y] > 1
    fold = np.full(len(y), -1)
    fold[scorable] = assign_folds(y[scorable], count, seed)
    return [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def holdout(y: Indices, share: float, seed: int) -> Split:
    counts = np.bincount(y)
    held = np.minimum(np.maximum(np.round(counts * share), 1), counts - 1)
    place_in_class = np.arange(len(y)) - np.repeat(np.cumsum(counts) - counts, counts)
    scored = np.empty(len(y), bool)
    scored[_shuffled_by_class(y, seed)] = place_in_class < np.repeat(held, counts)
    return Split(np.flatnonzero(~scored), np.flatnonzero(scored))


def sample(y: Indices, size: int, seed: int) -> Indices:
    """The positions of about `size` rows, with every class among them."""
    if len(y) <= size:
        return np.arange(len(y))
    chosen = np.random.default_rng(seed).choice(len(y), size, replace=False)
    absent = np.flatnonzero(np.bincount(y[chosen], minlength=y.max() + 1) == 0)
    return np.union1d(chosen, np.array([np.argmax(y == c) for c in absent], np.int64))


def _shuffled_by_class(y: Indices, seed: int) -> Indices:
    order = np.random.default_rng(seed).permutation(len(y))
    # The narrowest type gets numpy's radix sort.
    return order[np.argsort(y.astype(np.min_scalar_type(y.max()))[order], kind="stable")]
