"""Validate candidates, and do it again by time where later rows turn out to be harder."""

import numpy as np

from halfspace.errors import quote
from halfspace.training.budget import SCORED_ROWS
from halfspace.training.choosing import Chooser
from halfspace.training.exploring import explore
from halfspace.training.metrics import standard_error
from halfspace.training.schemes import date_to_check, in_time_order
from halfspace.training.validation import Trial, Validator

# Less data to learn from also costs something, so later rows must lose this share of log loss too.
_CLEARLY_WORSE = 0.2
_FEWEST_ROWS = 20


def search(validator: Validator) -> Chooser:
    task, chooser = validator.task, explore(validator)
    best, date = chooser.ranked()[0], date_to_check(task)
    if not date or best.error or not (scheme := in_time_order(task, validator.scheme, date)).splits:
        return chooser
    validator.progress.expect(len(scheme.splits))
    if best.candidate.rough:  # Only the rows that both splits score are compared, so it needs more.
        scheme = scheme.thinned(task, 5 * SCORED_ROWS)[0]
    later = Validator(task, validator.progress, scheme)
    forward = later.run_one(best.candidate)
    if forward.error or not _is_clearly_worse(later, forward, chooser.validator, best):
        return chooser
    accuracy = best.hits.mean()
    later.notes.append(
        f"Later rows by {quote(date)} are clearly harder to predict than rows drawn at random, so "
        f"validation scored later rows only. At random, the accuracy would read {accuracy:.1%}."
    )
    return explore(later) if task.spec.compares else Chooser(later, [forward])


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
    # The model would be given the calibration of the random split.
    rise = forward.answers(shuffled.calibration).losses[fair][ours] - before
    groups = None if later.groups is None else later.groups[fair][ours]
    # A few confident mistakes inflate the error of the mean, and must not hide themselves.
    rise = np.clip(rise, -2, 2)
    return bool(
        rise.mean() > max(2.5 * standard_error(rise, groups), _CLEARLY_WORSE * before.mean())
    )
