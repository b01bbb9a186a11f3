"""How a task's rows are split: which of them belong together, and what orders them in time."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from halfspace.arrays import Floats, Indices
from halfspace.errors import HalfspaceError, counted, quote
from halfspace.features.roles import is_event_date, is_repeating_identifier, names_person
from halfspace.model.report import Method
from halfspace.training import splits
from halfspace.training.copies import but_for_unique_columns, find_copies
from halfspace.training.examples import Examples
from halfspace.training.task import Task

_FEWEST_GROUPS = 5
_MOST_NEAR_COPIES = 12
_FEWEST_DATED_ROWS = 50


@dataclass(frozen=True)
class Scheme:
    method: Method
    splits: list[tuple[Indices | None, Examples]]  # the positions trained on, and the rows scored
    groups: Indices | None  # of each training row, or with a validation dataset of each of its rows
    group: str | None = None
    time: str | None = None
    notes: list[str] = field(default_factory=list)

    def scored_groups(self, task: Task) -> Indices | None:
        if self.groups is None or task.second:
            return self.groups
        rows = np.concatenate([scored.rows for _, scored in self.splits])
        return splits.renumbered(self.groups[np.searchsorted(task.training.rows, rows)])

    def thinned(self, task: Task, size: int) -> tuple["Scheme", Indices]:
        """With about so many of the scored rows, and their positions among them all."""
        y = np.concatenate([scored.y for _, scored in self.splits])
        if len(y) <= size:
            return self, np.arange(len(y))
        kept, start, cuts = splits.holdout(y, size / len(y), task.spec.seed).test, 0, []
        for train, scored in self.splits:
            own = kept[(kept >= start) & (kept < start + len(scored.y))] - start
            cuts.append((train, scored.take(own)))
            start += len(scored.y)
        groups = self.groups
        if task.second and groups is not None:
            groups = splits.renumbered(groups[kept])
        return replace(self, splits=cuts, groups=groups), kept

    def periods(self, count: int) -> Indices | None:
        """The scored rows cut into periods, if their order in time is what links them."""
        if self.time is None or self.groups is not None:
            return None
        times = np.concatenate([_times(scored, self.time) for _, scored in self.splits])
        return times.argsort(kind="stable").argsort() * count // len(times)


def first_scheme(task: Task) -> Scheme:
    """The one that the spec asks for, with any groups that the table shows."""
    method, training, seed = task.spec.method, task.training, task.spec.seed
    assert method
    if task.second:
        return Scheme("dataset", [(None, task.second)], _find_groups(task, task.second)[0])
    groups, group, notes = _find_groups(task, training)
    scheme = Scheme("folds" if method.folds else "holdout", [], groups, group, None, notes)
    if task.plan.time:
        if not (scheme := in_time_order(task, scheme, task.plan.time)).splits:
            detail = f"validation.time: {quote(task.plan.time)} leaves no later rows to score."
            raise HalfspaceError("invalid_validation", detail)
        return scheme
    if method.folds:
        cuts = splits.folds(training.y, method.folds, seed, groups)
    else:
        cuts = [splits.holdout(training.y, method.holdout or 0, seed, groups)]
    return replace(scheme, splits=[(cut.train, training.take(cut.test)) for cut in cuts])


def in_time_order(task: Task, scheme: Scheme, column: str) -> Scheme:
    """k folds score the last k of k + 1 periods, and a holdout the last share of the rows."""
    method, training = task.spec.method, task.training
    assert method
    count = method.folds or 1
    starts = (
        np.arange(1, count + 1) / (count + 1)
        if method.folds
        else np.array([1 - (method.holdout or 0)])
    )
    cuts = splits.forward(_times(training, column), starts, task.spec.seed, scheme.groups)
    # A fit needs two classes to tell apart.
    cuts = [cut for cut in cuts if np.count_nonzero(np.bincount(training.y[cut.train])) > 1]
    return replace(scheme, splits=[(c.train, training.take(c.test)) for c in cuts], time=column)


def date_to_check(task: Task) -> str | None:
    """The date by which later rows are scored unasked: the one that the file follows most."""
    method, plan = task.spec.method, task.plan
    if not method or method.time is not None or task.second or plan.rows < _FEWEST_DATED_ROWS:
        return None
    dates = [
        column.name
        for column in plan.profile.columns
        if is_event_date(column)
        and column.name != plan.label
        and not column.ignore
        and column.missing <= plan.profile.rows / 10
    ]

    def orderliness(name: str) -> float:
        steps = np.sign(np.nan_to_num(np.diff(_times(task.training, name))))
        return float(round(abs(steps.sum()) / max(1, np.count_nonzero(steps)), 1))

    # A dropped date may be that of the outcome, unless the file is in its order.
    dates = [name for name in dates if name not in plan.features.drop or orderliness(name) >= 0.9]
    return max(dates, key=orderliness, default=None)


def related_rows(task: Task) -> tuple[Indices | None, str | None]:
    """Groups of training rows that are not independent, and the column that gave them if any."""
    if task.spec.method and task.spec.method.group is False:
        return None, None
    name = task.plan.group or _repeating_identifier(task, task.training)
    groups = None if name is None else _column_groups(task.training, name)
    names = [each.name for each in task.plan.used]
    if task.is_tally or (copies := _copies(task.training, names, doubtful=True)) is None:
        return groups, name
    return splits.renumbered(copies) if groups is None else _joined(groups, copies), name


def _times(examples: Examples, name: str) -> Floats:
    (column,) = examples.table.find([name])
    return column.numbers(column.notation, examples.rows)


def _find_groups(task: Task, examples: Examples) -> tuple[Indices | None, str | None, list[str]]:
    """A group for each row, the column that gave them if any, and what to tell the user."""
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
    copies = None if task.is_tally else _copies(examples, [each.name for each in plan.used])
    if copies is not None:
        joined = splits.renumbered(copies) if groups is None else _joined(groups, copies)
        if _can_split(examples.y, joined) and (groups is None or joined.max() < groups.max()):
            surplus = counted(len(copies) - len(np.unique(copies)), "row")
            notes.append(
                f"The table has {surplus} that copy others, so validation kept the copies of each "
                "row on one side of every split."
            )
            groups = joined
    return groups, name, notes


def _copies(examples: Examples, names: list[str], doubtful: bool = False) -> Indices | None:
    table, rows = examples.table, examples.rows
    copies = find_copies(table, names, rows, doubtful)
    if copies is not None or not (fewer := but_for_unique_columns(table, names, rows)):
        return copies
    if (copies := find_copies(table, fewer, rows, doubtful)) is None:
        return None
    # Many rows to a group, or unrelated labels, are more like the sales of one shop.
    are_few = len(rows) < _MOST_NEAR_COPIES * len(np.unique(copies))
    return copies if are_few and _share_labels(examples.y, copies) else None


def _repeating_identifier(task: Task, examples: Examples) -> str | None:
    """People before other things, then the fewest values. Not one that the spec has as input."""
    used, profile = {each.name for each in task.plan.used}, examples.table.profile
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


def _joined(groups: Indices, copies: Indices) -> Indices:
    """The groups, with those joined that share a copied row."""
    links = coo_array((np.ones(len(groups)), (groups, groups[copies])), (groups.max() + 1,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][groups], np.int64)


def _can_split(y: Indices, groups: Indices) -> bool:
    sizes = np.bincount(groups[splits.scorable(y, groups)])
    if np.count_nonzero(sizes) < _FEWEST_GROUPS:
        return False
    return bool(sizes.sum() > 0.5 * len(y) and sizes.max() < 0.8 * len(y))
