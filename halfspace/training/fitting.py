"""Fit solvers to some of the training rows, and put the results in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, cast

import msgspec
import numpy as np
from msgspec import UNSET

from halfspace.arrays import Floats, Indices, Matrix
from halfspace.errors import HalfspaceError
from halfspace.features.learnt.basis import Basis
from halfspace.model.discriminant import Discriminant, blended, inputs_in_use
from halfspace.model.report import Certificate, Intervals, Training
from halfspace.model.sample import Sample, rows_to_draw
from halfspace.training import splits
from halfspace.training.budget import most_rows
from halfspace.training.calibration import Calibration
from halfspace.training.candidates import Candidate, blend_of
from halfspace.training.design import Design
from halfspace.training.examples import Examples
from halfspace.training.intervals import find_intervals
from halfspace.training.problems import as_problem, in_single_precision, plain_signs, streamed
from halfspace.training.progress import Reporter
from halfspace.training.schemes import date_to_check
from halfspace.training.task import Task
from solvers import results
from solvers.catalog import SOLVERS, options_of
from solvers.errors import SolverError
from solvers.fit import fit
from solvers.problem import Problem
from solvers.results import Fit, History
from solvers.spec import SolverSpec

_SAMPLED_ROWS = 5000


class FitFailed(HalfspaceError):
    """The solver has no model for these rows. Another solver may."""


@dataclass(frozen=True)
class Trained:
    candidate: Candidate
    fit: Fit
    discriminant: Discriminant
    """Unless the scores are log odds, its temperature is their size on the training rows."""
    scores: Any = None  # of the training rows, for a rough final fit

    def recounted(self, y: Indices, calibration: Calibration) -> Trained:
        """With its training errors counted again, after blending and calibration."""
        if self.scores is None:
            return self
        chosen = calibration.apply(self.discriminant.logits(self.scores)).argmax(axis=1)
        errors = int(np.count_nonzero(chosen != y))
        return replace(self, fit=replace(self.fit, errors=errors, separable=not errors or None))

    @property
    def needs_calibration(self) -> bool:
        return not SOLVERS[self.candidate.spec.name].gives_probabilities


class Trainer:
    """Encodes some training rows once, and fits candidates that share the encoding of `like`.

    `positions` are those of a split's training rows, and `splits_held` is how many splits' matrices
    may be in memory together. Both are None for the final fit.
    """

    def __init__(
        self,
        task: Task,
        progress: Reporter,
        like: Candidate,
        positions: Indices | None = None,
        splits_held: int | None = None,
    ) -> None:
        self._task, self._progress, self._positions = task, progress, positions
        self.plan = plan = task.plan.with_basis(like.basis)
        examples = task.training if positions is None else task.training.take(positions)
        self._stream = stream = task.stream if splits_held is None else None
        self.encoder = examples.fit_encoder(plan, stream)
        self._shift: Floats | None = None
        # As in a case-control study, thinning a class only moves its log odds.
        if like.sampled and stream:
            chances = splits.balanced_chances(
                np.array(stream.plan.class_counts), most_rows(task, None)
            )
            examples, self._shift = stream.sample(chances, task.spec.seed), -np.log(chances)
            self._stream = None
        elif like.sampled and len(examples.y) > (most := most_rows(task, splits_held)):
            kept, stands_for = splits.balanced_sample(examples.y, most)
            examples, self._shift = examples.take(kept), np.zeros(len(plan.classes))
            self._shift[examples.y] = np.log(stands_for)
        self.examples, self.X = examples, examples.encode(self.encoder).X
        self.rows = task.rows if self._stream else len(examples.y)  # that each fit sees
        # Numbers that are not scaled need all their digits.
        is_single = like.rough and not (like.basis or self._stream) and plan.features.standardize
        X = in_single_precision(self.X) if is_single else self.X
        self._problem = replace(
            as_problem(task, X, examples), signs=plain_signs(task, self.encoder)
        )
        self._rough = like.rough

    @cached_property
    def design(self) -> Design:
        if not self.encoder.plain.width:
            raise FitFailed("no_usable_columns", "In one split, every column is empty.")
        seed, tick = self._task.spec.seed, self._progress.update
        # The ups and downs of the past say nothing of later rows, yet a random split rewards them.
        trend = date_to_check(self._task)
        counts = self.examples.weights
        return Design(self.encoder, self._problem, counts, seed, self._rough, tick, trend)

    def final(self, candidate: Candidate) -> Trained:
        """The fit that becomes the model. Its history is reported, even when it fails."""
        if candidate.parts:
            return self._blend(candidate)
        reported, in_data_units = False, partial(self._in_data_units, candidate)

        def watch(snapshot: Callable[[], History], share: float) -> None:
            nonlocal reported
            if not reported:
                reported = True
                self._progress.update(history=lambda: in_data_units(snapshot()))
            self._progress.within_fit(share)

        try:
            result = self._fit(candidate, watch=watch, quick=candidate.rough)
        except SolverError as error:
            if error.history:
                self._report(in_data_units(error.history))
            proof = self._certificate(error.certificate)
            raise FitFailed(error.code, error.detail, certificate=proof) from None
        history = self._report(in_data_units(result.history))
        trained = self._trained(candidate, replace(result, history=history))
        if not candidate.rough or self._stream:
            return trained
        return replace(trained, scores=self._scores(candidate, result, trained.discriminant))

    def trial(self, candidate: Candidate, earlier: Trained | None) -> Trained:
        """A fit that is only scored. It starts from an earlier one on the same features."""
        warm = earlier.fit if earlier else None
        if earlier and candidate.basis:
            warm = self.design.restretched(earlier.fit, earlier.candidate, candidate)
        try:
            result = self._fit(
                candidate,
                warm=warm,
                watch=lambda _, share: self._progress.within_fit(share),
                quick=True,
            )
        except SolverError as error:
            raise FitFailed(error.code, error.detail) from None
        return self._trained(candidate, result)

    def scorer(self, X: Matrix) -> Callable[[Discriminant], Floats]:
        """Scores of these encoded rows, for this trainer's discriminants."""
        if not self.plan.basis:
            return lambda discriminant: discriminant.scores(X)
        products = cache(lambda: self.design.scorer(X))
        return lambda found: products()(cast(Basis, found.basis), found.weights) + found.bias

    def sample(self) -> tuple[Matrix, Examples]:
        """Some rows of the feature matrix, and those rows."""
        positions = splits.sample(self.examples.y, _SAMPLED_ROWS, self._task.spec.seed)
        return self.X[positions], self.examples.take(positions)

    def keep_sample(self, result: Fit) -> Sample:
        """The rows that the model keeps for its plots. With a trace, that is all of them."""
        X, y = self.X, self.examples.y
        rows = (
            np.arange(len(y))
            if result.history.trace
            else rows_to_draw(self.encoder, X, y, result.support)
        )
        return Sample.of(self.encoder, X[rows], y[rows], self._origins(rows))

    def describe(self, trained: Trained) -> Training:
        result, options = trained.fit, options_of(trained.candidate.spec)
        copied = ("stop", "separable", "iterations", "updates", "errors", "criterion", "margin")
        return Training(
            trained.candidate.spec.name,
            **{name: getattr(result, name) for name in copied},
            seconds=result.seconds,
            rows=self.rows,
            inputs=len(inputs_in_use(self.encoder, trained.discriminant)),
            options=options | ({"rate": result.rate} if "rate" in options else {}),
            certificate=self._certificate(result.certificate) or UNSET,
            blend=blend_of(trained.candidate) or UNSET,
        )

    def intervals(self, trained: Trained) -> Intervals:
        """Of a linear logistic model of two classes."""
        problem = self._problem_of(trained.candidate)
        return find_intervals(self._task, self.encoder, problem, trained.fit, self._progress.update)

    def _fit(self, candidate: Candidate, **options: Any) -> Fit:
        spec, problem = self._adapted(candidate.spec), self._problem_of(candidate)
        return fit(spec, problem, seed=self._task.spec.seed, **options)

    def _problem_of(self, candidate: Candidate) -> Problem:
        problem = self.design.problem(candidate) if candidate.basis else self._problem
        if problem.shape.weighted and not SOLVERS[candidate.spec.name].class_weights:
            problem = replace(problem, row_weights=None)  # A hard margin has no errors to weigh.
        if self._stream:
            expand = partial(self.design.features, candidate) if candidate.basis else None
            problem = streamed(self._task, self._stream, self.encoder, problem, expand)
        return problem

    def _blend(self, candidate: Candidate) -> Trained:
        """Fit each part and sum them. The report is the last part's, with the time of all."""
        factors = [factor for factor, _ in candidate.parts]
        parts = []
        for number, (_, part) in enumerate(candidate.parts, 1):
            self._progress.expect(len(factors) - number)
            parts.append(self.final(part))
            self._progress.fit_done()
        last = replace(parts[-1].fit, seconds=sum(part.fit.seconds for part in parts))
        whole = blended([*zip(factors, (part.discriminant for part in parts), strict=True)])
        return Trained(candidate, last, whole, np.tensordot(factors, [p.scores for p in parts], 1))

    def _report(self, history: History) -> History:
        self._progress.update(history=lambda: history)  # Unlike the live one, it holds no matrix.
        return history

    def _in_data_units(self, candidate: Candidate, history: History) -> History:
        def converted(path: Floats) -> Floats:
            weights, bias = path[..., 1:], path[..., 0]
            if candidate.basis:
                weights = self.design.unmixed(candidate, weights)
            else:
                weights, bias = self.encoder.to_data_units(weights, bias)
            path = np.concatenate([bias[..., None], weights], axis=-1)
            return path[:, 0] if path.shape[1] == 1 else path

        if history.weights is None:
            return history
        if trace := history.trace:
            rows = np.where(trace.rows < 0, -1, self._origins(trace.rows))
            trace = replace(trace, rows=rows, weights=converted(trace.weights))
        return replace(history, weights=converted(history.weights), trace=trace)

    def _origins(self, positions: Indices) -> Indices:
        """The places in the dataset of these training rows."""
        return self.examples.table.origin_of(self.examples.rows[positions])

    def _certificate(self, proof: results.Certificate | None) -> Certificate | None:
        if proof is None:
            return None
        rivals = UNSET if proof.rivals is None else [self.plan.classes[c] for c in proof.rivals]
        rows = self._origins(proof.rows) + 1
        return Certificate(rows.tolist(), proof.weights.tolist(), rivals)

    def _adapted(self, spec: SolverSpec) -> SolverSpec:
        """Map `targets` to these rows, and `init` from the data's units to these features."""
        if isinstance(spec.targets, tuple) and self._positions is not None:
            targets = np.array(spec.targets)[self._positions].tolist()
            spec = msgspec.structs.replace(spec, targets=targets)
        if spec.init is None:
            return spec
        start = np.array(spec.init)
        weights, bias = start[:, 1:], start[:, 0]
        is_split = self._positions is not None or self.rows < self._task.rows
        whole = self._task.fit_encoder(self.plan) if is_split else self.encoder
        if weights.shape[1] != whole.width:
            detail = f"init: Give the bias and {whole.width} weights, one for each feature."
            raise SolverError("invalid_solver", detail)
        if is_split:  # It may lack some of the categories.
            places = {name: place for place, name in enumerate(whole.feature_names)}
            weights = weights[:, [places.get(name, 0) for name in self.encoder.feature_names]]
        weights, bias = self.encoder.from_data_units(weights, bias)
        return msgspec.structs.replace(spec, init=np.column_stack([bias, weights]).tolist())

    def _trained(self, candidate: Candidate, result: Fit) -> Trained:
        found = Discriminant(result.weights, result.bias, self.plan.positive)
        if kinds := candidate.basis:
            weights = self.design.unmixed(candidate, result.weights)
            found = replace(found, weights=weights, basis=self.design.basis(kinds))
            found = found.tempered(1.0, self._shift)
        if not SOLVERS[candidate.spec.name].gives_probabilities:
            scores = self._scores(candidate, result, found)
            found = found.tempered(_root_mean_square(scores) or 1.0)
        return Trained(candidate, result, found)

    def _scores(self, candidate: Candidate, result: Fit, found: Discriminant) -> Floats:
        """The scores of the training rows."""
        if not candidate.basis:
            return found.scores(self.X)
        return self.design.scores(candidate, replace(result, bias=found.bias))


def _root_mean_square(scores: Floats) -> float:
    if scores.shape[1] > 1:
        scores -= scores.mean(axis=1, keepdims=True)  # What all classes share decides nothing.
    return float(np.linalg.norm(scores) / np.sqrt(scores.size))
