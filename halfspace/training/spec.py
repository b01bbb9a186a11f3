"""What a user may ask of a job."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from service.schemas.base import NAME, Choice, List, Strict, Union, about, above, positive, scalar
from solvers.catalog import OPTIONS, SOLVERS, Option

MAX_CANDIDATES = 50
METRICS = ("accuracy", "balanced_accuracy", "auc", "log_loss")


def _solver_option(option: Option) -> fields.Field[Any]:
    common: dict[str, Any] = {"allow_none": True, "metadata": about(option.help)}
    numbers = List(fields.Float())
    if option.kind == "choice":
        return fields.String(validate=Choice(option.choices), **common)
    if option.kind == "boolean":
        return fields.Boolean(truthy={True}, falsy={False}, **common)
    if option.kind == "vector":
        row = Union(
            {float: fields.Float(), int: fields.Float(), list: numbers}, "a number or a list"
        )
        return List(row, **common)
    if option.kind == "targets":
        named = fields.String(validate=Choice(("ones", "fisher")))
        return Union({str: named, list: numbers}, '"ones", "fisher" or a list', **common)
    rules: list[Any] = [validate.Range(option.minimum, option.maximum)]
    if option.exclusive_minimum and option.minimum is not None:
        rules = [above(option.minimum), validate.Range(max=option.maximum)]
        common["metadata"]["exclusiveMinimum"] = option.minimum
    if option.kind == "integer":
        return fields.Integer(strict=True, validate=rules, **common)
    return fields.Float(validate=rules, **common)


SolverSpec: Any = Strict.from_dict(
    {
        "name": fields.String(required=True, validate=Choice(list(SOLVERS))),
        **{name: _solver_option(option) for name, option in OPTIONS.items()},
    },
    name="SolverSpec",
)


def _columns(text: str) -> List:
    return List(fields.String(), load_default=list, metadata=about(text))


class FeaturesSpec(Strict):
    drop = _columns("Columns to leave out; they are no inputs of the model.")
    keep = _columns("Columns to use though they would be ignored.")
    categorical = _columns("Columns of numbers to treat as categories.")
    degree = fields.Integer(
        strict=True,
        load_default=None,
        validate=validate.Range(1, 10),
        metadata=about("Use all products up to this degree. By default 1, or `auto` chooses."),
    )
    standardize = fields.Boolean(
        load_default=True, metadata=about("Centre numbers and divide by their standard deviation.")
    )


class ValidationSpec(Strict):
    folds = fields.Integer(strict=True, validate=validate.Range(2, 100))
    holdout = positive("The share of rows to score, below 1.")
    dataset = fields.String(
        validate=validate.Length(1, 64), metadata=about("A second dataset to score.")
    )

    @validates_schema
    def one_method(self, data: dict[str, Any], **_: Any) -> None:
        if len(data) != 1:
            raise ValidationError("Give exactly one of folds, holdout and dataset.")
        if data.get("holdout", 0) >= 1:
            raise ValidationError("Give a share below 1, such as 0.2.", "holdout")


class PromoteIf(Strict):
    metric = fields.String(load_default="accuracy", validate=Choice(METRICS))
    min = fields.Float(metadata=about("The least acceptable figure."))
    max = fields.Float(metadata=about("The greatest acceptable log_loss."))
    max_drop = fields.Float(
        validate=validate.Range(0),
        metadata=about("How much worse than the name's present model, on the validation dataset."),
    )

    @validates_schema
    def has_a_bound(self, data: dict[str, Any], **_: Any) -> None:
        bound, other = ("max", "min") if data["metric"] == "log_loss" else ("min", "max")
        if other in data or len(data) == 1:
            raise ValidationError(f"For {data['metric']}, give {bound}, max_drop or both.")


_CANDIDATE = Union(
    {str: fields.String(validate=Choice(list(SOLVERS))), dict: fields.Nested(SolverSpec)},
    "a solver's name or an object",
)


class JobSpec(Strict):
    dataset = fields.String(required=True, validate=validate.Length(1, 64))
    label = fields.String(
        load_default=None, metadata=about("The column to predict, unless the format marks one.")
    )
    name = fields.String(
        load_default=None,
        validate=NAME,
        metadata=about("Moves to the model when the job succeeds."),
    )
    solver = Union(
        {
            str: fields.String(validate=Choice(["auto", *SOLVERS])),
            dict: fields.Nested(SolverSpec),
            list: List(_CANDIDATE, validate=validate.Length(1, MAX_CANDIDATES)),
        },
        "a solver's name, an object, or a list of them",
        load_default="auto",
        metadata=about("One solver, a list to compare, or `auto`. See GET /solvers."),
    )
    features = fields.Nested(FeaturesSpec, load_default=lambda: FeaturesSpec().load({}))
    classes = List(
        scalar(), load_default=None, metadata=about("Train on the rows of these classes only.")
    )
    positive = scalar("Of two classes, the one on the g(x) > 0 side.", load_default=None)
    class_weight = Union(
        {
            str: fields.String(validate=Choice(["balanced"])),
            dict: fields.Dict(fields.String(), fields.Float(validate=validate.Range(1e-9, 1e9))),
        },
        '"balanced" or an object from class to weight',
        load_default=None,
    )
    validation = Union(
        {str: fields.String(validate=Choice(["auto"])), dict: fields.Nested(ValidationSpec)},
        '"auto", null or an object such as {"folds": 5}',
        load_default="auto",
        allow_none=True,
    )
    promote_if = fields.Nested(
        PromoteIf, load_default=None, metadata=about("Guards the move of `name`.")
    )
    seed = fields.Integer(strict=True, load_default=0, validate=validate.Range(0, 2**32 - 1))


class WaitQuery(Strict):
    wait = fields.Float(
        load_default=0,
        validate=validate.Range(0),
        metadata=about("Answer as soon as the job ends, or after this many seconds (50 at most)."),
    )
