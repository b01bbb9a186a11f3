"""Two-dimensional views of a model: where the rows lie, and the scores at every point."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval2d

from halfspace.errors import listing, quote
from halfspace.features.encoder import UsedColumn
from halfspace.model.discriminant import Floats
from halfspace.model.model import Model
from service.plots.canvas import caption, unavailable


@dataclass(frozen=True)
class Plane:
    points: Floats
    scores: Callable[[Floats, Floats], Floats]
    """From two arrays of coordinates to [points, functions]."""
    labels: tuple[str, str]
    title: str


def choose_plane(model: Model, base: Any, x: str | None, y: str | None) -> Plane:
    columns = model.encoder.columns
    numeric = {column.name: column for column in columns if column.kind != "category"}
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


def _slice(model: Model, base: Any, pair: list[UsedColumn]) -> Plane:
    """With the other features at their means, each score is a polynomial in these one or two."""
    encoder, discriminant = model.encoder, model.discriminant
    widths = [column.width for column in encoder.columns]
    places = [sum(widths[: encoder.columns.index(column)]) for column in pair]
    others = np.append(base.mean(axis=0), 1.0)  # The 1 is for the -1 that pads a short term.
    others[places] = 1.0
    powers = [(encoder.terms == place).sum(axis=1) for place in [*places, -2][:2]]
    coefficients = np.zeros((encoder.degree + 1, encoder.degree + 1, len(discriminant.bias)))
    np.add.at(
        coefficients, tuple(powers), (discriminant.weights * others[encoder.terms].prod(axis=1)).T
    )
    coefficients[0, 0] += discriminant.bias

    first, second = pair[0], pair[-1]
    points = base[:, places].toarray() * [c.scale for c in pair] + [c.centre for c in pair]
    labels = [caption(c.name, 60) + " (days since 1970)" * (c.kind == "date") for c in pair]
    if len(pair) == 1:
        points = np.column_stack([points, np.random.default_rng(0).uniform(size=len(points))])
        labels.append("")

    def scores(u: Floats, v: Floats) -> Floats:
        scaled = ((u - first.centre) / first.scale, (v - second.centre) / second.scale)
        return np.asarray(polyval2d(*scaled, coefficients), np.float64).T

    title = "Decision regions"
    if len(pair) < len(encoder.columns):
        title += ": a slice, with the other inputs at their means"
    return Plane(points, scores, (labels[0], labels[1]), title)


def _projection(model: Model, base: Any) -> Plane:
    """Onto the directions that tell the classes apart. For up to three, nothing is lost."""
    X, discriminant = model.encoder.expand(base), model.discriminant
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
    at_mean, slopes = discriminant.scores(mean[None]), axes @ weights.T
    title = f"Decision regions: a projection of {len(mean):,} features"
    title += ", exact on this plane only" * (len(weights) > 3)
    return Plane(points, lambda u, v: at_mean + np.column_stack([u, v]) @ slopes, labels, title)


def _unit(vector: Floats) -> Floats:
    return vector / (float(np.linalg.norm(vector)) or 1.0)
