"""What a user may ask of training, and of a job."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from halfspace.features.selection import FeaturesSpec
from halfspace.model.report import DecisionSpec
from halfspace.records import Label, Record, choices
from solvers.catalog import SOLVERS, options_of
from solvers.spec import Name, SolverSpec, about

Id = Annotated[str, Meta(min_length=1, max_length=64)]
Ids = Id | Annotated[tuple[Id, ...], Meta(min_length=1, max_length=1000)]
ModelName = Annotated[
    str,
    Meta(
        pattern=r"^(?!mdl_)[A-Za-z0-9][A-Za-z0-9._-]{0,63}(?!\n)$",
        extra={
            "error": "A name has up to 64 letters, digits, dots, dashes and underscores, starts "
            "with a letter or digit, and does not start with mdl_."
        },
    ),
]
Metric = Literal["accuracy", "balanced_accuracy", "auc", "average_precision", "log_loss"]


def listed(ids: Ids | None) -> tuple[str, ...]:
    found = (ids,) if isinstance(ids, str) else ids or ()
    if len({*found}) < len(found):
        raise ValueError("dataset lists an id twice, so its rows would count twice.")
    return found


class ValidationSpec(Record, frozen=True, omit_defaults=True):
    folds: Annotated[int, Meta(ge=2, le=100)] | None = None
    holdout: Annotated[
        Annotated[float, Meta(gt=0, lt=1)] | None, about("The share of rows to score.")
    ] = None
    dataset: Annotated[Ids | None, about("A second dataset to score, or several.")] = None
    group: Annotated[
        str | bool | None,
        about("A column whose equal values stay on one side of each split. false: never group."),
    ] = None
    time: Annotated[
        str | bool | None,
        about("A column by which scored rows are later than the rest. false: ignore dates."),
    ] = None

    def __post_init__(self) -> None:
        listed(self.dataset)
        methods = 3 - (self.folds, self.holdout, self.dataset).count(None)
        if methods > 1 or (not methods and self.group is self.time is None):
            raise ValueError("Give exactly one of folds, holdout and dataset.")
        if True in (self.group, self.time) or "" in (self.group, self.time):
            raise ValueError("Give a column's name for group and time, or false.")
        if self.dataset and (self.group or self.time):
            raise ValueError("group and time go with folds or holdout, not with a dataset.")


class PromoteIf(Record, frozen=True, omit_defaults=True):
    metric: Annotated[
        Metric | None, about("Without it: accuracy, and the model must also pass on log loss.")
    ] = None
    min: Annotated[float | None, about("The least acceptable figure.")] = None
    max: Annotated[float | None, about("The greatest acceptable log_loss.")] = None
    max_drop: Annotated[
        Annotated[float, Meta(ge=0)] | None,
        about("How much worse than the name's present model, on the validation dataset."),
    ] = None

    def __post_init__(self) -> None:
        bound, other = ("max", "min") if self.metric == "log_loss" else ("min", "max")
        unbounded = self.metric and getattr(self, bound) is self.max_drop is None
        if unbounded or getattr(self, other) is not None:
            raise ValueError(f"For {self.metric or 'accuracy'}, give {bound}, max_drop or both.")


class TrainingSpec(Record, frozen=True, kw_only=True):
    label: Annotated[str | None, about("The column to predict, unless the format marks one.")] = (
        None
    )
    solver: Annotated[
        Annotated[str, choices(["auto", *SOLVERS])]
        | SolverSpec
        | Annotated[tuple[Name | SolverSpec, ...], Meta(min_length=1, max_length=50)],
        about("One solver, a list to compare, or `auto`. See GET /solvers."),
    ] = "auto"
    features: FeaturesSpec = FeaturesSpec()
    classes: Annotated[
        tuple[Label, ...] | None, about("Train on the rows of these classes only.")
    ] = None
    positive: Annotated[Label | None, about("Of two classes, the one on the g(x) > 0 side.")] = None
    class_weight: (
        Literal["balanced"] | dict[str, Annotated[float, Meta(ge=1e-9, le=1e9)]] | None
    ) = None
    weight: Annotated[str | None, about("A column of row weights, which is then no input.")] = None
    decision: Annotated[DecisionSpec | None, about("For two classes: which rows to flag.")] = None
    validation: Literal["auto"] | ValidationSpec | None = "auto"
    metric: Annotated[Metric, about("What ranks the candidates of a comparison.")] = "log_loss"
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 0

    @property
    def named_solvers(self) -> list[SolverSpec]:
        """Empty for `auto`."""
        given = self.solver if isinstance(self.solver, tuple) else (self.solver,)
        return [
            SolverSpec(each) if isinstance(each, str) else each for each in given if each != "auto"
        ]

    @property
    def solvers_or_logistic(self) -> list[SolverSpec]:
        """The named solvers. Where `auto` is checked or sized, logistic stands for it."""
        return self.named_solvers or [SolverSpec("logistic")]

    @property
    def compares(self) -> bool:
        return not isinstance(self.solver, SolverSpec) or self.features.basis == "auto"

    @property
    def method(self) -> ValidationSpec | None:
        """The validation, once `auto` has been resolved."""
        return self.validation if isinstance(self.validation, ValidationSpec) else None


class JobSpec(TrainingSpec, frozen=True, kw_only=True):
    dataset: Annotated[Ids, about("An id, or a list whose rows are taken together.")]
    name: Annotated[ModelName | None, about("Moves to the model when the job succeeds.")] = None
    promote_if: Annotated[PromoteIf | None, about("Guards the move of `name`.")] = None

    def __post_init__(self) -> None:
        listed(self.dataset)

    def document(self) -> dict[str, Any]:
        """As a job shows it: each solver with the options that apply to it, and no others."""
        document: dict[str, Any] = msgspec.to_builtins(self)
        if solvers := [options_of(each) for each in self.named_solvers]:
            document["solver"] = solvers if isinstance(self.solver, tuple) else solvers[0]
        return document
