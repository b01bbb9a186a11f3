"""The self-contained JSON form of a model."""

from marshmallow import fields, validate

from service.schemas.base import MATRIX, NUMBERS, List, Strict, about, scalar
from service.schemas.results import Importance, Training, Validation

FORMAT = "halfspace-model"
VERSION = 1


class PortableModel(Strict):
    format = fields.String(required=True, validate=validate.Equal(FORMAT))
    version = fields.Integer(
        required=True,
        strict=True,
        validate=validate.Equal(VERSION, error="This release reads version {other}, not {input}."),
    )
    classes = List(scalar(), required=True, validate=validate.Length(min=2))
    positive = scalar(
        "Of two classes, the one on the g(x) > 0 side.", required=True, allow_none=True
    )
    encoder = fields.Dict(required=True, metadata=about("How a row becomes features."))
    weights = fields.Raw(required=True, metadata=about("On the encoder's features.", **MATRIX))
    bias = fields.Raw(required=True, metadata=NUMBERS)
    temperature = fields.Float(required=True, validate=validate.Range(1e-150, 1e150))
    training = fields.Nested(Training, required=True)
    validation = fields.Nested(Validation, required=True, allow_none=True)
    importance = List(fields.Nested(Importance), required=True)
    notes = List(fields.String(), required=True)
