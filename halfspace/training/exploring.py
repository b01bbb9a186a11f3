"""Which candidates are tried: the fixed ones, then a path of penalties on each learnt basis."""

from dataclasses import replace

from halfspace.features import BASES
from halfspace.training.budget import SCORED_ROWS, SEARCH_ROWS, can_learn
from halfspace.training.candidates import (
    LADDER,
    Kinds,
    fixed_candidates,
    rough_candidate,
)
from halfspace.training.choosing import Chooser
from halfspace.training.screening import leaves_structure
from halfspace.training.validation import Trial, Validator

_PENALTIES = tuple(4.0**power for power in range(4, -6, -1))
_FIRST = _PENALTIES.index(1.0)
_WORTH_A_STEP = 0.003  # of the log loss
_USUAL_STEPS = 4
_SHARES = (0.3, 0.5, 0.7)


def explore(validator: Validator) -> Chooser:
    task, splits = validator.task, len(validator.scheme.splits)
    learns = task.spec.features.basis == "auto" and can_learn(task, splits)
    fixed = fixed_candidates(task, splits, learns)
    bases = LADDER[1:] if learns else (task.plan.basis,) * bool(task.plan.basis)
    bases = () if task.spec.named_solvers else bases
    validator.progress.fits += (len(fixed) + _USUAL_STEPS * len(bases)) * splits
    trials = validator.run(fixed)
    if bases and trials and task.plan.rows > SEARCH_ROWS:
        best = Chooser(validator, trials).ranked()[0]
        bases = bases if best.error or leaves_structure(validator, best) else ()
    if bases and len(validator.y) > SCORED_ROWS:
        scheme, kept = validator.scheme.thinned(task, SCORED_ROWS)
        notes, validator = validator.notes, Validator(task, validator.progress, scheme)
        validator.notes, trials = notes, [trial.take(kept) for trial in trials]
    paths = []
    if bases:
        curves = _walk(validator, LADDER[1], None)
        # Rules and centres need a penalty of their own, and take over some of the curves' work.
        l2 = 2 * (min(curves, key=_loss).candidate.spec.l2 or 1.0)
        paths = [curves if basis == LADDER[1] else _walk(validator, basis, l2) for basis in bases]
    trials += [trial for path in paths for trial in path]
    if len(paths) > 1:
        trials += _blends(validator, *(min(path, key=_loss) for path in paths[-2:]))
    validator.release()
    return Chooser(validator, trials)


def _walk(validator: Validator, basis: Kinds, additive_l2: float | None) -> list[Trial]:
    """From the middle of the penalties, to weaker or stronger ones for as long as that pays."""
    tried = {_FIRST: validator.run_one(rough_candidate(basis, _PENALTIES[_FIRST], additive_l2))}
    best = _FIRST
    for step in (1, -1):
        while 0 <= (place := best + step) < len(_PENALTIES) and place not in tried:
            tried[place] = validator.run_one(rough_candidate(basis, _PENALTIES[place], additive_l2))
            if not _loss(tried[place]) < (1 - _WORTH_A_STEP) * _loss(tried[best]):
                break
            best = place
    return [tried[place] for place in sorted(tried)]


def _blends(validator: Validator, one: Trial, other: Trial) -> list[Trial]:
    """A weighted mean of two models' log odds is still one linear discriminant."""
    if one.error or other.error:
        return []
    found = []
    for share in _SHARES:
        pairs = sorted([(share, one), (1 - share, other)], key=lambda pair: pair[0])
        parts = tuple(
            (part / trial.calibration.temperature, trial.candidate) for part, trial in pairs
        )
        found.append(validator.run_one(replace(parts[-1][1], basis=BASES, parts=parts)))
    return found


def _loss(trial: Trial) -> float:
    return float("inf") if trial.error else trial.log_loss
