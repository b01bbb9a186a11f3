"""Asking for predictions, and the answer."""

from typing import Any

from marshmallow import Schema, ValidationError, fields, pre_load, validate

from halfspace.model.reasons import Reason
from halfspace.model.report import Word
from halfspace.schemas import Choice, List, Strict, schema_of
from service.schemas.base import MATRIX, NUMBERS, SCALAR, about
from service.schemas.datasets import ReadQuery

EXTRAS = ("scores", "distances", "contributions", "reasons", "words")


class PredictOptions(Strict):
    model = fields.String(
        required=True, validate=validate.Length(1, 64), metadata=about("An id or a name.")
    )
    include = List(fields.String(validate=Choice(EXTRAS)))
    threshold = fields.Float(
        validate=validate.Range(0, 1),
        metadata=about(
            "For two classes, the probability from which the label is the positive one. It "
            "overrides the model's decision."
        ),
    )
    probabilities = fields.Boolean(metadata=about("false leaves them out, for labels alone."))
    top = fields.Integer(
        validate=validate.Range(1),
        metadata=about("Give this many likeliest classes, in place of every probability."),
    )
    echo = List(fields.String(), metadata=about("Columns to return as they came."))


def _is_list(rows: Any) -> None:
    if not isinstance(rows, list):
        raise ValidationError('Expected a list of rows, such as [[5.1, 3.5]] or [{"age": 30}].')


class PredictRequest(PredictOptions):
    rows = fields.Raw(
        required=True,
        validate=_is_list,
        metadata=about(
            "Each is an object, matched by name, or an array in the order of the model's `inputs`. "
            "A model that uses only one text also takes that text alone.",
            type="array",
            items={
                "anyOf": [{"type": "object"}, {"type": "array", "items": {}}, {"type": "string"}]
            },
        ),
    )


class PredictQuery(PredictOptions, ReadQuery):  # type: ignore[misc]
    @pre_load
    def split_commas(self, data: Any, **_: Any) -> Any:
        words = data.get("include", [])
        return {**data, "include": [word for value in words for word in value.split(",")]}


class Prediction(Schema):
    model = fields.String(required=True)
    classes = fields.Raw(required=True, metadata={"type": "array", "items": SCALAR})
    labels = fields.Raw(required=True, metadata={"type": "array", "items": SCALAR})
    probabilities = fields.Raw(
        metadata=about("In the order of `classes`. Absent with `top`, or if not wanted.", **MATRIX)
    )
    top_classes = fields.Raw(
        metadata=about(
            "With `top`, each row's likeliest.",
            type="array",
            items={"type": "array", "items": SCALAR},
        )
    )
    top_probabilities = fields.Raw(metadata=about("Of those classes.", **MATRIX))
    scores = fields.Raw(metadata=about("g(x): one value a row for two classes.", **MATRIX))
    distances = fields.Raw(metadata=about("To the nearest boundary.", **NUMBERS))
    contributions = fields.Raw(
        metadata=about(
            "For each row and score, a `base` and a value by input in `columns`; they sum to it.",
            type="array",
            items={"type": "array", "items": {"type": "object", "required": ["base", "columns"]}},
        )
    )
    reasons = fields.List(
        fields.List(fields.Nested(schema_of(Reason))),
        metadata=about("For each row, the few inputs that count most towards its label."),
    )
    words = fields.List(
        fields.List(fields.Nested(schema_of(Word))),
        metadata=about("For each row, the words and tags that count most towards its label."),
    )
    echo = fields.Dict(metadata=about("The echoed columns by name."))
    notes = fields.List(fields.String(), required=True)
