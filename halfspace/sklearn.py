"""Halfspace as a scikit-learn estimator. Only this module needs scikit-learn."""

from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from halfspace.arrays import Floats
from halfspace.errors import HalfspaceError
from halfspace.interface import train
from halfspace.model.model import Model
from halfspace.tables.values.cells import clean
from halfspace.training.labels import find_class


class InputError(HalfspaceError, ValueError):
    """scikit-learn's callers expect a ValueError."""


class HalfspaceClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Trains in this process. The parameters are a job's fields; `random_state` is its `seed`.

    `X` is a pandas or polars frame of any columns, or an array of numbers, whose columns are then
    named x0, x1, and so on. After `fit`, `model_` is the `halfspace.Model`.

    Row weights are a column of `X`. With `sample_weight`, scikit-learn expects the very model that
    repeated rows would give, and `auto` would draw other folds from those.
    """

    model_: Model

    def __init__(
        self,
        solver: Any = "auto",
        *,
        features: Any = None,
        class_weight: Any = None,
        weight: str | None = None,
        positive: Any = None,
        decision: Any = None,
        validation: Any = "auto",
        metric: str = "log_loss",
        random_state: int | None = 0,
    ) -> None:
        self.solver = solver
        self.features = features
        self.class_weight = class_weight
        self.weight = weight
        self.positive = positive
        self.decision = decision
        self.validation = validation
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        frame = self._frame(X, reset=True, y=y)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(frame, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError("one_class", "y has only one class, and two are needed.")
        fields = self.get_params()
        fields["seed"] = fields.pop("random_state") or 0
        fields["features"] = self.features or {}
        frame, fields["label"] = _with_label(frame, y)
        self.model_ = _refusing(train, frame, fields)
        # Spellings that differ only in case are one class, and the others then get no probability.
        known = [clean(each) if isinstance(each, str) else each for each in self.classes_.tolist()]
        self._places = np.array([find_class(each, known) for each in self.model_.classes])
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        found = _refusing(self.model_.predict_proba, self._frame(X))
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, self._places] = found
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        labels = _refusing(self.model_.predict, self._frame(X)).tolist()
        places = dict(zip(self.model_.classes, self._places, strict=True))
        return np.asarray(self.classes_[[places[label] for label in labels]])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, reset: bool = False, y: Any = "no_validation") -> Any:
        if y is None:
            validate_data(self, X, y)  # It refuses in scikit-learn's own words.
        is_frame = hasattr(X, "columns")
        numbers = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}
        X = validate_data(self, X, reset=reset, skip_check_array=is_frame, **numbers)
        names = [*getattr(self, "feature_names_in_", (f"x{n}" for n in range(X.shape[1])))]
        if not is_frame:
            return pl.DataFrame(X, names, orient="row")
        if isinstance(X, pl.DataFrame):
            return X.rename(dict(zip(X.columns, names, strict=True)))
        return X.set_axis(names, axis=1)


def _with_label(frame: Any, values: NDArray[Any]) -> tuple[Any, str]:
    name = "y"
    while name in frame.columns:
        name += "_"
    if isinstance(frame, pl.DataFrame):
        return frame.with_columns(pl.Series(name, values.tolist())), name
    return frame.assign(**{name: values}), name


def _refusing(call: Any, *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except HalfspaceError as error:
        raise InputError(error.code, error.detail) from None
