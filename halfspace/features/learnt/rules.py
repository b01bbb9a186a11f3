"""Rules: conjunctions of thresholds and levels, each 1 where it holds and 0 elsewhere.

Boosted trees propose them, and the solver weighs them afresh.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial, reduce
from itertools import accumulate, islice
from operator import and_
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices, Sparse, shared_out
from halfspace.features.block import ONNX_DOUBLE, Graph
from halfspace.features.learnt.binning import Cut, bin_signals
from halfspace.features.learnt.block import (
    Learnt,
    LearntBlock,
    Lesson,
    Place,
    Signals,
    Value,
    equal_shares,
)
from halfspace.features.learnt.wording import Wording
from solvers.trees.boosting import LEAVES, Side, boost

# A signal, a threshold, and whether the signal must be above it. If not, it must be at most that.
Condition = tuple[Place, Value, bool]
Rule = Annotated[tuple[Condition, ...], Meta(min_length=1, max_length=16)]

_FEWEST_RULES, _MOST_RULES = 60, 600
_SCALE = 0.2  # so that the usual penalties are near 1
_FEWEST_ROWS = 5  # A rule for fewer would describe those very rows.


@dataclass
class Rules(LearntBlock):
    rules: Annotated[list[Rule], Meta(min_length=1)]

    @classmethod
    def learn(cls, lesson: Lesson) -> Learnt | None:
        wanted = cls.size(len(lesson.y), len(lesson.groups), lesson.classes)
        counts = np.log(np.bincount(lesson.y, lesson.weights, lesson.classes) + 1)
        prior = np.diff(counts) if lesson.classes == 2 else counts
        return cls.propose(lesson, wanted, np.tile(prior, (len(lesson.y), 1)))

    @classmethod
    def propose(cls, lesson: Lesson, wanted: int, start: Floats) -> Learnt | None:
        """`start` is the log odds that the trees set out from: [rows, functions]."""
        found: dict[Rule, tuple[int, float]] = {}
        for rule, side in _proposals(lesson, start, trees=3 * wanted // (2 * LEAVES)):
            if side.rows >= _FEWEST_ROWS:
                found[rule] = side.rows, side.gain + found.get(rule, (0, 0.0))[1]
            if len(found) == wanted:
                break
        if not found:
            return None
        # The penalty is lighter on a rule whose split gained much, for the rows that it took.
        rows, gains = np.array([*found.values()]).T
        lightness = (gains / np.median(gains)) ** 0.3 * (rows / len(lesson.y)) ** -0.15
        return Learnt(cls([*found]), _SCALE * lightness)

    @classmethod
    def size(cls, rows: int, signals: int, classes: int) -> int:
        return int(np.clip(rows // 2, _FEWEST_RULES, _MOST_RULES))

    def is_valid(self, signals: int) -> bool:
        return all(signal < signals for rule in self.rules for signal, _, _ in rule)

    @property
    def width(self) -> int:
        return len(self.rules)

    def names(self, wording: Wording) -> list[str]:
        return [wording.conjunction(_bounds(rule)) for rule in self.rules]

    def transform(self, signals: Signals) -> NDArray[Any]:
        owners, (thresholds, wanted), members = self.arrays
        values = np.ascontiguousarray(signals.raw.T).take(owners, axis=0)
        met = (values > thresholds[:, None]) == (wanted[:, None] > 0)
        return np.asarray(np.logical_and.reduce(met.take(members, axis=0)).T)

    def contributions(self, signals: Signals, weights: Floats) -> Floats:
        return shared_out(1.0 * self.transform(signals), weights, self.reads(signals.raw.shape[1]))

    def reads(self, signals: int) -> Sparse:
        return equal_shares([[*_bounds(rule)] for rule in self.rules], signals)

    def onnx(self, graph: Graph, signals: Signals) -> str:
        owners, (thresholds, wanted), members = self.arrays
        above = graph("Greater", graph("Gather", signals.raw, owners, axis=1), thresholds)
        met = graph("Equal", above, wanted > 0)
        parts = (graph("Gather", met, places, axis=1) for places in members)
        return graph("Cast", reduce(partial(graph, "And"), parts), to=ONNX_DOUBLE)

    @cached_property
    def arrays(self) -> tuple[Indices, Floats, Indices]:
        """The distinct conditions, and [depth, rules]: each rule's, repeated to fill the depth."""
        places: dict[Condition, int] = {}
        depth = max(map(len, self.rules))
        members = [
            ([places.setdefault(each, len(places)) for each in rule] * depth)[:depth]
            for rule in self.rules
        ]
        owners, thresholds, wanted = map(np.array, zip(*places, strict=True))
        return owners, np.array([thresholds, wanted], np.float64), np.array(members).T.copy()


def _proposals(lesson: Lesson, start: Floats, trees: int) -> Iterator[tuple[Rule, Side]]:
    binned, cuts = bin_signals(lesson.signals.raw, lesson.groups, lesson.counts)
    by_column, everywhere = binned.bins.T.copy(), (1 << len(lesson.y)) - 1

    @cache
    def rows_of(place: int, meets: bool) -> int:
        """As bits."""
        column = int(np.searchsorted(binned.starts, place, "right")) - 1
        met = by_column[column] <= place if binned.ordered[column] else by_column[column] == place
        return int.from_bytes(np.packbits(met == meets, bitorder="little").tobytes(), "little")

    for tree in islice(boost(binned, lesson.y, lesson.weights, start.T.copy(), lesson.rng), trees):
        lesson.tick()
        for side in tree:
            needed = _needed([rows_of(*step) for step in side.path], everywhere)
            yield _rule([side.path[n] for n in needed], cuts), side


def _needed(masks: list[int], everywhere: int) -> Iterator[int]:
    """The conditions that leave out some training row which the others let through."""
    later = [*accumulate(reversed(masks), and_, initial=everywhere)]
    whole, kept = later.pop(), everywhere
    for place, mask in enumerate(masks):
        if kept & later.pop() != whole:
            kept &= mask
            yield place


def _rule(path: list[tuple[int, bool]], cuts: list[Cut | None]) -> Rule:
    steps = ((cuts[place], meets) for place, meets in path)
    return tuple(sorted((c.signal, c.threshold, c.above == meets) for c, meets in steps if c))


def _bounds(rule: Rule) -> dict[int, tuple[float, float]]:
    bounds: dict[int, tuple[float, float]] = {}
    for signal, threshold, above in rule:
        low, high = bounds.get(signal, (-math.inf, math.inf))
        bounds[signal] = (max(low, threshold), high) if above else (low, min(high, threshold))
    return bounds


BLOCK = Rules
