"""Groups of rows that are not independent: those that share an identifier, and copies.

Groups are given as a number for each row, from 0 and without gaps, or as None if there are none.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from halfspace.arrays import Indices, distinct
from halfspace.errors import HalfspaceError, counted, quote
from halfspace.features.roles import is_repeating_identifier, names_person
from halfspace.training import splits
from halfspace.training.copies import find_copies, without_unique_columns
from halfspace.training.examples import Examples
from halfspace.training.task import Task

_FEWEST_GROUPS = 5
_MOST_NEAR_COPIES = 12


def validation_groups(
    task: Task, examples: Examples
) -> tuple[Indices | None, str | None, list[str]]:
    """The groups that no split may cut, the column that gave them if any, and notes on them."""
    method, plan, notes = task.spec.method, task.plan, []
    if method and method.group is False:
        return None, None, []
    # A split by time is about later rows, which may well be the same people's.
    name = plan.group or (None if plan.time else _repeating_identifier(task, examples))
    groups = None if name is None else _column_groups(examples, name)
    if plan.group and groups is not None and not splits.scorable(examples.y, groups).any():
        detail = f"validation.group: no value of {quote(name)} can be held out with its classes"
        raise HalfspaceError("invalid_validation", f"{detail} left to train on.")
    if groups is not None and not plan.group:
        matters = names_person(str(name)) or _share_labels(examples.y, groups)
        if matters and _can_split(examples.y, groups):
            notes.append(
                f"The identifier {quote(name)} repeats, so validation kept the rows of each of its "
                "values on one side of every split: the figures are for new ones. It is no input."
            )
        else:
            groups = name = None
    if (copies := _copies(task, examples, doubtful=False)) is not None:
        joined = _joined(groups, copies)
        if _can_split(examples.y, joined) and (groups is None or joined.max() < groups.max()):
            surplus = counted(len(copies) - len(distinct(copies)), "row")
            notes.append(
                f"The table has {surplus} that copy others, so validation kept the copies of each "
                "row on one side of every split."
            )
            groups = joined
    return groups, name, notes


def error_clusters(task: Task) -> tuple[Indices | None, str | None]:
    """The groups for clustered standard errors, and the column that gave them if any.

    Unlike validation's, they are kept even where they cannot be split or seem not to matter.
    """
    if task.spec.method and task.spec.method.group is False:
        return None, None
    name = task.plan.group or _repeating_identifier(task, task.training)
    groups = None if name is None else _column_groups(task.training, name)
    copies = _copies(task, task.training, doubtful=True)
    return groups if copies is None else _joined(groups, copies), name


def _copies(task: Task, examples: Examples, doubtful: bool) -> Indices | None:
    """As `find_copies`, or else the rows that differ only in a column such as a timestamp."""
    if task.frequency_weights:
        return None
    table, rows, names = examples.table, examples.rows, task.plan.used_names
    copies = find_copies(table, names, rows, doubtful)
    if copies is not None or not (fewer := without_unique_columns(table, names, rows)):
        return copies
    if (copies := find_copies(table, fewer, rows, doubtful)) is None:
        return None
    # Many rows to a group, or unrelated labels, are more like the sales of one shop.
    are_few = len(rows) < _MOST_NEAR_COPIES * len(distinct(copies))
    return copies if are_few and _share_labels(examples.y, copies) else None


def _repeating_identifier(task: Task, examples: Examples) -> str | None:
    """An id column that is no input. People's come first, then that with the fewest values."""
    used, profile = {*task.plan.used_names}, examples.table.profile
    found = [
        (not names_person(column.name), column.distinct, column.name)
        for column in profile.columns
        if column.name not in used
        and column.name != task.plan.label
        and is_repeating_identifier(column, profile.rows)
    ]
    return min(found)[-1] if found else None


def _column_groups(examples: Examples, name: str) -> Indices:
    """A row with no value is a group of its own."""
    codes, texts = examples.table.find([name])[0].written_categories
    codes = codes[examples.rows].astype(np.int64)
    if "" in texts:
        codes = np.where(codes == texts.index(""), len(texts) + np.arange(len(codes)), codes)
    return splits.renumbered(codes)


def _share_labels(y: Indices, groups: Indices) -> bool:
    """Whether two rows of a group have the same class more often than any two rows do."""
    order = np.argsort(groups, kind="stable")
    agree = (np.diff(y[order]) == 0)[np.diff(groups[order]) == 0]
    chance = float(np.sum((np.bincount(y) / len(y)) ** 2))
    return bool(agree.sum() - chance * len(agree) > 2 * np.sqrt(chance * (1 - chance) * len(agree)))


def _joined(groups: Indices | None, copies: Indices) -> Indices:
    """The groups, with those joined that share a copied row."""
    if groups is None:
        return splits.renumbered(copies)
    links = coo_array((np.ones(len(groups)), (groups, groups[copies])), (groups.max() + 1,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][groups], np.int64)


def _can_split(y: Indices, groups: Indices) -> bool:
    sizes = np.bincount(groups[splits.scorable(y, groups)])
    if np.count_nonzero(sizes) < _FEWEST_GROUPS:
        return False
    return bool(sizes.sum() > 0.5 * len(y) and sizes.max() < 0.8 * len(y))
