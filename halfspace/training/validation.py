"""Predict rows that a candidate did not learn from."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, pairwise, starmap

import numpy as np
from numpy.typing import NDArray

from halfspace.arrays import Floats, Indices, Matrix
from halfspace.errors import HalfspaceError, in_validation_dataset
from halfspace.model.discriminant import Discriminant, blended, inputs_in_use, softmax
from halfspace.model.report import Failure
from halfspace.training.budget import SEARCH_ROWS
from halfspace.training.calibration import Calibration, fit_calibration, fit_temperature
from halfspace.training.candidates import Candidate, Kinds
from halfspace.training.fitting import FitFailed, Trained, Trainer
from halfspace.training.importance import MOST_SPLITS, HeldOut, hold_out
from halfspace.training.metrics import Predictions
from halfspace.training.progress import Reporter
from halfspace.training.schemes import Scheme
from halfspace.training.task import Task
from halfspace.training.weights import loss_weights
from solvers.results import Stop


@dataclass(eq=False)
class Trial:
    """One candidate's predictions for every scored row, or why it has none."""

    candidate: Candidate
    y: Indices
    weights: Floats | None
    class_weights: Floats | None
    predicted: Indices
    logits: Floats
    class_totals: Floats  # among all the training rows
    calibrate: bool = True
    seconds: float = 0.0
    stops: set[Stop] = field(default_factory=set)
    inputs: list[int] = field(default_factory=list)  # in use, in each split
    error: Failure | None = None
    fits: list[tuple[HeldOut, Discriminant]] = field(default_factory=list)  # of a few splits

    def fill(self, rows: slice, trained: Trained, scores: Floats, held: HeldOut | None) -> None:
        self.predicted[rows] = trained.discriminant.choose(scores)
        self.logits[rows] = trained.discriminant.logits(scores)
        self.calibrate = trained.needs_calibration
        self.stops.add(trained.fit.stop)
        if held:
            self.fits.append((held, trained.discriminant))

    def take(self, rows: Indices) -> Trial:
        y, predicted, logits = self.y[rows], self.predicted[rows], self.logits[rows]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, y=y, weights=weights, predicted=predicted, logits=logits)

    def calibrated_on(self, rows: NDArray[np.bool_] | slice) -> Calibration:
        weights = None if self.weights is None else self.weights[rows]
        given = self.logits[rows], self.y[rows], self.class_weights, weights
        if self.candidate.rough:  # Features chosen for the training rows make log odds too bold.
            return fit_calibration(*given, self.class_totals)
        return Calibration(fit_temperature(*given) if self.calibrate else 1.0)

    @cached_property
    def calibration(self) -> Calibration:
        return self.calibrated_on(slice(None))

    def answers(self, calibration: Calibration | None = None) -> Predictions:
        calibration = calibration or self.calibration
        logits = calibration.apply(self.logits)
        chosen = self.predicted if calibration.shift is None else logits.argmax(axis=1)
        return Predictions(self.y, chosen, softmax(logits), self.weights)

    @cached_property
    def hits(self) -> NDArray[np.bool_]:
        return np.asarray(self.answers().predicted == self.y)

    @cached_property
    def losses(self) -> Floats:
        return self.answers().losses

    @property
    def log_loss(self) -> float:
        weights = loss_weights(self.y, self.class_weights, self.weights)
        return float(np.average(self.losses, weights=weights))


@dataclass
class _EncodedSplit:
    """One split's matrices, shared by the candidates that have the same encoding."""

    trainer: Trainer
    score: Callable[[Discriminant], Floats]
    held: HeldOut | None
    # Never from another split, whose fit has seen the rows that this one scores.
    warm: dict[tuple[str, Kinds], Trained] = field(default_factory=dict)


