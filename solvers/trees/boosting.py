"""Propose conjunctions by boosting small trees on the logistic loss, as RuleFit does."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from solvers.results import Floats, Integers
from solvers.trees.workspace import RIDGE, Binned, Workspace, workspace

# Each step of a path from the root: a cut's bin, and whether the rows meet the cut.
Path = tuple[tuple[int, bool], ...]


class Side(NamedTuple):
    path: Path
    rows: int
    gain: float  # of the split


LEAVES = 14
_RATE = 0.3
_COLUMN_SHARE = 0.75
_LEAF_ROWS = 5  # of average curvature


def boost(
    data: Binned, y: Integers, weights: Floats | None, scores: Floats, rng: np.random.Generator
) -> Iterator[list[Side]]:
    """For each tree, the smaller side of every split.

    `scores` is [functions, rows]. The trees start from it, and add themselves to it.
    """
    from solvers.trees.growing import grow

    work, count = workspace(data, LEAVES), len(data.ordered)
    functions = len(scores)
    targets = y[None] * 1.0 if functions == 1 else 1.0 * (y == np.arange(functions)[:, None])
    factors = 1.0 if weights is None else weights / weights.mean()
    some = min(count, max(4, round(_COLUMN_SHARE * count)))
    while True:
        chances = _probabilities(scores)
        gradients, curvatures = (chances - targets) * factors, chances * (1 - chances) * factors
        slopes = np.array(_one_direction(gradients, curvatures, rng))
        columns = np.sort(rng.permutation(count)[:some])
        splits = grow(work, columns, slopes, _LEAF_ROWS * min(slopes[1].mean(), 0.1))
        for own, gradient, curvature in zip(scores, gradients, curvatures, strict=True):
            sums, masses = (np.bincount(work.leaves, each) for each in (gradient, curvature))
            own -= (_RATE * sums / (masses + RIDGE)).take(work.leaves)
        yield _smaller_sides(work, splits)


def _probabilities(scores: Floats) -> Floats:
    if len(scores) == 1:
        return np.asarray(expit(scores))
    shares = np.exp(scores - scores.max(axis=0))
    return np.asarray(shares / shares.sum(axis=0))


def _one_direction(
    gradients: Floats, curvatures: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A tree is grown on one mixture of the classes, drawn from those that are most confused."""
    if len(gradients) == 1:
        return gradients[0], curvatures[0]
    mixture = gradients @ (rng.normal(size=len(gradients)) @ gradients)
    mixture /= np.linalg.norm(mixture) or 1.0
    return mixture @ gradients, mixture**2 @ curvatures


def _smaller_sides(work: Workspace, splits: int) -> list[Side]:
    """The other side of a split is its parent less this one, so it would add nothing."""
    paths: list[Path] = [()]
    sizes, cuts, found = np.diff(work.spans)[:, 0].tolist(), work.cuts[:, 1].tolist(), []
    for parent in work.parents[:splits].tolist():
        left = len(paths)
        paths += [(*paths[parent], (cuts[parent], meets)) for meets in (True, False)]
        small = left + (sizes[left + 1] < sizes[left])
        found.append(Side(paths[small], sizes[small], -work.gains[parent]))
    return found
