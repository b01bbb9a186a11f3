"""Which way each input moves the answer, in a sentence."""

import math
from typing import NamedTuple

import numpy as np

from halfspace.arrays import Floats
from halfspace.model.model import Model
from halfspace.tables.values.cells import cell_text
from service.effects import Reading, height, readings
from service.pages.formats import figure, quoted, series

_MOST_INPUTS, _MOST_NAMED = 12, 3
_LEAST_IMPORTANCE = 0.01
_TREND = 0.8  # The rank correlation from which a curve with bumps still rises or falls.
_SLIGHT = 0.25  # An effect of this share of another is not worth telling beside it.


class Direction(NamedTuple):
    name: str
    importance: float
    sign: str  # rises, falls or ""
    text: str


def directions(model: Model) -> list[Direction]:
    """Of the most important inputs."""
    found = readings(model, _MOST_INPUTS)[0]
    return [Direction(e.effect.name, e.importance, *_describe(model, e)) for e in found]


def _describe(model: Model, own: Reading) -> tuple[str, str]:
    if model.report.importance and own.importance < _LEAST_IMPORTANCE:
        return "", "Given the other inputs, the model does about as well without it."
    if own.effect.words:
        told = {
            quoted(name): series([quoted(each.word) for each in words[:_MOST_NAMED]])
            for name, words in own.effect.words.items()
            if words
        }
        return "", " ".join(f"{told[name]} point to {name}." for name in [*told][:_MOST_NAMED])
    if not len(own.curve):
        return "", _of_levels(model, own)
    values = np.vstack([own.curve, own.levels])
    blank, lead = _of_blank(model, own, values)
    if height(values) < _SLIGHT * lead:
        return "", f"{blank} The value itself matters little."
    sign, text = _of_curve(model, own)
    if not own.is_curve:  # Its codes or its weekdays, after any trend.
        sign = sign if height(own.curve) > 2 * _SLIGHT * height(own.levels) else ""
        text = f"{text if sign else ''} {_of_levels(model, own)}"
    return sign, f"{text} {blank}".strip()


def _of_blank(model: Model, own: Reading, values: Floats) -> tuple[str, float]:
    """A sentence if a blank counts for more than any value does, and by how much."""
    if own.blank is None:
        return "", 0.0
    *others, blank = _by_class(model, np.vstack([values, own.blank]))
    leads = blank - np.max(others, axis=0)
    if (lead := float(leads.max())) <= _SLIGHT * height(values):
        return "", 0.0
    return (
        f"A blank favours {quoted(model.classes[leads.argmax()])} more than any value does.",
        lead,
    )


def _of_levels(model: Model, own: Reading) -> str:
    names, changes = [quoted(each.level) for each in own.effect.levels or ()], own.levels
    # A tick box and tags are told against a blank.
    is_flag = own.effect.reference is None and own.effect.type != "sparse"
    if not len(own.curve) and (own.blank is not None or is_flag):
        blank = np.zeros((1, changes.shape[1])) if own.blank is None else own.blank
        names, changes = [*names, "a blank"], np.vstack([changes, blank])
    if not height(changes):
        return "Its values differ little in effect."
    changes = _by_class(model, changes)
    if (positive := model.discriminant.positive) is not None:
        high, low = names[changes[:, positive].argmax()], names[changes[:, positive].argmin()]
        return f"{quoted(model.classes[positive])} is likeliest with {high}, and least with {low}."
    strongest = np.argsort(-changes.max(axis=1), kind="stable")[:_MOST_NAMED]
    pairs = [f"{names[n]} favours {quoted(model.classes[changes[n].argmax()])}" for n in strongest]
    return f"{series(pairs)}."


def _of_curve(model: Model, own: Reading) -> tuple[str, str]:
    """Over the usual values, since outliers and codes such as -999 lie beyond them."""
    effect, curve = own.effect, own.curve
    more, less = ("Later dates", "earlier") if effect.type == "date" else ("Higher values", "lower")
    values = np.array([each.value for each in effect.points or ()])
    if own.usual:
        inside = (values >= own.usual[0]) & (values <= own.usual[1])
        if height(curve[inside]) > _SLIGHT * height(curve):
            values, curve = values[inside], curve[inside]
    if not height(curve):
        return "", "Its values differ little in effect."
    if (positive := model.discriminant.positive) is None:
        low, high = (quoted(model.classes[n]) for n in _by_class(model, curve)[[0, -1]].argmax(1))
        if high == low:
            return "", f"Both ends of its range favour {high}."
        return "", f"{more} favour {high}, and {less} ones {low}."
    line, name = curve[:, 0], quoted(model.classes[positive])
    # The points are mostly quantiles, so this weighs the curve by where the rows are.
    trend = np.corrcoef(np.arange(len(line)), line.argsort(kind="stable").argsort())[0, 1]
    is_steady = min(np.diff(line).max(), -np.diff(line).min()) <= 1e-9 * np.ptp(line)
    rises = line[-1] > line[0] if is_steady else trend > 0
    if not is_steady and abs(trend) < _TREND:
        peak, dip = (figure(values[n].item()) for n in (line.argmax(), line.argmin()))
        return "", f"It goes both ways: {name} is likeliest near {peak}, and least near {dip}."
    if effect.interval and effect.interval[0] < 1 < effect.interval[1]:
        return "", "The rows are too few, or too alike, to show which way it goes."
    text = (
        f"{more} {'' if is_steady else 'mostly '}make {name} {'more' if rises else 'less'} likely."
    )
    if effect.odds_ratio and effect.type == "number":
        step = 10.0 ** math.floor(math.log10(np.ptp(values) / 2))
        ratio, *bounds = (
            figure(each**step) for each in (effect.odds_ratio, *(effect.interval or ()))
        )
        text += f" Each {cell_text(step)} more multiplies the odds by {ratio}"
        text += f" (95% interval {' to '.join(bounds)})." if bounds else "."
    return "rises" if rises else "falls", text


def _by_class(model: Model, changes: Floats) -> Floats:
    """[values, classes]: what each value does for each class, against the other classes' gains."""
    if (positive := model.discriminant.positive) is not None:
        return changes * ([-1, 1] if positive else [1, -1])
    changes = changes - changes.mean(axis=1, keepdims=True)
    return np.asarray(changes - changes.mean(axis=0))