class Validator:
    """Runs candidates on the splits of one scheme."""

    def __init__(self, task: Task, progress: Reporter, scheme: Scheme) -> None:
        self.task, self.scheme, self.progress = task, scheme, progress
        self.y = np.concatenate([scored.y for _, scored in scheme.splits])
        self.rows = np.concatenate([scored.rows for _, scored in scheme.splits])
        weights = [s.weights for _, s in scheme.splits if s.weights is not None]
        self.weights = np.concatenate(weights) if weights else None
        self.groups = scheme.scored_groups(task)
        self.notes = list(scheme.notes)
        ends = np.cumsum([0, *(len(scored.y) for _, scored in scheme.splits)])
        self._spans = list(starmap(slice, pairwise(ends)))
        self._encoded: dict[int, _EncodedSplit] = {}
        self._rough_trials: dict[Candidate, Trial] = {}

    def run(self, candidates: Sequence[Candidate]) -> list[Trial]:
        """Validate each candidate. They share encodings, and one split is held at a time."""
        trials = [self._empty(candidate) for candidate in candidates]
        for number in range(len(self._spans)):
            for _, alike in groupby(trials, lambda trial: bool(trial.candidate.basis)):
                if group := [trial for trial in alike if not trial.error]:
                    self._run_group(group, self._encode_split(group[0].candidate, number), number)
        return trials

    def run_one(self, candidate: Candidate) -> Trial:
        """Validate a candidate. A rough one's encodings are kept for the next, until `release`."""
        # Where it is no sample, the encodings of several splits may be too large to keep.
        is_large = (len(self._spans) - 1) * self.task.plan.rows > SEARCH_ROWS
        if not candidate.rough or (is_large and not candidate.sampled):
            return self.run([candidate])[0]
        if candidate.parts:
            return self._blend(candidate)
        if candidate not in self._rough_trials:
            self._rough_trials[candidate] = trial = self._empty(candidate)
            for number in range(len(self._spans)):
                if number not in self._encoded:
                    self._encoded[number] = self._encode_split(candidate, number)
                self._run_group([trial], self._encoded[number], number)
        return self._rough_trials[candidate]

    def release(self) -> None:
        self._encoded.clear()

    def of_final(self, trainer: Trainer, trained: Trained) -> Trial:
        """With a second dataset, the model itself is what is scored."""
        trial, (X, held) = self._empty(trained.candidate), self._encode_scored(trainer, 0)
        trial.fill(slice(None), trained, trained.discriminant.scores(X), held)
        return trial

    def _encode_split(self, like: Candidate, number: int) -> _EncodedSplit:
        positions = self.scheme.splits[number][0]
        trainer = Trainer(self.task, self.progress, like, positions, len(self._spans))
        X, held = self._encode_scored(trainer, number)
        return _EncodedSplit(trainer, trainer.scorer(X), held)

    def _run_group(self, trials: list[Trial], split: _EncodedSplit, number: int) -> None:
        for trial in trials:
            candidate, started = trial.candidate, time.perf_counter()
            family = candidate.spec.name, candidate.basis
            try:
                trained = split.trainer.trial(candidate, split.warm.get(family))
                split.warm[family] = trained
                scores = split.score(trained.discriminant)
                trial.fill(self._spans[number], trained, scores, split.held)
                trial.inputs.append(len(inputs_in_use(split.trainer.encoder, trained.discriminant)))
            except FitFailed as error:
                trial.error = Failure.of(error)
            trial.seconds += time.perf_counter() - started
            self.progress.fit_done()

    def _blend(self, candidate: Candidate) -> Trial:
        """A blend's trial is the weighted sum of its parts' trials, and needs no fit."""
        trial, factors = self._empty(candidate), [factor for factor, _ in candidate.parts]
        parts = [self.run_one(part) for _, part in candidate.parts]
        trial.error = next((part.error for part in parts if part.error), None)
        if not trial.error:
            trial.logits = np.tensordot(factors, [part.logits for part in parts], 1)
            trial.seconds = sum(part.seconds for part in parts)
            trial.inputs = max(part.inputs for part in parts)
            trial.stops = {stop for part in parts for stop in part.stops}
            for fits in zip(*(part.fits for part in parts), strict=True):
                weighted = [(f, found) for f, (_, found) in zip(factors, fits, strict=True)]
                trial.fits.append((fits[0][0], blended(weighted)))
        return trial

    def _encode_scored(self, trainer: Trainer, number: int) -> tuple[Matrix, HeldOut | None]:
        """A split's scored rows, and the sample of them by which inputs are ranked."""
        scored = self.scheme.splits[number][1]
        try:
            X, notes, _ = scored.encode(trainer.encoder)
        except HalfspaceError as error:
            if not self.task.second:
                raise
            raise HalfspaceError(error.code, in_validation_dataset(error.detail)) from None
        if self.task.second:
            self.notes += map(in_validation_dataset, notes)
        count = min(len(self.scheme.splits), MOST_SPLITS)
        if number >= count or len(trainer.encoder.used) == 1:
            return X, None
        return X, hold_out(trainer, X, scored, count)

    def _empty(self, candidate: Candidate) -> Trial:
        logits = np.empty((len(self.y), len(self.task.plan.classes)))
        return Trial(
            candidate,
            self.y,
            self.weights,
            self.task.class_weights,
            np.empty_like(self.y),
            logits,
            self.task.class_totals,
        )
