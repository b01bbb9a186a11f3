"""Two-dimensional views of a model: where the rows lie, and the scores at every point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from halfspace.arrays import Floats, side_by_side
from halfspace.errors import listing, quote
from halfspace.features.used_columns import UsedColumn
from halfspace.model.discriminant import Discriminant
from halfspace.model.model import Model
from service.plots.canvas import unavailable
from service.plots.captions import captions

_CHUNK_CELLS = 1 << 18


@dataclass(frozen=True)
class Plane:
    points: Floats
    scores: Callable[[Discriminant, Floats, Floats], Floats]
    """By some weights, from two arrays of coordinates to [points, functions]."""
    labels: tuple[str, str]
    title: str
    cost: int = 1
    """The features worked out for each point."""


def choose_plane(model: Model, base: Any, x: str | None, y: str | None) -> Plane:
    columns = model.encoder.columns
    numeric = {column.name: column for column in columns if column.is_numeric}
    if x is None and y is None:
        if 1 <= len(columns) == len(numeric) <= 2:
            return _slice(model, base, list(columns))
        return _projection(model, base)
    if x == y or x not in numeric or y not in numeric:
        raise unavailable(
            f"x and y are {quote(x)} and {quote(y)}, and must be two of the model's numeric "
            f"inputs: {listing(list(numeric)) or 'it has none'}."
        )
    return _slice(model, base, [numeric[x], numeric[y]])


def axis_labels(columns: Sequence[UsedColumn]) -> list[str]:
    pairs = zip(captions((each.name for each in columns), 60), columns, strict=True)
    return [name + " (days since 1970)" * (each.kind == "date") for name, each in pairs]


def _slice(model: Model, base: Any, pair: list[UsedColumn]) -> Plane:
    """The scores over one or two inputs, with the other plain features at their means."""
    encoder = model.encoder
    places = [int(np.argmax(encoder.plain.owners == encoder.used.index(c.name))) for c in pair]
    cost = encoder.width - encoder.wide.width
    means, step = base.mean(axis=0)[: encoder.plain.width], max(1, _CHUNK_CELLS // cost)
    centres, scales = [c.centre for c in pair], [c.scale for c in pair]
    points = base[:, places].toarray() * scales + centres
    labels = axis_labels(pair)
    if len(pair) == 1:
        points = np.column_stack([points, np.random.default_rng(0).uniform(size=len(points))])
        labels.append("")

    def scores(discriminant: Discriminant, u: Floats, v: Floats) -> Floats:
        grid = (np.column_stack([u, v][: len(pair)]) - centres) / scales
        parts = []
        for chunk in np.split(grid, range(step, len(grid), step)):
            plain = np.tile(means, (len(chunk), 1))
            plain[:, places] = chunk
            if encoder.wide.width:
                plain = side_by_side([plain, csr_array((len(chunk), encoder.wide.width))])
            parts.append(discriminant.scores(encoder.expand(plain)))
        return np.concatenate(parts)

    title = "Decision regions"
    if len(pair) < len(encoder.columns):
        title += ": a slice, with the other inputs at their means"
        title += " and no text" * bool(encoder.wide.width)
    return Plane(points, scores, (labels[0], labels[1]), title, cost)


def _projection(model: Model, base: Any) -> Plane:
    """Onto the directions that tell the classes apart. For up to three, nothing is lost."""
    X, discriminant = model.features(base), model.discriminant
    weights, mean = discriminant.weights, X.mean(axis=0)
    two = len(weights) == 1
    if two:
        across = _unit(weights[0])
        along = np.random.default_rng(0).normal(size=len(across))
        for _ in range(30):  # Power iteration, for the widest spread parallel to the boundary.
            along = _unit(along - across * (along @ across))
            spread = X @ along - mean @ along
            along = X.T @ spread
        axes = np.array([across, _unit(along - across * (along @ across))])
        labels = ("across the boundary", "widest direction along the boundary")
    else:
        normals = weights - weights.mean(axis=0)
        scores = X @ normals.T - normals @ mean
        mixtures = np.linalg.svd(scores, full_matrices=False)[2][:2]
        axes = np.linalg.svd(mixtures @ normals, full_matrices=False)[2]
        axes = np.vstack([axes, np.zeros_like(axes)])[:2]  # One feature has one direction.
        labels = ("first discriminant direction", "second discriminant direction")
    points = X @ axes.T - axes @ mean

    def on_plane(by: Discriminant, u: Floats, v: Floats) -> Floats:
        at_mean = mean[None] @ by.weights.T + by.bias
        return np.asarray(at_mean + np.column_stack([u, v]) @ (axes @ by.weights.T))

    title = f"Decision regions: a projection of {len(mean):,} features"
    title += ", exact on this plane only" * (len(weights) > 3)
    return Plane(points, on_plane, labels, title)


def _unit(vector: Floats) -> Floats:
    return vector / (float(np.linalg.norm(vector)) or 1.0)
