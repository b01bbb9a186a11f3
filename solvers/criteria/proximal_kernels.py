"""Compiled coordinate descent on a quadratic with an L1 penalty. Import it only when needed."""

from typing import NamedTuple

import numpy as np

from solvers.compiling import formula, kernel
from solvers.criteria.arguments import Rows
from solvers.results import Floats, Integers

SEPARATE, SOFTMAX, KESLER = range(3)  # how the loss couples a row's scores


class Unknowns(NamedTuple):
    """Some of the weights, and what holds each at 0."""

    values: Floats
    slopes: Floats  # of the quadratic
    l1: Floats
    signs: Floats  # the one that each must keep, or 0


@formula
def _best(value: float, slope: float, curvature: float, l1: float, sign: float) -> float:
    """The soft threshold of a Newton step, on the side of 0 that is allowed."""
    aim = value * curvature - slope
    best = (max(aim - l1, 0.0) + min(aim + l1, 0.0)) / curvature
    return 0.0 if best * sign < 0 else best


@kernel
def descend_on_matrix(hessian: Floats, own: Unknowns, passes: int) -> float:
    """Returns about twice what it gained. `own.slopes` is kept up to date."""
    gain = 0.0
    for _ in range(passes):
        for j in range(len(own.values)):
            best = _best(own.values[j], own.slopes[j], hessian[j, j], own.l1[j], own.signs[j])
            step = best - own.values[j]
            if step != 0:
                own.values[j] = best
                for i in range(len(own.values)):
                    own.slopes[i] += step * hessian[j, i]
                gain += hessian[j, j] * step * step
    return gain


class Quadratic(NamedTuple):
    """One whose Hessian is known only by the rows. Column 0 is the bias's."""

    columns: Rows  # the transpose of (1, X)
    features: Integers  # of each unknown
    functions: Integers
    start: Floats  # the unknowns' values, at which `own.slopes` holds
    ridges: Floats
    diagonal: Floats
    coupling: int
    y: Integers
    curvatures: Floats  # [k, n], as `kernels.assess` gives them
    own_curvatures: Floats  # [k, n]
    masses: Floats  # the curvatures' sum for each row
    pulls: Floats  # [k, n]: each row's Hessian times the change in its scores
    # The biases follow each other unknown at no cost, which centres its column.
    crosses: Floats  # [unknowns, k]: the Hessian's entries with the biases
    follows: Floats  # [unknowns, k]: how far they move for each unit
    shifts: Floats  # how far they have moved, which `pulls` leaves out


@formula
def _span(columns: Rows, feature: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(columns.starts[feature]), np.uint64(columns.starts[feature + 1])


@formula
def _pull_others(model: Quadratic, row: int, function: int, change: float) -> None:
    own, curvatures = model.y[row], model.curvatures
    if model.coupling == KESLER and function != own:
        model.pulls[own, row] -= change * curvatures[function, row]
        return
    if model.coupling == SOFTMAX:
        change *= curvatures[function, row] / model.masses[row]
    for other in range(len(curvatures)):
        model.pulls[other, row] -= change * curvatures[other, row] * (other != function)


@formula
def _move(model: Quadratic, j: int, step: float) -> None:
    columns, function = model.columns, model.functions[j]
    start, stop = _span(columns, model.features[j])
    pulls, curvatures = model.pulls[function], model.own_curvatures[function]
    for entry in range(start, stop):
        row = columns.columns[entry]
        pulls[row] += step * columns.values[entry] * curvatures[row]
    for entry in range(start, start if model.coupling == SEPARATE else stop):
        _pull_others(model, columns.columns[entry], function, step * columns.values[entry])


@formula
def _pull(model: Quadratic, j: int) -> float:
    columns, pulls, total = model.columns, model.pulls[model.functions[j]], 0.0
    start, stop = _span(columns, model.features[j])
    for entry in range(start, stop):
        total += columns.values[entry] * pulls[columns.columns[entry]]
    return total


@kernel
def measure(model: Quadratic, biases: Integers) -> None:
    """Fill in `diagonal` and `crosses`."""
    columns = model.columns
    for j, feature in enumerate(model.features):
        (start, stop), total = _span(columns, feature), model.ridges[j]
        curvatures = model.own_curvatures[model.functions[j]]
        for entry in range(start, stop):
            total += columns.values[entry] ** 2 * curvatures[columns.columns[entry]]
        model.diagonal[j] = total
    for function, bias in enumerate(biases):
        _move(model, bias, 1.0)
        for j in range(len(model.features)):
            is_apart = model.coupling == SEPARATE and model.functions[j] != function
            model.crosses[j, function] = 0.0 if is_apart else _pull(model, j)
        model.pulls[:] = 0.0


@kernel
def descend_on_columns(model: Quadratic, own: Unknowns, order: Integers) -> float:
    """One pass, over unknowns that are not biases. Returns about twice what it gained."""
    gain = 0.0
    for j in order:
        slope = own.slopes[j] + model.ridges[j] * (own.values[j] - model.start[j]) + _pull(model, j)
        for function in range(len(model.shifts)):
            slope += model.crosses[j, function] * model.shifts[function]
        best = _best(own.values[j], slope, model.diagonal[j], own.l1[j], own.signs[j])
        step = best - own.values[j]
        if step != 0:
            own.values[j] = best
            gain += model.diagonal[j] * step * step
            _move(model, j, step)
            for function in range(len(model.shifts)):
                model.shifts[function] += step * model.follows[j, function]
    return gain
