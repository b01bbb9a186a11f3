"""The weight vector on its way into the solution region."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from halfspace.arrays import Floats
from service.plots.canvas import INK, Subject, colours, span, unavailable
from service.plots.captions import captions
from solvers.problem import dense

_GRID = 240
_MOST_ARROWS = 60
_SOLVED = "#8fd6b4"


def path(figure: Figure, subject: Subject) -> None:
    history = subject.history()
    if "weights" not in history:
        raise unavailable("The path of the weights is kept for small models only.")
    encoder, discriminant = subject.model.encoder, subject.model.discriminant
    shape = (len(discriminant.bias), encoder.width + 1)
    recorded = np.array(history["weights"], dtype=float).reshape(-1, *shape)
    weights, bias = encoder.from_data_units(recorded[..., 1:], recorded[..., 0])
    steps = np.concatenate([bias[..., None], weights], axis=-1).reshape(len(recorded), -1)
    final = np.column_stack([discriminant.bias, discriminant.weights])

    # The two weights that move most. A bias is shown only when there is no other choice.
    travel = np.ptp(steps, axis=0)
    travel[:: shape[1]] = -1
    pair = np.sort(np.argsort(-travel, kind="stable")[:2])
    trail = steps[:, pair]
    u, v = np.meshgrid(*(span(values, _GRID, 0.3) for values in trail.T))

    axes, solved, remark = figure.subplots(), False, ""
    if "sample" in subject.record.parts:
        errors, rows = _errors(subject, final, pair, u, v)
        solved, remark = _shade(figure, axes, errors, u, v), subject.sample_remark(rows)
        remark = ", over a slice at the others' final values" * (final.size > 2) + remark
    blue, orange = colours(2)
    if len(trail) <= _MOST_ARROWS:
        moves = np.diff(trail, axis=0)
        axes.quiver(
            *trail[:-1].T, *moves.T, angles="xy", scale_units="xy", scale=1, width=0.004, color=blue
        )
    else:
        axes.plot(*trail.T, color=blue, lw=0.8)
    axes.plot(*trail[0], "o", color=INK, label="start")
    axes.plot(*final.ravel()[pair], "*", ms=13, color=orange, mec=INK, mew=0.6, label="the model")
    region = [Patch(color=_SOLVED, label="solution region")] * int(solved)
    figure.legend(
        handles=axes.get_legend_handles_labels()[0] + region, loc="outside lower center", ncols=3
    )

    scaled = {column.name for column in encoder.columns if (column.centre, column.scale) != (0, 1)}
    features = ["bias"]
    for name, short in zip(names := encoder.feature_names[:], captions(names), strict=True):
        features.append(f"weight of {'standardised ' * (name in scaled)}{short}")
    owners = [f" for {name}" for name in subject.class_names] if shape[0] > 1 else [""]
    x_label, y_label = (features[place % shape[1]] + owners[place // shape[1]] for place in pair)
    figure.suptitle("Path of the weights" + remark)
    axes.set(xlabel=x_label, ylabel=y_label)


def _shade(figure: Figure, axes: Axes, errors: Floats, u: Floats, v: Floats) -> bool:
    """Returns whether there is a solution region."""
    shade = axes.imshow(
        errors,
        extent=(u.min(), u.max(), v.min(), v.max()),
        origin="lower",
        aspect="auto",
        cmap="Greys",
        vmin=0,
        vmax=2.2 * max(1, errors.max()),
    )
    bar = figure.colorbar(shade, label="rows misclassified", ticks=MaxNLocator(integer=True))
    bar.ax.set_ylim(0, max(1, errors.max()))
    if solved := bool(errors.min() == 0):
        axes.contourf(u, v, errors, [-0.5, 0.5], colors=[_SOLVED])
    return solved


def _errors(
    subject: Subject, final: Floats, pair: np.ndarray, u: Floats, v: Floats
) -> tuple[Floats, int]:
    """How many of the kept rows are wrong with the pair of weights at each point of the grid."""
    base, y, _ = subject.sample()
    discriminant = subject.model.discriminant
    rows = np.column_stack([np.ones(len(y)), dense(subject.model.features(base))])
    shifts = np.column_stack([u.ravel(), v.ravel()]) - final.ravel()[pair]
    errors = np.zeros(u.size)
    for row, own in zip(rows, y, strict=True):
        slopes = np.zeros((2, len(final)))
        slopes[(0, 1), pair // len(row)] = row[pair % len(row)]
        errors += discriminant.choose(final @ row + shifts @ slopes) != own
    return errors.reshape(u.shape), len(y)
