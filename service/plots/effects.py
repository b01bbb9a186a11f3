"""What the most important inputs do to the score, a panel for each."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from service.effects import Reading, readings
from service.plots.canvas import INK, Subject, colours, unavailable
from service.plots.captions import captions

_MOST_PANELS, _ACROSS = 9, 3
_MOST_LEVELS, _MOST_CLASSES = 10, 8
_LEAST_SCALE = 0.4  # of the largest panel's


def effects(figure: Figure, subject: Subject) -> None:
    model = subject.model
    shown, used = readings(model, _MOST_PANELS)
    if not shown:
        raise unavailable("All of this model's weights are 0.")
    across = min(_ACROSS, len(shown))
    down = math.ceil(len(shown) / across)
    figure.set_size_inches(9, max(3.6, 0.8 + 2.2 * down))
    palette = colours(min(len(model.discriminant.bias), _MOST_CLASSES))
    scales: list[tuple[tuple[float, float], Callable[[float, float], object]]] = []
    titles = captions((each.effect.name for each in shown), 30)
    for place, (own, name) in enumerate(zip(shown, titles, strict=True), 1):
        axes = figure.add_subplot(down, across, place, title=name)
        if own.is_curve:
            _curve(axes, own, palette)
            scales.append((axes.get_ylim(), axes.set_ylim))
        else:
            _levels(axes, *_listed(own, subject), palette)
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
    if len(shown) < used:
        title += f": {len(shown)} of {used:,} inputs"
    if positive is None and len(palette) < len(names):
        title += f", for the first {len(palette)} of {len(names):,} classes"
    figure.suptitle(title)
    if positive is None:
        lines = [Line2D([], [], color=colour) for colour in palette]
        figure.legend(lines, names[: len(lines)], loc="outside lower center", ncols=4)


def _curve(axes: Axes, reading: Reading, palette: list[str]) -> None:
    effect = reading.effect
    kind: Any = "datetime64[s]" if effect.type == "date" else float
    values = np.array([each.value for each in effect.points or ()], kind)
    if effect.type == "date":  # matplotlib's ticks must stay within the years 1 to 9999.
        values = values.clip(np.datetime64("1000-01-01"), np.datetime64("9000-01-01"))
    for own, colour in zip(reading.curve.T, palette, strict=False):
        axes.plot(values, own, color=colour, lw=1.5)
    if reading.blank is not None:
        for level, colour in zip(reading.blank[0], palette, strict=False):
            axes.axhline(level, color=colour, ls=":", lw=1.3)
        axes.set_xlabel("dotted: a blank")
    axes.axhline(0, color=INK, lw=0.6)
    axes.tick_params("x", labelrotation=30 * (effect.type == "date"))


def _listed(reading: Reading, subject: Subject) -> tuple[list[str], np.ndarray]:
    """Levels or words, and their effects: [names, functions]. A word has one for its class only."""
    if levels := (effect := reading.effect).levels:
        names = [each.level for each in levels]
        if reading.blank is None:
            return names, reading.levels
        return [*names, "(blank)"], np.vstack([reading.levels, reading.blank])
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
