"""Scoring candidates on rows that they did not learn from, and choosing among them honestly."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from halfspace.arrays import Floats, Indices
from halfspace.errors import HalfspaceError, in_validation_dataset
from halfspace.features.encoder import Encoded
from halfspace.model.discriminant import softmax
from halfspace.model.report import Failure, Method, Standing, Validation
from halfspace.training import splits
from halfspace.training.calibration import fit_temperature
from halfspace.training.candidates import Candidate
from halfspace.training.fitting import FitFailed, Trained, Trainer
from halfspace.training.metrics import measure
from halfspace.training.progress import Reporter
from halfspace.training.task import Examples, Task
from solvers.catalog import options_of
from solvers.results import Fit, Stop

_PARTS = 5
_MOST_CUTS = 25
_MOST_CUT_ROWS = 200_000


@dataclass
class Trial:
    """One candidate's predictions for every scored row, or why it has none."""

    candidate: Candidate
    predicted: Indices
    logits: Floats
    calibrate: bool = True
    seconds: float = 0.0
    stops: set[Stop] = field(default_factory=set)
    error: Failure | None = None

    def fill(self, rows: slice, trained: Trained, encoded: Encoded) -> None:
        scores = trained.discriminant.scores(encoded.X)
        self.predicted[rows] = trained.discriminant.choose(scores)
        self.logits[rows] = trained.discriminant.logits(scores)
        self.calibrate = trained.needs_calibration
        self.stops.add(trained.fit.stop)


