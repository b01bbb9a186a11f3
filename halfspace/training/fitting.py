"""Fit solvers to some of the training rows, and put the results in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from msgspec import UNSET

from halfspace.arrays import Floats, Indices, Matrix
from halfspace.errors import HalfspaceError
from halfspace.model.discriminant import Discriminant
from halfspace.model.report import Certificate, Training
from halfspace.training import splits
from halfspace.training.progress import Reporter
from halfspace.training.task import Task
from solvers import results
from solvers.catalog import SOLVERS, options_of
from solvers.errors import SolverError
from solvers.fit import fit
from solvers.problem import Problem
from solvers.results import Fit, History
from solvers.spec import SolverSpec


class FitFailed(HalfspaceError):
    """The solver has no model for these rows. Another solver may."""


@dataclass(frozen=True)
class Trained:
    spec: SolverSpec
    fit: Fit
    discriminant: Discriminant
    """Unless the scores are log odds, its temperature is their size on the training rows."""

    @property
    def needs_calibration(self) -> bool:
        return not SOLVERS[self.spec.name].gives_probabilities


class Trainer:
    """An encoding learnt from some training rows, which any number of solvers may share."""

    def __init__(
        self, task: Task, progress: Reporter, degree: int, positions: Indices | None = None
    ) -> None:
        self._task, self._progress, self._positions = task, progress, positions
        self._plan = plan = task.plan.with_degree(degree)
        self.examples = examples = (
            task.training if positions is None else task.training.take(positions)
        )
        self.encoder = examples.fit_encoder(plan)
        self.X = examples.encode(self.encoder).X
        y = 1 - examples.y if plan.positive == 0 else examples.y  # Solvers take 1 as positive.
        weights = None if task.class_weights is None else task.class_weights[examples.y]
        self._problem = Problem(self.X, y, len(plan.classes), weights)

    def final(self, spec: SolverSpec) -> Trained:
        """The fit that becomes the model. Its history is reported, even when it fails."""
        reported = False

        def watch(snapshot: Callable[[], History]) -> None:
            nonlocal reported
            changes = {} if reported else {"history": lambda: self._in_data_units(snapshot())}
            reported = True
            self._progress.update(**changes)

        try:
            result = fit(self._adapted(spec), self._problem, seed=self._task.spec.seed, watch=watch)
        except SolverError as error:
            if error.history:
                self._report(error.history)
            proof = self._certificate(error.certificate)
            raise FitFailed(error.code, error.detail, certificate=proof) from None
        return self._trained(spec, replace(result, history=self._report(result.history)))

    def trial(self, spec: SolverSpec, warm: Fit | None) -> Trained:
        """A fit that is only scored."""
        try:
            result = fit(
                self._adapted(spec),
                self._problem,
                seed=self._task.spec.seed,
                warm=warm,
                watch=lambda _: self._progress.update(),
                quick=True,
            )
        except SolverError as error:
            raise FitFailed(error.code, error.detail) from None
        return self._trained(spec, result)

    def sample(self, size: int = 5000) -> tuple[Matrix, Indices]:
        """Some rows of the feature matrix, and their classes."""
        positions = splits.sample(self.examples.y, size, self._task.spec.seed)
        return self.X[positions], self.examples.y[positions]

    def describe(self, trained: Trained) -> Training:
        result, options = trained.fit, options_of(trained.spec)
        told = ("stop", "separable", "iterations", "updates", "errors", "criterion", "margin")
        return Training(
            trained.spec.name,
            **{name: getattr(result, name) for name in told},
            seconds=result.seconds,
            rows=len(self.examples.y),
            options=options | ({"rate": result.rate} if "rate" in options else {}),
            certificate=self._certificate(result.certificate) or UNSET,
        )

    def _report(self, ended: History) -> History:
        history = self._in_data_units(ended)
        self._progress.update(history=lambda: history)  # Unlike the live one, it holds no matrix.
        return history

    def _in_data_units(self, history: History) -> History:
        if (path := history.weights) is None:
            return history
        weights, bias = self.encoder.to_data_units(path[..., 1:], path[..., 0])
        path = np.concatenate([bias[..., None], weights], axis=-1)
        return replace(history, weights=path[:, 0] if path.shape[1] == 1 else path)

    def _certificate(self, proof: results.Certificate | None) -> Certificate | None:
        if proof is None:
            return None
        rivals = UNSET if proof.rivals is None else [self._plan.classes[c] for c in proof.rivals]
        rows = self.examples.rows[proof.rows] + 1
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
        is_split = self._positions is not None
        whole = self._task.training.fit_encoder(self._plan) if is_split else self.encoder
        if weights.shape[1] != whole.width:
            detail = f"init: Give the bias and {whole.width} weights, one for each feature."
            raise SolverError("invalid_solver", detail)
        if is_split:  # It may lack some of the categories.
            places = {name: place for place, name in enumerate(whole.feature_names)}
            weights = weights[:, [places.get(name, 0) for name in self.encoder.feature_names]]
        weights, bias = self.encoder.from_data_units(weights, bias)
        return msgspec.structs.replace(spec, init=np.column_stack([bias, weights]).tolist())

    def _trained(self, spec: SolverSpec, result: Fit) -> Trained:
        discriminant = Discriminant(result.weights, result.bias, self._plan.positive)
        trained = Trained(spec, result, discriminant)
        if not trained.needs_calibration:
            return trained
        size = _root_mean_square(discriminant.scores(self.X))
        return replace(trained, discriminant=replace(discriminant, temperature=size or 1.0))


def _root_mean_square(scores: Floats) -> float:
    if scores.shape[1] > 1:
        scores -= scores.mean(axis=1, keepdims=True)  # What all classes share decides nothing.
    return float(np.linalg.norm(scores) / np.sqrt(scores.size))
