"""Which candidates are tried: the fixed ones, then paths of penalties for text and each basis."""

from dataclasses import replace

from halfspace.features import BASES
from halfspace.training.budget import SCORED_ROWS, SEARCH_ROWS, can_learn
from halfspace.training.candidates import (
    LADDER,
    Candidate,
    fixed_candidates,
    ladder,
    rough_candidate,
)
from halfspace.training.choosing import Chooser
from halfspace.training.screening import leaves_structure
from halfspace.training.validation import Trial, Validator
from solvers.spec import SolverSpec

_PENALTIES = tuple(4.0**power for power in range(4, -6, -1))
_FIRST = _PENALTIES.index(1.0)
_WORTH_A_STEP, _WORTH_A_STEP_IN_TEXT = 0.003, 0.01  # of the log loss
_USUAL_STEPS = 4
_SHARES = (0.3, 0.5, 0.7)


def explore(validator: Validator) -> Chooser:
    task, splits = validator.task, len(validator.scheme.splits)
    learns = task.spec.features.basis == "auto" and can_learn(task, splits)
    fixed = fixed_candidates(task, splits, learns)
    bases = ladder(task)[1:] if learns else (task.plan.basis,) * bool(task.plan.basis)
    bases = () if task.spec.named_solvers else bases
    tunes_text = task.plan.has_text and not task.spec.named_solvers
    validator.progress.expect((len(fixed) + _USUAL_STEPS * (tunes_text + len(bases))) * splits)
    trials, like = validator.run(fixed), Candidate(SolverSpec("logistic"))
    if tunes_text:
        path = _walk(validator, like)
        validator.release()
        trials, like = [] if task.plan.basis else path, replace(like, text_l2=_best_l2(path))
    if bases and trials and task.plan.rows > SEARCH_ROWS:
        best = Chooser(validator, trials).ranked()[0]
        bases = bases if best.error or leaves_structure(validator, best) else ()
    if bases and len(validator.y) > SCORED_ROWS:
        scheme, kept = validator.scheme.thinned(task, SCORED_ROWS)
        notes, validator = validator.notes, Validator(task, validator.progress, scheme)
        validator.notes, trials = notes, [trial.take(kept) for trial in trials]
    paths = []
    if bases:
        curves = _walk(validator, replace(like, basis=LADDER[1]))
        # Rules and centres need a penalty of their own, and take over some of the curves' work.
        like = replace(like, additive_l2=2 * _best_l2(curves))
        paths = [
            curves if b == LADDER[1] else _walk(validator, replace(like, basis=b)) for b in bases
        ]
    trials += [trial for path in paths for trial in path]
    if len(paths) > 2:
        trials += _blends(validator, *(min(path, key=_loss) for path in paths[-2:]))
    validator.release()
    return Chooser(validator, trials)


def _walk(validator: Validator, like: Candidate) -> list[Trial]:
    """From the middle of the penalties, to weaker or stronger ones for as long as that pays."""

    def trial_at(place: int) -> Trial:
        task, l2 = validator.task, _PENALTIES[place] * validator.task.penalty_scale
        return validator.run_one(rough_candidate(like, l2, task.plan.has_text))

    # Many texts need a stronger penalty, and are slow to fit with a weak one.
    is_large_text = not like.basis and validator.task.plan.rows > SEARCH_ROWS
    best, worth = _FIRST - is_large_text, _WORTH_A_STEP if like.basis else _WORTH_A_STEP_IN_TEXT
    tried = {best: trial_at(best)}
    for step in (-1, 1) if is_large_text else (1, -1):
        while 0 <= (place := best + step) < len(_PENALTIES) and place not in tried:
            tried[place] = trial_at(place)
            if not _loss(tried[place]) < (1 - worth) * _loss(tried[best]):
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


def _best_l2(path: list[Trial]) -> float:
    return min(path, key=_loss).candidate.spec.l2 or 1.0


def _loss(trial: Trial) -> float:
    return float("inf") if trial.error else trial.log_loss
