"""What training tells of a model.

A field that may be UNSET is either optional, or one that an imported model's file may lack.
"""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, field, structs

from halfspace.errors import HalfspaceError
from halfspace.records import Label, Record
from solvers.results import Stop
from solvers.spec import about

Method = Literal["folds", "holdout", "dataset"]
Count = int | float  # Row weights need not be whole.


class Certificate(Record, frozen=True):
    """Proof that no linear machine separates the rows, which count from 1."""

    rows: list[int] = []
    weights: list[float] = []
    rivals: list[Label] | UnsetType = UNSET


class Part(Record, frozen=True):
    """One of the fits whose scores a blend sums."""

    basis: list[str]
    l2: float
    share: float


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
    inputs: Annotated[int, about("Those that have a weight other than 0.")] | UnsetType = UNSET
    options: Annotated[dict[str, Any], about("The solver's, with the rate that it used.")] = {}
    certificate: Certificate | UnsetType = UNSET
    blend: Annotated[list[Part], about("The rest tells of its last part.")] | UnsetType = UNSET


class ClassMetrics(Record, frozen=True):
    precision: float | None
    recall: float | None
    f1: float | None
    rows: Count


class Threshold(Record, frozen=True):
    threshold: float
    flagged: Annotated[float, about("The share of rows called positive.")]
    precision: float | None
    recall: float | None


class Lift(Threshold, frozen=True):
    lift: Annotated[float | None, about("The precision over the share of rows that are positive.")]


class Band(Record, frozen=True):
    """Rows of similar probability: of the positive class, or with more classes of the label."""

    rows: Count
    predicted: float
    actual: float


class Validation(Record, frozen=True, kw_only=True):
    """A metric that is undefined, such as the recall of a class with no rows, is None."""

    method: Method
    rows: Annotated[Count, about("Rows scored, each as its weight.")] | UnsetType = UNSET
    group: Annotated[str | None, about("The column whose values each stayed on one side.")] = None
    time: Annotated[str | None, about("The column by which the scored rows were later.")] = None
    groups: Annotated[
        int | None, about("Among the scored rows: by that column, as copies, or as weighted rows.")
    ] = None
    accuracy: float
    baseline_accuracy: Annotated[float | None, about("Of always choosing the commonest class.")] = (
        None
    )
    balanced_accuracy: float | None = None
    log_loss: float | None = None
    log_loss_error: Annotated[float | None, about("Its standard error.")] = None
    auc: float | None = None
    average_precision: float | None = None
    confusion: Annotated[list[list[Count]], about("True class by row, predicted by column.")]
    per_class: dict[str, ClassMetrics] = {}
    thresholds: Annotated[list[Threshold], about("For two classes.")] | UnsetType = UNSET
    lift: Annotated[list[Lift], about("For two classes, by share flagged.")] | UnsetType = UNSET
    calibration: list[Band] | UnsetType = UNSET


class Importance(Record, frozen=True):
    name: str
    importance: Annotated[float, about("Its share of all the inputs' losses.")]
    loss: Annotated[float | None, about("How far log loss rises without it.")] = None


_Cost = Annotated[float, Meta(gt=0, le=1e15)]
_Share = Annotated[float, Meta(gt=0, le=1)]
_Probability = Annotated[float, Meta(ge=0, le=1)]


class Costs(Record, frozen=True):
    false_positive: Annotated[_Cost, about("Of flagging a row of the other class.")]
    false_negative: Annotated[_Cost, about("Of missing a row of the class.")]


class DecisionSpec(Record, frozen=True, omit_defaults=True):
    """How a job asks for rows to be flagged as one of two classes."""

    label: Annotated[Label | None, about("The class to flag. It becomes the positive one.")] = (
        field(default=None, name="class")
    )
    threshold: Annotated[_Probability | None, about("From this probability.")] = None
    flag: Annotated[_Share | None, about("This share of the rows.")] = None
    recall: Annotated[_Share | None, about("Enough to find this share of the class.")] = None
    precision: Annotated[_Share | None, about("As many as leave this share of them right.")] = None
    costs: Annotated[Costs | None, about("So that the mistakes cost least.")] = None

    def __post_init__(self) -> None:
        if (self.threshold, self.flag, self.recall, self.precision, self.costs).count(None) != 4:
            raise ValueError("Give exactly one of threshold, flag, recall, precision and costs.")


class Decision(Record, frozen=True):
    """Rows are labelled as the class from this probability on. The figures are those to expect."""

    label: Label = field(name="class")
    threshold: _Probability
    asked: DecisionSpec
    flagged: Annotated[float | None, about("The share of rows.")] = None
    precision: float | None = None
    recall: float | None = None
    cost: Annotated[float | None, about("Of the mean row, by `costs`.")] = None

    def measured(self, validation: Validation, positive: int) -> Decision:
        """With the figures of some rows that it labelled."""
        other, own = validation.confusion[1 - positive], validation.confusion[positive]
        rows, costs = sum(own) + sum(other), self.asked.costs
        wrong, missed = other[positive] / rows, own[1 - positive] / rows
        figures = [*validation.per_class.values()][positive]
        return structs.replace(
            self,
            flagged=own[positive] / rows + wrong,
            precision=figures.precision,
            recall=figures.recall,
            cost=costs.false_positive * wrong + costs.false_negative * missed if costs else None,
        )


class Word(Record, frozen=True):
    """A word of a text, or a tag."""

    column: str
    word: str
    contribution: Annotated[float, about("What it adds to the class's score, against the others.")]


class Intervals(Record, frozen=True):
    """95% bounds on each plain feature's weight, or on a level's less that of its reference."""

    note: str  # how the standard errors were found, or why there are none
    bounds: list[list[float] | None] = []
    references: dict[str, int] = {}  # for each category, its reference level's place


class Report(Record, frozen=True):
    training: Training
    validation: Validation | None
    importance: Annotated[list[Importance], about("Inputs by what is lost without them.")]
    notes: list[str]
    decision: Decision | UnsetType = UNSET
    monotone: Annotated[dict[str, int], about("As its job gave it.")] | UnsetType = UNSET
    intervals: Intervals | UnsetType = UNSET
    words: Annotated[dict[str, list[Word]], about("Those that tell each class.")] | UnsetType = (
        UNSET
    )


class Failure(Record, frozen=True, omit_defaults=True):
    code: str
    detail: str
    certificate: Certificate | None = None

    @classmethod
    def of(cls, error: HalfspaceError) -> Failure:
        return cls(error.code, error.detail, error.certificate)


class Standing(Record, frozen=True, omit_defaults=True):
    """A candidate's entry in the leaderboard of a comparison."""

    solver: dict[str, Any]
    degree: int
    basis: Literal["linear"] | list[str]
    status: Literal["succeeded", "failed"]
    score: Annotated[float | None, about("By the job's `metric`.")] = None
    log_loss: float | None = None
    accuracy: float | None = None
    inputs: Annotated[int | None, about("In use: in the model, or the splits' median.")] = None
    stops: list[Stop] | None = None
    seconds: float | None = None
    error: Failure | None = None
    blend: list[Part] | None = None
