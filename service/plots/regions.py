"""The rows over the decision regions: those of the model, or of one update on the way to it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from halfspace.arrays import Floats, Indices
from halfspace.errors import counted
from halfspace.model.discriminant import Discriminant
from service import tracing
from service.plots.canvas import INK, Subject, colours, marker, span, unavailable
from service.plots.planes import Plane, choose_plane
from solvers.catalog import SOLVERS

_GRID_CELLS, _GRID_CELLS_OF_AN_UPDATE = 1_500_000, 40_000
_MOST_IN_LEGEND = 30
_ALARM = "#c1121f"


def regions(figure: Figure, subject: Subject) -> None:
    """With the margin and the support vectors, where they exist."""
    base, y, _ = subject.sample()
    model, axes = subject.model, figure.subplots()
    plane = choose_plane(model, base, subject.options["x"], subject.options["y"])
    training = subject.record.document["training"]
    supported = SOLVERS[training["solver"]].has_support_vectors
    margin = 1.0 if supported else training["options"].get("margin")
    _shade(axes, plane, model.discriminant, _GRID_CELLS, margin)
    size = scatter_classes(axes, plane.points, y, subject.class_names)
    if margin:
        axes.plot([], [], "--", color=INK, lw=0.9, label="margin")
    if supported:
        scores = model.discriminant.scores(model.encoder.expand(base))
        own = _leads(model.discriminant, scores)[np.arange(len(y)), y]
        ring(axes, plane.points[own <= 1 + 1e-6], 3.2 * size, "support vector")
    label_plane(figure, axes, plane.title + subject.sample_remark(len(y)), plane.labels)


def update(figure: Figure, subject: Subject) -> None:
    """The regions after one update of the trace, the boundary before it, and the row behind it."""
    steps, number = tracing.steps(subject.history()), subject.options["update"]
    if number >= len(steps):
        raise unavailable(f"update: The trace has {counted(len(steps) - 1, 'update')}.")
    (base, y, origins), model, axes = subject.sample(), subject.model, figure.subplots()
    after = subject.discriminant_at(steps[number]["weights"])
    plane = choose_plane(model, base, subject.options["x"], subject.options["y"])
    _shade(axes, plane, after, _GRID_CELLS_OF_AN_UPDATE, None)
    size = scatter_classes(axes, plane.points, y, subject.class_names)
    wrong = after.choose(after.scores(model.encoder.expand(base))) != y
    ring(axes, plane.points[wrong], 3.2 * size, "wrong now")
    # Every update has the same legend, so that the picture holds still.
    axes.plot([], [], "--", color=_ALARM, lw=1.1, label="boundary before")
    title, row = "At the start", steps[number]["row"]
    if number:
        before = subject.discriminant_at(steps[number - 1]["weights"])
        u, v, leads = _grid(plane, before, _GRID_CELLS_OF_AN_UPDATE)
        for lead in (each for each in leads[: len(before.bias)] if each.max() > 0 > each.min()):
            axes.contour(u, v, lead, [0], colors=_ALARM, linewidths=1.1, linestyles="dashed")
        title = f"After update {number:,}, in pass {steps[number]['pass']:,}"
    if any(each["row"] for each in steps):
        x_of, y_of = plane.points[np.asarray(origins) + 1 == (row or 0)].T
        axes.scatter(x_of, y_of, 9 * size, fc="none", ec=_ALARM, lw=2, label="its row", zorder=5)
    title += f": {counted(int(wrong.sum()), 'row')} wrong"
    if plane.title != "Decision regions":
        title += "\nThe regions are those of one plane, which the rows lie off"
    label_plane(figure, axes, title, plane.labels)


def scatter_classes(axes: Axes, points: Floats, y: Indices, names: list[str]) -> int:
    """Returns the size of the marks."""
    size = 26 if len(y) < 300 else 11
    for c, colour in enumerate(colours(len(names))):
        label = names[c] if len(names) <= _MOST_IN_LEGEND else None
        x_of, y_of = points[y == c].T
        axes.scatter(
            x_of, y_of, size, colour, marker=marker(c), lw=0.4, ec="white", label=label, zorder=3
        )
    return size


def ring(axes: Axes, points: Floats, size: float, label: str) -> None:
    x_of, y_of = points.T
    axes.scatter(x_of, y_of, size, fc="none", ec=INK, lw=0.6, label=label, zorder=4)


def label_plane(figure: Figure, axes: Axes, title: str, labels: tuple[str, str]) -> None:
    figure.suptitle(title)
    axes.set(xlabel=labels[0], ylabel=labels[1])
    if not labels[1]:
        axes.set_yticks([])
    names = axes.get_legend_handles_labels()[1]
    across = min(9, 75 // (5 + max(map(len, names), default=0)))
    figure.legend(loc="outside lower center", ncols=across, handletextpad=0.3)


def _grid(plane: Plane, by: Discriminant, cells: int) -> tuple[Floats, Floats, Floats]:
    """The coordinates, and each class's lead at them."""
    side = int(np.clip(np.sqrt(cells / (max(2, len(by.bias)) + plane.cost / 20)), 40, 320))
    u, v = np.meshgrid(*(span(values, side) for values in plane.points.T))
    return u, v, _leads(by, plane.scores(by, u.ravel(), v.ravel())).T.reshape(-1, side, side)


def _shade(axes: Axes, plane: Plane, by: Discriminant, cells: int, margin: float | None) -> None:
    u, v, leads = _grid(plane, by, cells)
    for lead, colour in zip(leads, colours(len(leads)), strict=True):
        if lead.max() > 0:
            axes.contourf(u, v, lead, [0, np.inf], colors=[colour], alpha=0.17)
            axes.contour(u, v, lead, [0], colors=INK, linewidths=1 if len(leads) < 9 else 0.4)
        if margin and lead.max() > margin:
            axes.contour(u, v, lead, [margin], colors=colour, linewidths=0.9, linestyles="dashed")
    axes.set(xlim=(u.min(), u.max()), ylim=(v.min(), v.max()))


def _leads(discriminant: Discriminant, scores: Floats) -> Floats:
    """By how much each class's score exceeds the best of the others: [points, classes]."""
    if discriminant.positive is not None:
        return scores * ([-1, 1] if discriminant.positive else [1, -1])
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T[:, :, None]
    return np.asarray(scores - np.where(scores == best, second, best))
