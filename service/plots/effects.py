"""What the most important inputs do to the score, a panel for each."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from msgspec import UnsetType

from halfspace.model.effects import Effect, Level, Point
from service.plots.canvas import INK, Subject, colours, unavailable
from service.plots.captions import captions

_MOST_PANELS, _ACROSS = 9, 3
_MOST_LEVELS, _MOST_CLASSES = 10, 8
_LEAST_SCALE = 0.4  # of the largest panel's


def effects(figure: Figure, subject: Subject) -> None:
    model = subject.model
    found = {each.name: each for each in model.effects().items if each.used}
    ranked = dict.fromkeys([*(each.name for each in model.report.importance), *found])
    shown = [found[name] for name in ranked if name in found][:_MOST_PANELS]
    if not shown:
        raise unavailable("All of this model's weights are 0.")
    across = min(_ACROSS, len(shown))
    down = math.ceil(len(shown) / across)
    figure.set_size_inches(9, max(3.6, 0.8 + 2.2 * down))
    palette = colours(min(len(model.discriminant.bias), _MOST_CLASSES))
    scales: list[tuple[tuple[float, float], Callable[[float, float], object]]] = []
    titles = captions((effect.name for effect in shown), 30)
    for place, (effect, name) in enumerate(zip(shown, titles, strict=True), 1):
        axes = figure.add_subplot(down, across, place, title=name)
        if effect.points and _spread(effect.points) > 1.5 * _spread(effect.levels) - 1e-12:
            _curve(axes, effect, palette)
            scales.append((axes.get_ylim(), axes.set_ylim))
        else:
            _levels(axes, *_listed(effect, subject), palette)
            scales.append((axes.get_xlim(), axes.set_xlim))
    # Or a panel's own scale would make the slightest effect look as steep as the largest.
    least = _LEAST_SCALE * max(high - low for (low, high), _ in scales)
    for (low, high), set_limits in scales:
        room = max(0, least - (high - low)) / 2
        set_limits(low - room, high + room)
    positive, names = model.discriminant.positive, subject.class_names
    title = (
        "Effects on the scores"
        if positive is None
        else f"Effects on the score for {names[positive]}"
    )
    figure.suptitle(title + f": {len(shown)} of {len(found):,} inputs" * (len(shown) < len(found)))
    if positive is None:
        lines = [Line2D([], [], color=colour) for colour in palette]
        figure.legend(lines, names[: len(lines)], loc="outside lower center", ncols=4)


def _spread(items: Sequence[Point | Level] | UnsetType) -> float:
    """A date with weekdays, or a number with codes, is shown by whichever matter more."""
    return float(np.ptp([each.effect for each in items], axis=0).max()) if items else 0.0


def _curve(axes: Axes, effect: Effect, palette: list[str]) -> None:
    points = effect.points or []
    kind: Any = "datetime64[s]" if effect.type == "date" else float
    values, changes = (
        np.array([p.value for p in points], kind),
        np.array([p.effect for p in points]),
    )
    if effect.type == "date":  # matplotlib's ticks must stay within the years 1 to 9999.
        values = values.clip(np.datetime64("1000-01-01"), np.datetime64("9000-01-01"))
    for own, colour in zip(changes.reshape(len(values), -1).T, palette, strict=False):
        axes.plot(values, own, color=colour, lw=1.5)
    axes.axhline(0, color=INK, lw=0.6)
    axes.tick_params("x", labelrotation=30 * (effect.type == "date"))


def _listed(effect: Effect, subject: Subject) -> tuple[list[str], np.ndarray]:
    """Levels or words, and their effects: [names, functions]. A word has one for its class only."""
    if levels := effect.levels:
        changes = np.array([each.effect for each in levels], float)
        return [each.level for each in levels], changes.reshape(len(levels), -1)
    told, positive = [*(effect.words or {}).values()], subject.model.discriminant.positive
    words = [(own, word) for own, some in enumerate(told) for word in some]
    changes = np.full((len(words), len(subject.model.discriminant.bias)), np.nan)
    for row, (own, word) in zip(changes, words, strict=True):
        sign = 1 if positive in (None, own) else -1
        row[own if positive is None else 0] = sign * word.contribution
    return [word.word for _, word in words], changes


def _levels(axes: Axes, names: list[str], changes: np.ndarray, palette: list[str]) -> None:
    sizes = np.abs(np.nan_to_num(changes[:, : len(palette)])).max(axis=1)
    kept = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
    kept = kept[np.argsort(np.nan_to_num(changes[kept, 0]), kind="stable")]
    for own, colour in zip(changes[kept].T, palette, strict=False):
        axes.plot(own, range(len(kept)), "o", color=colour, ms=4)
    axes.set_yticks(range(len(kept)), captions((names[n] for n in kept.tolist()), 16))
    axes.axvline(0, color=INK, lw=0.6)
    axes.margins(y=0.15)
    axes.grid(axis="y", alpha=0.25)
