"""The validation scheme: folds, a holdout or a second dataset, at random or in order of time."""

from dataclasses import dataclass, field, replace

import numpy as np

from halfspace.arrays import Floats, Indices
from halfspace.errors import HalfspaceError, quote
from halfspace.features.roles import is_event_date
from halfspace.model.report import Method
from halfspace.training import splits
from halfspace.training.examples import Examples
from halfspace.training.groups import validation_groups
from halfspace.training.task import Task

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

    def thinned(self, task: Task, size: int) -> tuple[Scheme, Indices]:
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
    """The scheme that the spec asks for, with any groups that the table shows."""
    method, training, seed = task.spec.method, task.training, task.spec.seed
    assert method
    if task.second:
        return Scheme("dataset", [(None, task.second)], validation_groups(task, task.second)[0])
    groups, group, notes = validation_groups(task, training)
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
    """The date column for an automatic split by time: the one that the file is most sorted by."""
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


def _times(examples: Examples, name: str) -> Floats:
    (column,) = examples.table.find([name])
    return column.numbers(column.notation, examples.rows)
