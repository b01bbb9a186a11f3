"""Which way each input moves the answer, in a sentence."""

from typing import Any, NamedTuple

import numpy as np

from halfspace.model.effects import Effect
from halfspace.model.model import Model
from service.pages.formats import figure, quoted, series

_MOST_INPUTS, _MOST_WORDS = 12, 3
_SLIGHT, _SLIGHT_SHARE, _SLIGHT_HEIGHT = "It makes little difference.", 0.01, 0.1
_WIGGLE = (
    0.15  # A curve that turns back by less than this share of its height still rises or falls.
)


class Direction(NamedTuple):
    name: str
    importance: float
    sign: str  # rises, falls or ""
    text: str


def directions(model: Model) -> list[Direction]:
    """Of the most important inputs."""
    shares = {each.name: each.importance for each in model.report.importance}
    used = [each for each in model.effects().items if each.used]
    ranked = sorted(used, key=lambda each: -shares.get(each.name, 0))[:_MOST_INPUTS]
    heights = [max(_height(_by_class(model, own)) for own in (e.points, e.levels)) for e in ranked]
    found = []
    for effect, height in zip(ranked, heights, strict=True):
        share = shares.get(effect.name, 0)
        is_slight = share < _SLIGHT_SHARE and height < _SLIGHT_HEIGHT * max(heights)
        told = ("", _SLIGHT) if is_slight and not effect.words else _describe(model, effect)
        found.append(Direction(effect.name, share, *told))
    return found


def _describe(model: Model, effect: Effect) -> tuple[str, str]:
    if effect.words:
        told = [(name, own) for name, own in effect.words.items() if own][:_MOST_WORDS]
        return "", " ".join(
            f"{series([quoted(each.word) for each in own[:_MOST_WORDS]])} point to {quoted(name)}."
            for name, own in told
        )
    curve, levels = (_by_class(model, each) for each in (effect.points, effect.levels))
    if effect.points and _height(curve) >= _height(levels):
        return _of_curve(model, effect, curve)
    names = [each.level for each in effect.levels or ()]
    if names and effect.reference is None and effect.type != "sparse":  # A tick box, or tags.
        names, levels = [*names, ""], np.vstack([levels, np.zeros(levels.shape[1])])
    if not _height(levels):
        return "", _SLIGHT
    if (positive := model.discriminant.positive) is not None:
        high, low = (_level(names[n]) for n in (levels[:, 0].argmax(), levels[:, 0].argmin()))
        return (
            "",
            f"{quoted(model.classes[positive])} is likeliest with {high}, and least with {low}.",
        )
    strongest = np.argsort(-levels.max(axis=1), kind="stable")[:_MOST_WORDS]
    pairs = (
        f"{_level(names[n])} favours {quoted(model.classes[levels[n].argmax()])}" for n in strongest
    )
    return "", f"{series([*pairs])}."


def _of_curve(model: Model, effect: Effect, curve: Any) -> tuple[str, str]:
    more, less = ("Later dates", "earlier") if effect.type == "date" else ("Higher values", "lower")
    values = [figure(each.value) for each in effect.points or ()]
    if not _height(curve):
        return "", _SLIGHT
    if (positive := model.discriminant.positive) is None:
        high, low = (quoted(model.classes[curve[end].argmax()]) for end in (-1, 0))
        if high == low:
            return "", f"Both ends of its range favour {high}."
        return "", f"{more} favour {high}, and {less} ones {low}."
    own, name = curve[:, 0], quoted(model.classes[positive])
    fall, rise = (np.maximum.accumulate(own) - own).max(), (own - np.minimum.accumulate(own)).max()
    if min(fall, rise) > _WIGGLE * np.ptp(own):
        peak, dip = values[own.argmax()], values[own.argmin()]
        return "", f"It goes both ways: {name} is likeliest near {peak}, and least near {dip}."
    if effect.interval and effect.interval[0] < 1 < effect.interval[1]:
        return "", "The rows are too few, or too alike, to show which way it goes."
    text = f"{more} make {name} {'more' if rise > fall else 'less'} likely."
    if effect.odds_ratio and effect.type == "number" and abs(effect.odds_ratio - 1) > 1e-3:
        bounds = " to ".join(map(figure, effect.interval or ()))
        text += f" Each unit multiplies the odds by {figure(effect.odds_ratio)}"
        text += f" (95% interval {bounds})." if bounds else "."
    return "rises" if rise > fall else "falls", text


def _by_class(model: Model, items: Any) -> Any:
    """[values, functions]. Of several classes, each is set against the others and its mean."""
    functions = len(model.discriminant.bias)
    changes = np.array([each.effect for each in items or ()], float).reshape(-1, functions)
    if functions > 1 and len(changes) > 1:
        changes = changes - changes.mean(axis=1, keepdims=True)
        changes -= changes.mean(axis=0)
    return changes


def _height(changes: Any) -> float:
    return float(np.ptp(changes, axis=0).max()) if len(changes) else 0.0


def _level(name: str) -> str:
    return quoted(name) if name else "a blank"
