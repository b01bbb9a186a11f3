"""What matters of each input's effect, for the plot and the page to tell alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from halfspace.arrays import Floats
from halfspace.model.drift import MISSING, Binning
from halfspace.model.effects import Effect, Level, Point
from halfspace.model.model import Model

_LEAST_BLANKS = 0.005  # of the training rows


@dataclass(frozen=True)
class Reading:
    """Each array is [values, functions]."""

    effect: Effect
    importance: float
    curve: Floats
    levels: Floats
    blank: Floats | None  # where training had blanks
    usual: tuple[float, float] | None  # a range that leaves out the rarest values at each end

    @property
    def is_curve(self) -> bool:
        """A date with weekdays, or a number with codes, goes by whichever matter more."""
        return bool(len(self.curve)) and height(self.curve) >= height(self.levels)


def readings(model: Model, most: int) -> tuple[list[Reading], int]:
    """Of the most important inputs, and how many inputs are used."""
    shares = {each.name: each.importance for each in model.report.importance}
    binnings = {each.name: each for each in model.reference.columns} if model.reference else {}
    used = [each for each in model.effects().items if each.used]
    functions = len(model.discriminant.bias)

    def matrix(items: Sequence[Point | Level]) -> Floats:
        return np.array([each.effect for each in items], float).reshape(-1, functions)

    def read(effect: Effect) -> Reading:
        own = binnings.get(effect.name, Binning())
        has_blanks = own.counts and own.counts[0][MISSING] > _LEAST_BLANKS * sum(own.counts[0])
        is_known = has_blanks and isinstance(effect.missing, float | list)
        return Reading(
            effect,
            shares.get(effect.name, 0),
            matrix(effect.points or ()),
            matrix(effect.levels or ()),
            np.array(effect.missing, float).reshape(1, -1) if is_known else None,
            (own.edges[0], own.edges[-1]) if effect.type == "number" and own.edges[8:] else None,
        )

    return [*map(read, sorted(used, key=lambda e: -shares.get(e.name, 0))[:most])], len(used)


def height(changes: Floats) -> float:
    return float(np.ptp(changes, axis=0).max()) if len(changes) else 0.0
