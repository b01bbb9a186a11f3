"""What training tells of a model.

A field that may be UNSET is either optional, or one that an imported model's file may lack.
"""

from typing import Annotated, Any, Literal

from msgspec import UNSET, UnsetType

from halfspace.errors import HalfspaceError
from halfspace.records import Label, Record
from solvers.results import Stop
from solvers.spec import about

Method = Literal["folds", "holdout", "dataset"]


class Certificate(Record, frozen=True):
    """Proof that no linear machine separates the rows, which count from 1."""

    rows: list[int] = []
    weights: list[float] = []
    rivals: list[Label] | UnsetType = UNSET


class Training(Record, frozen=True):
    solver: str
    stop: Stop
    separable: Annotated[bool | None, about("Null unless proved.")] = None
    iterations: int | UnsetType = UNSET
    updates: int | None = None
    errors: Annotated[int, about("Training rows that it predicts wrongly.")] | UnsetType = UNSET
    criterion: float | None = None
    margin: float | None = None
    seconds: Annotated[float, about("The final fit alone.")] | UnsetType = UNSET
    rows: int | UnsetType = UNSET
    options: Annotated[dict[str, Any], about("The solver's, with the rate that it used.")] = {}
    certificate: Certificate | UnsetType = UNSET


class ClassMetrics(Record, frozen=True):
    precision: float | None
    recall: float | None
    f1: float | None
    rows: int


class Threshold(Record, frozen=True):
    threshold: float
    flagged: Annotated[float, about("The share of rows called positive.")]
    precision: float | None
    recall: float | None


class Validation(Record, frozen=True, kw_only=True):
    """A metric that is undefined, such as the recall of a class with no rows, is None."""

    method: Method
    rows: Annotated[int, about("Rows scored.")] | UnsetType = UNSET
    accuracy: float
    baseline_accuracy: Annotated[float | None, about("Of always choosing the commonest class.")] = (
        None
    )
    balanced_accuracy: float | None = None
    log_loss: float | None = None
    auc: float | None = None
    confusion: Annotated[list[list[int | float]], about("True class by row, predicted by column.")]
    per_class: dict[str, ClassMetrics] = {}
    thresholds: Annotated[list[Threshold], about("For two classes.")] | UnsetType = UNSET


class Importance(Record, frozen=True):
    name: str
    importance: float


class Report(Record, frozen=True):
    training: Training
    validation: Validation | None
    importance: Annotated[list[Importance], about("Inputs by their share of the scores' spread.")]
    notes: list[str]


class Failure(Record, frozen=True, omit_defaults=True):
    code: str
    detail: str
    certificate: Certificate | None = None

    @classmethod
    def of(cls, error: HalfspaceError) -> "Failure":
        return cls(error.code, error.detail, error.certificate)


class Standing(Record, frozen=True, omit_defaults=True):
    """A candidate's entry in the leaderboard of a comparison."""

    solver: dict[str, Any]
    degree: int
    status: Literal["succeeded", "failed"]
    score: float | None = None
    accuracy: float | None = None
    stops: list[Stop] | None = None
    seconds: float | None = None
    error: Failure | None = None
