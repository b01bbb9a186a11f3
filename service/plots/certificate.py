"""The rows that prove that no hyperplane splits the classes, among the others."""

from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull, QhullError

from halfspace.arrays import Floats, Matrix
from halfspace.features.encoder import Encoder
from halfspace.model.report import Certificate
from halfspace.tables.values.cells import cell_text
from halfspace.training import splits
from halfspace.training.task import Task
from service.plots.canvas import INK, colours
from service.plots.captions import captions
from service.plots.planes import axis_labels
from service.plots.regions import label_plane, ring, scatter_classes
from solvers.problem import dense

_MOST_OTHER_ROWS, _MOST_NUMBERED = 500, 20


def certificate(figure: Figure, task: Task, proof: Certificate) -> None:
    """A weighted mean of rows stays one under any projection, so the picture is a true one."""
    every, encoder = task.training, task.fit_encoder(task.plan)
    numbers, first = np.unique(every.table.origin_of(every.rows) + 1, return_index=True)
    own = first[np.searchsorted(numbers, proof.rows)]
    shown = every.take(drawn := np.union1d(own, splits.sample(every.y, _MOST_OTHER_ROWS, 0)))
    points, labels = _flattened(encoder, shown.encode(encoder).X)
    axes, names = figure.subplots(), captions(map(cell_text, task.plan.classes), 22)
    size = scatter_classes(axes, points, shown.y, names)
    points, y = points[np.searchsorted(drawn, own)], every.y[own]
    ring(axes, points, 5 * size, "in the certificate")
    for number, point in zip(proof.rows, points, strict=True) if len(y) <= _MOST_NUMBERED else ():
        axes.annotate(f"row {number:,}", point, (7, 7), textcoords="offset points", zorder=6)
    for c, colour in enumerate(colours(len(names))):
        axes.fill(*_outline(points[y == c]).T, fc=f"{colour}33", ec=colour, lw=1.5)
    if len(names) == 2:
        shared = np.array(proof.weights)[y == 0] @ points[y == 0]
        axes.plot(*shared, "*", ms=14, color=INK, label="a mean of either class", zorder=5)
    axes.margins(0.1)
    label_plane(figure, axes, "No hyperplane splits the circled rows", labels)


def _flattened(encoder: Encoder, X: Matrix) -> tuple[Floats, tuple[str, str]]:
    """One or two numbers in their own units. More, along their first two principal components."""
    columns = encoder.columns
    if X.shape[1] == len(columns) <= 2 and all(each.is_numeric for each in columns):
        points = dense(X) * [each.scale for each in columns] + [each.centre for each in columns]
        labels = [*axis_labels(columns), ""]
        return np.column_stack([points, np.zeros(len(points))])[:, :2], (labels[0], labels[1])
    gram = dense(X @ X.T)
    gram = gram - gram.mean(axis=0)
    values, vectors = np.linalg.eigh(gram - gram.mean(axis=1, keepdims=True))
    points = vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1]))
    of = " of the columns and their products" if encoder.degree > 1 else ""
    return points, (f"first principal component{of}", "second principal component")


def _outline(points: Floats) -> Floats:
    with suppress(QhullError, ValueError):  # There are under three, or they lie on a line.
        return np.asarray(points[ConvexHull(points).vertices])
    return points
