"""Splits of rows: stratified, by group, and by time.

No group is on both sides of a split. A class's only row, or only group, is never scored.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices, distinct


class Split(NamedTuple):
    """Positions among the training examples, in file order."""

    train: Indices
    test: Indices


def assign_folds(y: Indices, count: int, seed: int, groups: Indices | None = None) -> Indices:
    """Assign each row to a stratified fold. Groups are numbered from 0, without gaps."""
    if groups is None:
        order = _shuffled_by_class(y, seed)
    else:  # By size within each class, so that the folds come out even.
        strata = _group_classes(y, groups)[0]
        order = _shuffled_by_class(strata, seed)
        order = order[np.lexsort((-np.bincount(groups)[order], strata[order]))]
    fold = np.empty(len(order), np.int64)
    fold[order] = np.arange(len(order)) % count
    return fold if groups is None else fold[groups]


def folds(y: Indices, count: int, seed: int, groups: Indices | None = None) -> list[Split]:
    scored, fold = scorable(y, groups), np.full(len(y), -1)
    inner = None if groups is None else renumbered(groups[scored])
    fold[scored] = assign_folds(y[scored], count, seed, inner)
    return [_split(fold == k) for k in range(fold.max() + 1)]


def holdout(y: Indices, share: float, seed: int, groups: Indices | None = None) -> Split:
    if groups is not None:
        strata, scored = _group_classes(y, groups)
        held = np.zeros(len(strata), bool)
        held[holdout(np.where(scored, strata, strata.max() + 1), share, seed).test] = True
        if not (held := held & scored).any():  # Each group is alone in its stratum.
            held[scored.argmax()] = True
        return _split(held[groups])
    counts = np.bincount(y)
    most = np.minimum(np.maximum(np.round(counts * share), 1), counts - 1)
    place_in_class = np.arange(len(y)) - np.repeat(np.cumsum(counts) - counts, counts)
    scored = np.empty(len(y), bool)
    scored[_shuffled_by_class(y, seed)] = place_in_class < np.repeat(most, counts)
    return _split(scored)


def forward(times: Floats, starts: Floats, seed: int, groups: Indices | None) -> list[Split]:
    """Score the periods that begin at these shares of the rows, each from all earlier rows.

    Equal times stay together, and rows with no time take no part. Of the groups that have rows on
    both sides, half keep their earlier rows and half their later ones.
    """
    ordered = np.sort(times[~np.isnan(times)])
    values, before = np.unique(ordered, return_index=True)
    if len(values) < 2:
        return []
    nearest = np.abs(before[1:] - starts[:, None] * len(ordered)).argmin(axis=1)
    edges, found = [*values[1:][np.unique(nearest)], np.inf], []
    for start, stop in pairwise(edges):
        train, test = times < start, (times >= start) & (times < stop)
        if groups is not None:
            shared = np.random.default_rng(seed).permutation(
                np.intersect1d(distinct(groups[train]), distinct(groups[test]), assume_unique=True)
            )
            train &= ~np.isin(groups, shared[1::2])
            test &= ~np.isin(groups, shared[::2])
        if test.any():
            found.append(Split(np.flatnonzero(train), np.flatnonzero(test)))
    return found


def scorable(y: Indices, groups: Indices | None) -> NDArray[np.bool_]:
    """Whether each row can be held out and leave every class something to train on."""
    return np.bincount(y)[y] > 1 if groups is None else _group_classes(y, groups)[1][groups]


def renumbered(values: NDArray[Any]) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def sample(y: Indices, size: int, seed: int) -> Indices:
    """The positions of about `size` rows, with every class among them."""
    if len(y) <= size:
        return np.arange(len(y))
    chosen = np.random.default_rng(seed).choice(len(y), size, replace=False)
    absent = np.setdiff1d(np.flatnonzero(np.bincount(y)), y[chosen])
    return np.union1d(chosen, np.array([np.argmax(y == c) for c in absent], np.int64))


def balanced_sample(y: Indices, size: int) -> tuple[Indices, Floats]:
    """Up to about `size` rows, with rare classes kept, and how many rows each stands for."""
    if len(y) <= size:
        return np.arange(len(y)), np.ones(len(y))
    chances = balanced_chances(np.bincount(y), size)
    chosen = np.flatnonzero(np.random.default_rng(0).random(len(y)) < chances[y])
    return chosen, 1 / chances[y[chosen]]


def balanced_chances(counts: Indices, size: int) -> Floats:
    """For each class, the chance that one of its rows is in a balanced sample of `size`."""
    rising = np.sort(counts)  # What the small classes cannot fill goes to the others.
    quota = np.max((size - rising.cumsum() + rising) / np.arange(len(rising), 0, -1))
    return np.asarray(np.minimum(quota / np.maximum(counts, 1), 1.0))


def _split(scored: NDArray[np.bool_]) -> Split:
    return Split(np.flatnonzero(~scored), np.flatnonzero(scored))


def _group_classes(y: Indices, groups: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    """Each group's rarest class, and whether another group has that class too."""
    classes = y.max() + 1
    owners, members = np.divmod(distinct(groups * classes + y), classes)
    holders = np.bincount(members, minlength=classes)
    rarest = np.full(groups.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(rarest, owners, holders[members] * classes + members)
    return rarest % classes, rarest // classes > 1


def _shuffled_by_class(y: Indices, seed: int) -> Indices:
    order = np.random.default_rng(seed).permutation(len(y))
    # The narrowest type gets numpy's radix sort.
    return order[np.argsort(y.astype(np.min_scalar_type(y.max(initial=0)))[order], kind="stable")]