class Validator:
    """The splits of one job, and what candidates predict for their scored rows.

    Whatever is tuned on those rows, a temperature or the choice of a candidate, is tuned for each
    fifth of them on the other four, so that no figure comes from the rows that did the tuning.
    """

    def __init__(self, task: Task, progress: Reporter) -> None:
        self._task, self._progress = task, progress
        training, method, seed = task.training, task.spec.method, task.spec.seed
        assert method
        self._method: Method = (
            "folds" if method.folds else "holdout" if method.holdout else "dataset"
        )
        self._splits: list[tuple[Indices | None, Examples]]
        if task.second:
            self._splits = [(None, task.second)]
        else:
            cuts = (
                splits.folds(training.y, method.folds, seed)
                if method.folds
                else [splits.holdout(training.y, method.holdout or 0, seed)]
            )
            self._splits = [(cut.train, training.take(cut.test)) for cut in cuts]
        self.y = np.concatenate([scored.y for _, scored in self._splits])
        self.notes: list[str] = []

    def run(self, candidates: Sequence[Candidate]) -> list[Trial]:
        """Candidates of one degree share each split's encoding, and warm-start one another."""
        trials = [self._empty(candidate) for candidate in candidates]
        start = 0
        for positions, scored in self._splits:
            rows = slice(start, start := start + len(scored.y))
            for degree in sorted({trial.candidate.degree for trial in trials if not trial.error}):
                group = [t for t in trials if t.candidate.degree == degree and not t.error]
                try:
                    self._run_group(group, positions, scored, rows)
                except HalfspaceError as error:
                    if degree == trials[0].candidate.degree:
                        raise
                    for trial in group:  # The products overflow, and the lower degree goes on.
                        trial.error = Failure.of(error)
        return trials

    def of_final(self, candidate: Candidate, trainer: Trainer, trained: Trained) -> Trial:
        """With a second dataset, the model itself is what is scored."""
        trial = self._empty(candidate)
        trial.fill(slice(None), trained, self._encode(trainer, self._splits[0][1]))
        return trial

    @property
    def rounds(self) -> int:
        return len(self._splits)

    def score(self, trial: Trial) -> float:
        """What candidates are ranked by: accuracy, weighted as the classes are."""
        return float(self._credit(trial).sum() / self._row_weights().sum())

    def ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        return sorted(trials, key=lambda t: 1 if t.error else -round(self.score(t), 12))

    def leaderboard(self, trials: Sequence[Trial]) -> list[Standing]:
        def standing(trial: Trial) -> Standing:
            who = options_of(trial.candidate.spec), trial.candidate.degree
            if trial.error:
                return Standing(*who, "failed", error=trial.error)
            scores = self.score(trial), float((trial.predicted == self.y).mean())
            return Standing(*who, "succeeded", *scores, sorted(trial.stops), trial.seconds)

        return [standing(trial) for trial in self.ranked(trials)]

    def temperature(self, trial: Trial) -> float:
        return fit_temperature(trial.logits, self.y) if trial.calibrate else 1.0

    def report(self, trials: Sequence[Trial]) -> Validation:
        """How choosing among `trials`, given simplest first, does on rows that had no say in it."""
        parts, chosen = self._typical_choice(trials)
        predicted, probabilities = np.empty_like(self.y), np.empty_like(trials[0].logits)
        for part, trial in enumerate(chosen):
            own = parts == part
            temperature = (
                fit_temperature(trial.logits[~own], self.y[~own]) if trial.calibrate else 1
            )
            predicted[own] = trial.predicted[own]
            probabilities[own] = softmax(trial.logits[own] / temperature)
        plan = self._task.plan
        classes = plan.classes, plan.positive, int(np.argmax(plan.class_counts))
        return measure(self._method, *classes, self.y, predicted, probabilities)

    def _typical_choice(self, trials: Sequence[Trial]) -> tuple[Indices, list[Trial]]:
        """A cut of the rows into fifths, and the trial that the other four choose for each.

        Among close candidates the outcome swings with the cut, so this is the median of many.
        """
        credits = [self._credit(trial) for trial in trials]
        cuts = min(_MOST_CUTS, _MOST_CUT_ROWS // len(self.y)) if len(trials) > 1 else 1
        outcomes = []
        for cut in range(max(1, cuts)):
            parts = splits.assign_folds(self.y, _PARTS, self._task.spec.seed + cut)
            earned = np.array([np.bincount(parts, credit, _PARTS) for credit in credits])
            chosen = (earned.sum(axis=1, keepdims=True) - earned).round(9).argmax(axis=0)
            outcomes.append((earned[chosen, range(_PARTS)].sum(), parts, chosen))
        _, parts, chosen = sorted(outcomes, key=itemgetter(0))[len(outcomes) // 2]
        return parts, [trials[place] for place in chosen]

    def _run_group(
        self, trials: list[Trial], positions: Indices | None, scored: Examples, rows: slice
    ) -> None:
        trainer = Trainer(self._task, self._progress, trials[0].candidate.degree, positions)
        encoded = self._encode(trainer, scored)
        # Never from another split, whose fit has seen the rows that this one scores.
        warm: dict[str, Fit] = {}
        for trial in trials:
            spec, started = trial.candidate.spec, time.perf_counter()
            try:
                trained = trainer.trial(spec, warm.get(spec.name))
                warm[spec.name] = trained.fit
                trial.fill(rows, trained, encoded)
            except FitFailed as error:
                trial.error = Failure.of(error)
            trial.seconds += time.perf_counter() - started
            self._progress.fit_done()

    def _encode(self, trainer: Trainer, scored: Examples) -> Encoded:
        if not self._task.second:
            return scored.encode(trainer.encoder)
        try:
            encoded = scored.encode(trainer.encoder)
        except HalfspaceError as error:
            raise HalfspaceError(error.code, in_validation_dataset(error.detail)) from None
        self.notes = [*map(in_validation_dataset, encoded.notes)]
        return encoded

    def _empty(self, candidate: Candidate) -> Trial:
        shape = (len(self.y), len(self._task.plan.classes))
        return Trial(candidate, np.empty_like(self.y), np.empty(shape))

    def _row_weights(self) -> Floats:
        by_class = self._task.class_weights
        return np.ones(len(self.y)) if by_class is None else by_class[self.y]

    def _credit(self, trial: Trial) -> Floats:
        return np.asarray(self._row_weights() * (trial.predicted == self.y))
