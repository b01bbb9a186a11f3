"""Predict rows that a candidate did not learn from."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from halfspace.arrays import Floats, Indices, Matrix
from halfspace.errors import HalfspaceError, in_validation_dataset
from halfspace.model.discriminant import Discriminant, softmax
from halfspace.model.report import Failure
from halfspace.training.calibration import fit_temperature
from halfspace.training.candidates import Candidate
from halfspace.training.fitting import FitFailed, Trained, Trainer
from halfspace.training.importance import MOST_SPLITS, HeldOut, hold_out
from halfspace.training.metrics import Predictions
from halfspace.training.progress import Reporter
from halfspace.training.schemes import Scheme
from halfspace.training.task import Examples, Task
from solvers.results import Fit, Stop


@dataclass(eq=False)
class Trial:
    """One candidate's predictions for every scored row, or why it has none."""

    candidate: Candidate
    y: Indices
    class_weights: Floats | None
    predicted: Indices
    logits: Floats
    calibrate: bool = True
    seconds: float = 0.0
    stops: set[Stop] = field(default_factory=set)
    error: Failure | None = None
    fits: list[tuple[HeldOut, Discriminant]] = field(default_factory=list)  # of a few splits

    def fill(self, rows: slice, trained: Trained, X: Matrix, held: HeldOut | None) -> None:
        scores = trained.discriminant.scores(X)
        self.predicted[rows] = trained.discriminant.choose(scores)
        self.logits[rows] = trained.discriminant.logits(scores)
        self.calibrate = trained.needs_calibration
        self.stops.add(trained.fit.stop)
        if held:
            self.fits.append((held, trained.discriminant))

    @cached_property
    def temperature(self) -> float:
        return fit_temperature(self.logits, self.y, self.class_weights) if self.calibrate else 1.0

    def answers(self) -> Predictions:
        return Predictions(self.y, self.predicted, softmax(self.logits / self.temperature))

    @cached_property
    def losses(self) -> Floats:
        return self.answers().losses


class Validator:
    """Runs candidates on the splits of one scheme."""

    def __init__(self, task: Task, progress: Reporter, scheme: Scheme) -> None:
        self.task, self.scheme, self._progress = task, scheme, progress
        self.y = np.concatenate([scored.y for _, scored in scheme.splits])
        self.rows = np.concatenate([scored.rows for _, scored in scheme.splits])
        self.groups = scheme.scored_groups(task)
        self.notes = list(scheme.notes)

    def run(self, candidates: Sequence[Candidate]) -> list[Trial]:
        """Candidates of one degree share each split's encoding, and warm-start one another."""
        trials = [self._empty(candidate) for candidate in candidates]
        start = 0
        for number, (positions, scored) in enumerate(self.scheme.splits):
            rows = slice(start, start := start + len(scored.y))
            for degree in sorted({trial.candidate.degree for trial in trials if not trial.error}):
                group = [t for t in trials if t.candidate.degree == degree and not t.error]
                try:
                    trainer = Trainer(self.task, self._progress, degree, positions)
                    self._run_group(group, trainer, *self._encode(trainer, scored, number), rows)
                    del trainer  # Two splits' matrices must not be held together.
                except HalfspaceError as error:
                    if degree == trials[0].candidate.degree:
                        raise
                    for trial in group:  # The products overflow, and the lower degree goes on.
                        trial.error = Failure.of(error)
        return trials

    def of_final(self, candidate: Candidate, trainer: Trainer, trained: Trained) -> Trial:
        """With a second dataset, the model itself is what is scored."""
        trial = self._empty(candidate)
        trial.fill(slice(None), trained, *self._encode(trainer, self.scheme.splits[0][1], 0))
        return trial

    def _run_group(
        self, trials: list[Trial], trainer: Trainer, X: Matrix, held: HeldOut | None, rows: slice
    ) -> None:
        # Never from another split, whose fit has seen the rows that this one scores.
        warm: dict[str, Fit] = {}
        for trial in trials:
            spec, started = trial.candidate.spec, time.perf_counter()
            try:
                trained = trainer.trial(spec, warm.get(spec.name))
                warm[spec.name] = trained.fit
                trial.fill(rows, trained, X, held)
            except FitFailed as error:
                trial.error = Failure.of(error)
            trial.seconds += time.perf_counter() - started
            self._progress.fit_done()

    def _encode(
        self, trainer: Trainer, scored: Examples, number: int
    ) -> tuple[Matrix, HeldOut | None]:
        """A split's scored rows, and the sample of them by which inputs are ranked."""
        try:
            X, notes = scored.encode(trainer.encoder)
        except HalfspaceError as error:
            if not self.task.second:
                raise
            raise HalfspaceError(error.code, in_validation_dataset(error.detail)) from None
        if self.task.second:
            self.notes += map(in_validation_dataset, notes)
        count, classes = min(len(self.scheme.splits), MOST_SPLITS), len(self.task.plan.classes)
        if number >= count or len(trainer.encoder.used) == 1:
            return X, None
        return X, hold_out(trainer.encoder, trainer.X, X, scored.y, classes, count)

    def _empty(self, candidate: Candidate) -> Trial:
        logits = np.empty((len(self.y), len(self.task.plan.classes)))
        return Trial(candidate, self.y, self.task.class_weights, np.empty_like(self.y), logits)
