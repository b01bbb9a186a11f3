"""Validate candidates, and do it again by time where later rows turn out to be harder."""

from collections.abc import Sequence

import numpy as np

from halfspace.errors import quote
from halfspace.training.candidates import Candidate
from halfspace.training.choosing import Chooser
from halfspace.training.metrics import standard_error
from halfspace.training.progress import Reporter
from halfspace.training.schemes import date_to_check, in_time_order
from halfspace.training.validation import Trial, Validator

# Less data to learn from also costs something, so later rows must lose this share of log loss too.
_CLEARLY_WORSE = 0.2
_FEWEST_ROWS = 20


def search(validator: Validator, reporter: Reporter, entrants: Sequence[Candidate]) -> Chooser:
    task = validator.task
    date = date_to_check(task)
    scheme = in_time_order(task, validator.scheme, date) if date else None
    reporter.fits += len(entrants) * len(validator.scheme.splits) + (
        len(scheme.splits) if scheme else 0
    )
    chooser = Chooser(validator, validator.run(entrants))
    best = chooser.ranked()[0]
    if not scheme or not scheme.splits or best.error:
        return chooser
    later = Validator(task, reporter, scheme)
    (forward,) = later.run([best.candidate])
    if forward.error or not _is_clearly_worse(later, forward, validator, best):
        return chooser
    accuracy = np.mean(best.predicted == best.y)
    later.notes.append(
        f"Later rows by {quote(date)} are clearly harder to predict than rows drawn at random, so "
        f"validation scored later rows only. At random, the accuracy would read {accuracy:.1%}."
    )
    reporter.fits += (len(entrants) - 1) * len(scheme.splits)
    others = iter(later.run([each for each in entrants if each is not best.candidate]))
    return Chooser(
        later, [forward if each is best.candidate else next(others) for each in entrants]
    )


def _is_clearly_worse(later: Validator, forward: Trial, random: Validator, shuffled: Trial) -> bool:
    """Compare the rows that both scored, but for the first periods, which have little history."""
    total = later.task.plan.rows
    informed = [
        np.full(len(s.y), len(train) >= 0.45 * total)
        for train, s in later.scheme.splits
        if train is not None
    ]
    fair = np.concatenate(informed) if any(map(np.any, informed)) else np.ones(len(later.y), bool)
    _, ours, theirs = np.intersect1d(later.rows[fair], random.rows, return_indices=True)
    if len(ours) < _FEWEST_ROWS:
        return False
    before = shuffled.losses[theirs]
    rise = forward.losses[fair][ours] - before
    groups = None if later.groups is None else later.groups[fair][ours]
    # A few confident mistakes inflate the error of the mean, and must not hide themselves.
    rise = np.clip(rise, -2, 2)
    return bool(
        rise.mean() > max(2.5 * standard_error(rise, groups), _CLEARLY_WORSE * before.mean())
    )
