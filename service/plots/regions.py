"""The rows over the decision regions, with the margin and support vectors where they exist."""

import numpy as np
from matplotlib.figure import Figure

from halfspace.arrays import Floats
from halfspace.model.discriminant import Discriminant
from service.plots.canvas import INK, Subject, colours, marker, span
from service.plots.planes import choose_plane
from solvers.catalog import SOLVERS

_GRID_CELLS = 1_500_000
_MOST_IN_LEGEND = 30


def regions(figure: Figure, subject: Subject) -> None:
    base, y = subject.sample()
    model, names = subject.model, subject.class_names
    plane = choose_plane(model, base, subject.options["x"], subject.options["y"])
    side = int(np.clip(np.sqrt(_GRID_CELLS / (len(names) + plane.cost / 20)), 40, 320))
    u, v = np.meshgrid(*(span(values, side) for values in plane.points.T))
    leads = _leads(model.discriminant, plane.scores(u.ravel(), v.ravel()))
    training = subject.record.document["training"]
    supported = SOLVERS[training["solver"]].has_support_vectors
    margin, axes = 1.0 if supported else training["options"].get("margin"), figure.subplots()
    size = 26 if len(y) < 300 else 11
    for c, colour in enumerate(colours(len(names))):
        lead = leads[:, c].reshape(u.shape)
        if lead.max() > 0:
            axes.contourf(u, v, lead, [0, np.inf], colors=[colour], alpha=0.17)
            axes.contour(u, v, lead, [0], colors=INK, linewidths=1 if len(names) < 9 else 0.4)
        if margin and lead.max() > margin:
            axes.contour(u, v, lead, [margin], colors=colour, linewidths=0.9, linestyles="dashed")
        label = names[c] if len(names) <= _MOST_IN_LEGEND else None
        x_of, y_of = plane.points[y == c].T
        axes.scatter(
            x_of, y_of, size, colour, marker=marker(c), lw=0.4, ec="white", label=label, zorder=3
        )
    if margin:
        axes.plot([], [], "--", color=INK, lw=0.9, label="margin")
    if supported:
        scores = model.discriminant.scores(model.encoder.expand(base))
        own = _leads(model.discriminant, scores)[np.arange(len(y)), y]
        x_of, y_of = plane.points[own <= 1 + 1e-6].T
        axes.scatter(
            x_of, y_of, 3.2 * size, fc="none", ec=INK, lw=0.6, label="support vector", zorder=4
        )
    figure.suptitle(plane.title + subject.sample_remark(len(y)))
    axes.set(xlabel=plane.labels[0], ylabel=plane.labels[1])
    if not plane.labels[1]:
        axes.set_yticks([])
    figure.legend(loc="outside lower center", ncols=5 if len(names) < 12 else 9, handletextpad=0.3)


def _leads(discriminant: Discriminant, scores: Floats) -> Floats:
    """By how much each class's score exceeds the best of the others: [points, classes]."""
    if discriminant.positive is not None:
        return scores * ([-1, 1] if discriminant.positive else [1, -1])
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T[:, :, None]
    return np.asarray(scores - np.where(scores == best, second, best))
