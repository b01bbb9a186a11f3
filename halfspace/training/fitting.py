"""Fitting solvers to some of a job's rows, and saying what happened in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from halfspace.features.encoder import Encoder, fit_encoder
from halfspace.model.discriminant import Discriminant, Floats
from halfspace.training import splits
from halfspace.training.task import Indices, Task
from solvers.catalog import Spec
from solvers.errors import SolverError
from solvers.fit import Problem, fit
from solvers.results import Certificate, Fit, History
from store.encoding import Document
from worker.lease import Lease


class FitFailed(Exception):
    def __init__(self, document: Document) -> None:
        super().__init__(document["detail"])
        self.document = document


@dataclass(frozen=True)
class Trained:
    spec: Spec
    fit: Fit
    discriminant: Discriminant
    """Its temperature is 1 for logistic, and otherwise the scores' size on the training rows."""

    @property
    def needs_calibration(self) -> bool:
        return self.spec.name != "logistic"


class Trainer:
    """An encoding learnt from some training rows, which any number of solvers may share."""

    def __init__(
        self, task: Task, lease: Lease, degree: int, positions: Indices | None = None
    ) -> None:
        self._task = task
        self._lease = lease
        self._positions = positions
        examples = task.training if positions is None else task.training.take(positions)
        self.examples = examples
        plan = task.plan.with_degree(degree)
        self.encoder = fit_encoder(examples.table, plan, examples.selection)
        self.X = self.encoder.encode_table(examples.table, examples.selection).X
        by_class = task.class_weights
        self._problem = Problem(
            self.X,
            1 - examples.y if plan.positive == 0 else examples.y,  # Solvers take 1 as positive.
            len(plan.classes),
            None if by_class is None else by_class[examples.y],
        )

    def final(self, spec: Spec) -> Trained:
        """The fit that becomes the model. Its history is the job's, even when it fails."""

        def watch(snapshot: Callable[[], History]) -> None:
            self._lease.offer(lambda: self.history(snapshot()))

        try:
            result = fit(self._adapted(spec), self._problem, seed=self._seed, watch=watch)
        except SolverError as error:
            if error.history:
                self._lease.record(self.history(error.history))
            proof = self.certificate(error.certificate)
            raise FitFailed({"code": error.code, "detail": error.detail, **proof}) from None
        self._lease.record(self.history(result.history))
        return self._trained(spec, result)

    def trial(self, spec: Spec, warm: Fit | None) -> Trained:
        """A fit that is only scored."""
        result = fit(
            self._adapted(spec),
            self._problem,
            seed=self._seed,
            warm=warm,
            watch=lambda _: self._lease.update(),
            quick=True,
        )
        return self._trained(spec, result)

    def sample(self, size: int = 5000) -> tuple[Any, Indices]:
        """Some rows of the feature matrix, and their classes."""
        positions = splits.sample(self.examples.y, size, self._seed)
        return self.X[positions], self.examples.y[positions]

    def history(self, history: History) -> Document:
        document = {name: v for name, v in vars(history).items() if name != "weights"}
        if (path := history.weights) is not None:
            weights, bias = self.encoder.to_data_units(path[..., 1:], path[..., 0])
            path = np.concatenate([bias[..., None], weights], axis=-1)
            document["weights"] = path[:, 0] if path.shape[1] == 1 else path
        return document

    def certificate(self, certificate: Certificate | None) -> Document:
        if certificate is None:
            return {}
        document: Document = {
            "rows": self.examples.rows[certificate.rows] + 1,
            "weights": certificate.weights,
        }
        if certificate.rivals is not None:
            document["rivals"] = [self._task.plan.classes[c] for c in certificate.rivals]
        return {"certificate": document}

    @property
    def _seed(self) -> int:
        return int(self._task.spec["seed"])

    def _adapted(self, spec: Spec) -> Spec:
        """Bring the options that refer to the user's rows and units over to these."""
        if isinstance(spec.targets, tuple) and self._positions is not None:
            spec = replace(spec, targets=tuple(np.array(spec.targets)[self._positions]))
        if spec.init is None:
            return spec
        start = np.array(spec.init)
        weights, bias = start[:, 1:], start[:, 0]
        whole = self.encoder if self._positions is None else self._encoder_of_all_rows()
        if weights.shape[1] != whole.width:
            detail = f"init: Give the bias and {whole.width} weights, one for each feature."
            raise SolverError("invalid_solver", detail)
        if whole is not self.encoder:  # A split may lack some of the categories.
            places = {name: place for place, name in enumerate(whole.feature_names)}
            weights = weights[:, [places.get(name, 0) for name in self.encoder.feature_names]]
        weights, bias = self.encoder.from_data_units(weights, bias)
        return replace(spec, init=tuple(map(tuple, np.column_stack([bias, weights]))))

    def _encoder_of_all_rows(self) -> Encoder:
        everything = self._task.training
        plan = self._task.plan.with_degree(self.encoder.degree)
        return fit_encoder(everything.table, plan, everything.selection)

    def _trained(self, spec: Spec, result: Fit) -> Trained:
        discriminant = Discriminant(result.weights, result.bias, self._task.plan.positive)
        trained = Trained(spec, result, discriminant)
        if not trained.needs_calibration:
            return trained
        size = _root_mean_square(discriminant.scores(self.X))
        return replace(trained, discriminant=replace(discriminant, temperature=size or 1.0))


def _root_mean_square(scores: Floats) -> float:
    if scores.shape[1] > 1:
        scores -= scores.mean(axis=1, keepdims=True)  # What all classes share decides nothing.
    return float(np.linalg.norm(scores) / np.sqrt(scores.size))
