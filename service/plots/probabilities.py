"""The gains and calibration plots, from the figures of validation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from service.plots.canvas import INK, Subject, colours, unavailable


def gains(figure: Figure, subject: Subject) -> None:
    validation, positive = subject.validation("gains"), subject.model.discriminant.positive
    if positive is None or not validation.get("thresholds"):
        raise unavailable("Gains are for models of two classes.")
    rows = [*validation["thresholds"], *validation.get("lift", ())]
    known = {(row["flagged"], row["recall"] or 0) for row in rows}
    flagged, found = np.array(sorted(known | {(0, 0), (1, 1)})).T
    name, counts = subject.class_names[positive], np.sum(validation["confusion"], axis=1)
    axes = _square(figure, "flagging at random", 1)
    axes.plot([0, counts[positive] / counts.sum(), 1], [0, 1, 1], ":", color=INK, label="perfect")
    axes.plot(flagged, found, color=colours(1)[0], lw=2, label="this model")
    axes.set(xlabel=f"rows flagged, likeliest {name} first", ylabel=f"share of {name} found")
    axes.legend(loc="lower right")
    figure.suptitle("Gains")


def calibration(figure: Figure, subject: Subject) -> None:
    if not (bands := subject.validation("calibration").get("calibration")):
        raise unavailable("This model is from a release that kept no calibration.")
    given, actual = (np.array([band[name] for band in bands]) for name in ("predicted", "actual"))
    positive = subject.model.discriminant.positive
    what = "its label" if positive is None else subject.class_names[positive]
    axes = _square(figure, "exactly right", min(1.0, 1.2 * max(given.max(), actual.max())))
    axes.plot(given, actual, "o-", color=colours(1)[0], clip_on=False, label="bands of rows")
    axes.set(xlabel=f"probability given to {what}", ylabel="how often that came true")
    axes.legend(loc="lower right")
    figure.suptitle("Calibration")


def _square(figure: Figure, diagonal: str, top: float) -> Axes:
    figure.set_size_inches(5, 3.8)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color="#8a94a0", lw=1, label=diagonal)
    axes.set(xlim=(0, top), ylim=(0, 1.02 * top))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    return axes
