"""Detect label leakage: columns that tell the label, and rows that are not independent."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from halfspace.arrays import Floats, Indices
from halfspace.errors import quote
from halfspace.model.report import Importance, Validation
from halfspace.training import splits
from halfspace.training.task import Task

_MOST_CELLS, _MOST_ROWS, _FEWEST_ROWS = 50_000, 2000, 200
_MOST_CLASSES = 20
_LISTED = 10
_FEWEST_CASES = 15
_BLANK = -1e300
_REMEDY = "If it is not known before the label is, add it to features.drop."


def leak_notes(
    task: Task, validation: Validation | None, importance: list[Importance]
) -> list[str]:
    if len(task.plan.used) == 1:
        return []
    found = _leaking_columns(task)
    if not found and validation and (name := _decisive_input(task, validation, importance)):
        found[name] = (
            "is what makes this model nearly perfect, so with the other inputs it may give the "
            "label away"
        )
    return [f"The column {quote(name)} {how}. {_REMEDY}" for name, how in found.items()][:_LISTED]


def run_note(task: Task) -> str | None:
    """Detect consecutive rows that share their label and resemble one another.

    A file that is sorted by class has one run for each, and says nothing of groups.
    """
    y = task.training.y[: _MOST_ROWS * 5]
    continues, classes = np.diff(y) == 0, np.count_nonzero(np.bincount(y))
    runs, by_chance = len(y) - continues.sum(), len(y) * _gini_impurity(y)
    if not max(3 * classes, 8) <= runs <= by_chance / 3 or len(task.plan.used) == 1:
        return None
    step = min(len(y), max(_FEWEST_ROWS, _MOST_CELLS // len(task.plan.used)))
    y, continues = y[:step], continues[: step - 1]
    ranks = np.array([splits.renumbered(cells) for cells in _values(task, np.arange(step)).T]).T
    by_class = ranks[np.lexsort((np.random.default_rng(0).random(step), y))]
    next_door = np.abs(np.diff(ranks, axis=0)[continues]).mean(axis=0)
    at_random = np.abs(np.diff(by_class, axis=0)).mean(axis=0)
    if np.mean(next_door < 0.75 * at_random) < 0.5:
        return None
    return (
        "Rows come in runs that share a label and resemble one another, as one person's or one "
        "site's do. If so the figures flatter the model: give a column that tells the runs apart "
        "in validation.group."
    )


def _leaking_columns(task: Task) -> dict[str, str]:
    """The columns that alone give the label away, each with a phrase that says how."""
    names, classes = task.plan.used_names, task.plan.classes
    size = int(np.clip(_MOST_CELLS // len(names), _FEWEST_ROWS, _MOST_ROWS))
    # Shuffled, since files are often sorted by class.
    rows = np.random.default_rng(0).permutation(splits.balanced_sample(task.training.y, size)[0])
    y, found = task.training.y[rows], {}
    if len(y) * _gini_impurity(y) < _FEWEST_CASES:
        return {}
    values = _values(task, rows)
    for own in range(len(classes)) if len(classes) <= _MOST_CLASSES else ():
        for place, how in _class_markers(values, y == own):
            found[place] = (
                f"{how} for the class {quote(classes[own])} only, which gives the label away"
            )
    for place in np.flatnonzero(_sorts_by_class(values, y)).tolist():
        found.setdefault(place, "alone gives the label away")
    return {names[place]: found[place] for place in sorted(found)}


def _values(task: Task, positions: Indices) -> Floats:
    """One number for each used cell: its value, a code for its category, or _BLANK."""
    table, rows = task.training.table, task.training.rows[positions]
    if table.block is not None:
        return np.asarray(table.block[rows][:, [int(e.name) for e in task.plan.used]].toarray())
    values = np.empty((len(task.plan.used), len(rows)))
    columns = table.find(task.plan.used_names)
    for place, (each, column) in enumerate(zip(task.plan.used, columns, strict=True)):
        if each.type == "category":
            codes, texts = column.categories
            values[place] = np.where(codes[rows] == [*texts, ""].index(""), np.nan, codes[rows])
        elif each.type in ("text", "tags"):  # Only whether it is filled could give anything away.
            values[place] = [0.0 if text.strip() else np.nan for text in column.texts(rows)]
        else:
            values[place] = column.numbers(column.notation, rows)
    return np.nan_to_num(values.T, nan=_BLANK)


def _class_markers(values: Floats, own: NDArray[np.bool_]) -> Iterator[tuple[int, str]]:
    """Columns in which one class alone departs from a default, or alone has a blank or a code."""
    ours, others = values[own], values[~own]
    if min(len(ours), len(others)) < _FEWEST_CASES:
        return
    default = np.quantile(others, 0.5, axis=0, method="lower")
    hits, strays = (ours != default).sum(axis=0), (others != default).sum(axis=0)
    for place in np.flatnonzero(_is_exclusive(hits, strays, 0.5 * len(ours), len(others))).tolist():
        yield place, "is filled" if default[place] == _BLANK else "departs from one value"
    code = np.quantile(ours, 0.5, axis=0, method="lower")
    hits, strays = (ours == code).sum(axis=0), (others == code).sum(axis=0)
    for place in np.flatnonzero(_is_exclusive(hits, strays, 0.5 * len(ours), len(others))).tolist():
        if code[place] == _BLANK:
            yield place, "is blank"
        # A class may well have a commonest measurement, or one level of a few to itself.
        elif hits[place] >= 0.8 * len(ours) and len(np.unique(others[:, place])) > _FEWEST_CASES:
            yield place, "holds one code"


def _is_exclusive(hits: Indices, strays: Indices, least: float, others: int) -> NDArray[np.bool_]:
    return (hits >= max(least, _FEWEST_CASES)) & (strays <= 0.02 * np.minimum(hits, others))


def _sorts_by_class(values: Floats, y: Indices) -> NDArray[np.bool_]:
    """Whether, with the rows sorted by each column, the label almost never changes.

    It may change from one value to the next where values recur, and else once between two classes.
    """
    order = np.argsort(values, axis=0, kind="stable")
    changes = np.diff(y[order], axis=0) != 0
    same = np.diff(np.take_along_axis(values, order, axis=0), axis=0) == 0
    allowed = 0.02 * _gini_impurity(y)
    pairs = same.sum(axis=0)
    by_level = (2 * pairs >= len(y)) & ((changes & same).sum(axis=0) <= allowed * pairs)
    by_order = changes.sum(axis=0) - (len(np.unique(y)) - 1) <= allowed * len(y)
    return np.asarray(by_level | by_order)


def _decisive_input(task: Task, validation: Validation, importance: list[Importance]) -> str | None:
    """The one input, among many, without which a nearly perfect model would be ordinary.

    A date can tell the label by its distance from others, which then matter as much as it does.
    """
    sizes = np.array([sum(row) for row in validation.confusion], float)
    guessing, loss = float(entr(sizes / sizes.sum()).sum()), validation.log_loss or 0.0
    lost = {each.name: each.loss or 0.0 for each in importance}
    vital = [name for name in lost if lost[name] > max(2 * loss, guessing / 5)]
    if len(lost) < 4 or loss > guessing / 4 or not vital:
        return None
    dates = [name for name in vital if name in task.plan.names("date")]
    stands_out = lost[vital[0]] > 2 * (importance[1].loss or 0.0)
    return dates[0] if dates else vital[0] if stands_out else None


def _gini_impurity(y: Indices) -> float:
    """The chance that two rows differ in class."""
    return float(1 - np.sum((np.bincount(y) / len(y)) ** 2))
