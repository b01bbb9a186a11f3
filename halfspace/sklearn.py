"""Halfspace as a scikit-learn estimator. Only this module needs scikit-learn."""

import warnings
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

from halfspace.arrays import Floats, Indices
from halfspace.errors import HalfspaceError
from halfspace.interface import train
from halfspace.model.model import Model
from halfspace.tables.columns import WORDS
from halfspace.tables.values.cells import clean
from halfspace.training.labels import label_counts, spelt_apart


class InputError(HalfspaceError, ValueError):
    """scikit-learn's callers expect a ValueError."""


class HalfspaceClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Trains in this process. The parameters are a job's fields; `random_state` is its `seed`.

    `X` is a pandas or polars frame of any columns, or an array of numbers, whose columns are then
    named x0, x1, and so on. After `fit`, `model_` is the `halfspace.Model`. Where that could
    not keep the classes apart under their own names, it knows them by their places in `classes_`.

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
        self.classes_, places = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("one_class", "y has only one class, and two are needed.")
        classes = self.classes_.tolist()
        self._names = classes if _stay_apart(classes) else [*range(len(classes))]
        frame, label = _with_label(frame, self._names, places)
        fields = self._fields(label, dict(zip(classes, self._names, strict=True)))
        if not hasattr(self, "feature_names_in_"):  # Nothing says that any is an identifier.
            fields["features"].setdefault("keep", _counters(frame, fields["features"], label))
        self.model_ = _refusing(train, frame, fields)
        for each in self.model_.encoder.ignored:
            if each.reason == "identifier":
                message = f"{each.name!r} is left out as an identifier. features.keep would use it."
                warnings.warn(message, stacklevel=2)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        found = _refusing(self.model_.predict_proba, self._frame(X))
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, [*map(self._names.index, self.model_.classes)]] = found
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        places = {name: place for place, name in enumerate(self._names)}
        labels = _refusing(self.model_.predict, self._frame(X)).tolist()
        return np.asarray(self.classes_[[places[label] for label in labels]])

    def _fields(self, label: str, names: dict[Any, Any]) -> dict[str, Any]:
        """The job, with each class under the name that the model has for it."""
        fields: dict[str, Any] = self.get_params() | {"label": label}
        seed: Any = fields.pop("random_state") or 0
        fields["seed"] = seed.randint(2**31) if hasattr(seed, "randint") else seed
        features = fields["features"] = dict(self.features or {})
        features["categorical"] = [*features.get("categorical", ()), label]
        fields["positive"] = names.get(self.positive, self.positive)
        if isinstance(self.class_weight, dict):
            fields["class_weight"] = {names.get(k, k): v for k, v in self.class_weight.items()}
        if isinstance(self.decision, dict) and self.decision.get("class") in names:
            fields["decision"] = self.decision | {"class": names[self.decision["class"]]}
        return fields

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, reset: bool = False, y: Any = "no_validation") -> Any:
        if y is None:
            validate_data(self, X, y)  # It refuses in scikit-learn's own words.
        X = X.collect() if isinstance(X, pl.LazyFrame) else X
        is_frame = isinstance(X, pl.DataFrame) or hasattr(X, "iloc")
        numbers = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}
        X = validate_data(self, X, reset=reset, skip_check_array=is_frame, **numbers)
        names = [*getattr(self, "feature_names_in_", (f"x{n}" for n in range(X.shape[1])))]
        if not is_frame:
            return pl.DataFrame(X, names, orient="row")
        if isinstance(X, pl.DataFrame):
            return X.rename(dict(zip(X.columns, names, strict=True)))
        return X.set_axis(names, axis=1)


def _stay_apart(classes: list[Any]) -> bool:
    """Whether training would take each as it is: it joins `a` to `A`, and `?` is missing."""
    if not all(isinstance(each, str) for each in classes):
        return all(isinstance(each, int | float) and abs(each) < 2**53 for each in classes)
    is_clean = "" not in classes and WORDS.categories(pl.Series(classes)).to_list() == classes
    return (
        is_clean
        and len(label_counts(dict.fromkeys(classes, 1), exact=False)) == len(classes)
        and not spelt_apart(classes)
    )


def _with_label(frame: Any, names: list[Any], places: Indices) -> tuple[Any, str]:
    label, taken = "y", {clean(name).casefold() for name in frame.columns}
    while label in taken:
        label += "_"
    values = pl.Series(label, names).gather(places)
    if isinstance(frame, pl.DataFrame):  # A category is never read as a number or a date.
        return frame.with_columns(
            values.cast(pl.Categorical) if values.dtype == pl.String else values
        ), label
    return frame.assign(**{label: values.to_numpy()}).astype({label: "category"}), label


def _counters(frame: Any, features: dict[str, Any], label: str) -> list[str]:
    """The columns that could pass for identifiers, since all their values differ."""
    names = {*frame.columns} - {label, *features.get("drop", ())}
    return sorted(name for name in names if len(frame[name].unique()) == len(frame) > 1)


def _refusing(call: Any, *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except HalfspaceError as error:
        raise InputError(error.code, error.detail) from None
