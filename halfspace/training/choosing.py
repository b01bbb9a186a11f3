"""Rank candidates by a metric, and report the choice without flattering it."""

from collections.abc import Sequence
from functools import cached_property, partial
from operator import itemgetter
from statistics import median_high

import msgspec
import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices
from halfspace.model.report import Standing, Validation
from halfspace.training import splits
from halfspace.training.candidates import blend_of
from halfspace.training.metrics import Predictions, measure, rankings, standard_error
from halfspace.training.validation import Trial, Validator
from halfspace.training.weights import loss_weights
from solvers.catalog import options_of

_FOLDS = 5
_PERIODS = 10
_TRIFLING_LEAD, _SMALL_LEAD = 0.003, 0.04  # of the metric
_RANK_MARGIN = 0.002  # of AUC or average precision
_MOST_REPEATS = 25
_MOST_REPEATED_ROWS = 200_000


class Chooser:
    """Compares the trials of one validator, given simplest first.

    What is tuned on the scored rows, a temperature or the choice of a candidate, is cross-fitted:
    each of five folds is predicted with what the other four chose, so the metrics are not biased.
    """

    def __init__(self, validator: Validator, trials: Sequence[Trial]) -> None:
        self.validator, self.trials = validator, trials
        self._succeeded = [trial for trial in trials if not trial.error]
        self._task, self._y = task, y = validator.task, validator.y
        self._margins: dict[tuple[int, int], float] = {}
        self._metric = task.spec.metric
        self._periods = validator.scheme.periods(_FOLDS)
        self._by_rank = self._metric in ("auc", "average_precision")
        balanced = self._metric == "balanced_accuracy"
        by_class = (
            1 / np.bincount(y, validator.weights).clip(1e-300) if balanced else task.class_weights
        )
        self._weights = loss_weights(y, by_class, validator.weights)

    def ranked(self) -> list[Trial]:
        """The chosen one, then the others by their metric."""
        if len(self.trials) == 1 or not self._succeeded:
            return list(self.trials)
        merits = np.array([self._merit(trial) for trial in self._succeeded]).round(12)
        chosen = self._pick(merits)
        order = sorted(range(len(merits)), key=lambda place: (place != chosen, -merits[place]))
        return [*(self._succeeded[place] for place in order), *(t for t in self.trials if t.error)]

    def leaderboard(self) -> list[Standing]:
        def standing(trial: Trial) -> Standing:
            own, degree = trial.candidate, self._task.plan.degree
            entry = partial(Standing, options_of(own.spec), degree, [*own.basis] or "linear")
            if trial.error:
                return entry("failed", error=trial.error)
            means = (np.average(v, weights=trial.weights) for v in (trial.losses, trial.hits))
            loss, accuracy = map(float, means)
            scores, blend = (abs(self._merit(trial)), loss), blend_of(own) or None
            return entry(
                "succeeded",
                *scores,
                accuracy,
                median_high(trial.inputs),
                sorted(trial.stops),
                trial.seconds,
                blend=blend,
            )

        return [standing(trial) for trial in self.ranked()]

    def answers(self) -> Predictions:
        """The cross-fitted predictions for all the scored rows."""
        y, (folds, chosen) = self._y, self._typical_choice()
        logits, weights = chosen[0].logits, self.validator.weights
        answers = Predictions(y, np.empty_like(y), np.empty_like(logits), weights)
        for fold, trial in enumerate(chosen):
            own = folds == fold
            fresh = trial.take(np.flatnonzero(own)).answers(trial.calibrated_on(~own))
            answers.predicted[own] = fresh.predicted
            answers.probabilities[own] = fresh.probabilities
        return answers

    def report(self, answers: Predictions) -> Validation:
        task, scheme, groups = self._task, self.validator.scheme, self.validator.groups
        classes, positive = task.plan.classes, task.plan.positive
        found = measure(scheme.method, classes, positive, task.commonest, answers, groups)
        return msgspec.structs.replace(found, group=scheme.group, time=scheme.time)

    def _typical_choice(self) -> tuple[Indices, list[Trial]]:
        """Each row's fold, and for each fold the trial that the other folds choose.

        Among close candidates the outcome depends on the folds, so this is the median of repeats.
        """
        trials = self._succeeded
        if len(trials) == 1:
            return self._folds(0), [trials[0]] * _FOLDS
        credits, outcomes = [self._weights * self._credit(trial) for trial in trials], []
        just_one = self._by_rank or self._periods is not None  # Periods are fixed.
        repeats = 1 if just_one else np.clip(_MOST_REPEATED_ROWS // len(self._y), 1, _MOST_REPEATS)
        for repeat in range(repeats):
            folds = self._folds(repeat)
            earned = np.array([np.bincount(folds, credit, _FOLDS) for credit in credits])
            elsewhere = earned.sum(axis=1, keepdims=True) - earned
            other_weight = self._weights.sum() - np.bincount(folds, self._weights, _FOLDS)
            elsewhere /= other_weight.clip(1e-300)
            if self._by_rank:
                elsewhere[:] = [[self._merit(t, folds != p) for p in range(_FOLDS)] for t in trials]
            chosen = [*map(self._pick, elsewhere.T.round(12))]
            outcomes.append((earned[chosen, range(_FOLDS)].sum(), folds, chosen))
        _, folds, chosen = sorted(outcomes, key=itemgetter(0))[len(outcomes) // 2]
        return folds, [trials[place] for place in chosen]

    def _pick(self, merits: Floats) -> int:
        """The best trial on the simplest basis that is not clearly worse than the best of all."""
        best = int(merits.argmax())
        for places in self._by_complexity:
            own = int(places[merits[places].argmax()])
            if own == best or merits[best] - merits[own] <= self._margin(best, own):
                return own
        return best

    @cached_property
    def _by_complexity(self) -> list[Indices]:
        ranks = np.array([trial.candidate.complexity for trial in self._succeeded])
        return [np.flatnonzero(ranks == rank) for rank in np.unique(ranks)]

    def _margin(self, best: int, simpler: int) -> float:
        if (best, simpler) not in self._margins:
            self._margins[best, simpler] = self._find_margin(best, simpler)
        return self._margins[best, simpler]

    def _find_margin(self, best: int, simpler: int) -> float:
        """How far the simpler trial may trail and still win. Plain columns are allowed the most."""
        if self._by_rank:
            return _RANK_MARGIN
        one, other = self._succeeded[best], self._succeeded[simpler]
        lead = (self._credit(one) - self._credit(other)) * self._weights / self._weights.mean()
        # Rows that are near in time are not independent.
        periods = self.validator.scheme.periods(_PERIODS)
        error = standard_error(lead, self.validator.groups if periods is None else periods)
        size = abs(self._merit(other))
        if other.candidate.basis:
            return max(error / 2, _TRIFLING_LEAD * size)
        # Of so many richer candidates, one will often lead by a standard error through luck.
        return float(np.clip(_SMALL_LEAD * size, error, max(2 * error, _TRIFLING_LEAD * size)))

    def _folds(self, number: int) -> Indices:
        if self._periods is not None:
            return self._periods
        seed = self._task.spec.seed + number
        return splits.assign_folds(self._y, _FOLDS, seed, self.validator.groups)

    def _merit(self, trial: Trial, rows: NDArray[np.bool_] | slice = slice(None)) -> float:
        """The metric, with its sign turned so that more is better."""
        if not self._by_rank:
            return float(np.average(self._credit(trial), weights=self._weights))
        ranked = rankings(trial.answers().take(rows), self._task.plan.positive)
        return float(np.mean([getattr(each, self._metric)() for each in ranked] or [0.0]))

    def _credit(self, trial: Trial) -> Floats:
        """What each row adds to a metric that is a mean over rows."""
        return -trial.losses if self._metric == "log_loss" else trial.hits.astype(np.float64)
