"""Signals as bins for the trees, with the condition that a cut at each bin stands for."""

from typing import NamedTuple

import numpy as np

from halfspace.arrays import Floats, Indices, some_rows
from halfspace.features.learnt.curves import quantiles
from solvers.trees.workspace import Binned

_ROWS_JUDGED = 20_000
_BINS = 128


class Cut(NamedTuple):
    signal: int
    threshold: float
    above: bool  # the side of the threshold on which rows meet the cut


def bin_signals(
    raw: Floats, groups: Indices, counts: Floats | None
) -> tuple[Binned, list[Cut | None]]:
    """A number is a column of bins, and so are all the levels of a category."""
    numbers, categories = np.flatnonzero(groups < 0), np.unique(groups[groups >= 0])
    bins = np.empty((len(numbers) + len(categories), len(raw)), np.uint16)
    cuts: list[Cut | None] = []
    starts, judged = [0], some_rows(len(raw), _ROWS_JUDGED, counts)
    for out, signal in zip(bins, numbers.tolist(), strict=False):
        values = np.ascontiguousarray(raw[:, signal])
        edges = thresholds(np.sort(values[judged]), _BINS)
        out[:] = len(cuts) + np.searchsorted(edges, values)
        cuts += [*(Cut(signal, each, False) for each in edges.tolist()), None]
        starts.append(len(cuts))
    for out, group in zip(bins[len(numbers) :], categories, strict=True):
        levels = np.flatnonzero(groups == group)
        out[:] = len(cuts) + len(levels) - raw[:, levels] @ np.arange(len(levels), 0, -1.0)
        cuts += [*(Cut(signal, 0.5, True) for signal in levels.tolist()), None]
        starts.append(len(cuts))
    ordered = np.arange(len(bins)) < len(numbers)
    return Binned(np.ascontiguousarray(bins.T), np.array(starts, np.int64), ordered), cuts


def thresholds(ordered: Floats, count: int) -> Floats:
    """Round numbers, each near the middle of the gap that follows a quantile."""
    lows = quantiles(ordered, count)[:-1]
    highs = ordered[np.searchsorted(ordered, lows, "right")]
    digits = -np.floor(np.log10((highs - lows) / 2 + 1e-300)).astype(int)
    middles = zip(((lows + highs) / 2).tolist(), digits.tolist(), strict=True)
    rounded = np.array([round(middle, places) for middle, places in middles])
    return np.where((lows <= rounded) & (rounded < highs), rounded, lows)
