"""Uploading and describing datasets."""

from typing import Any

from marshmallow import Schema, fields, validate

from halfspace.schemas import Strict, schema_of
from halfspace.tables.options import ReadOptions
from service.schemas.base import about

ReadQuery: Any = Strict.from_dict(dict(schema_of(ReadOptions)().fields))


class UploadQuery(ReadQuery):  # type: ignore[misc]
    name = fields.String(
        validate=validate.Length(1, 255), metadata=about("By default, the file's own name.")
    )


class PreviewQuery(Strict):
    limit = fields.Integer(load_default=20, validate=validate.Range(1, 100))


class Dataset(Schema):
    id = fields.String(required=True)
    name = fields.String(required=True, allow_none=True)
    rows = fields.Integer(required=True)
    created_at = fields.String(required=True)
    columns = fields.Raw(
        required=True,
        metadata=about(
            "Each has `name`, `type` and `missing`. A category also has `distinct`, and `text` if "
            "training will read its words.",
            type="array",
            items={"type": "object", "required": ["name", "type"]},
        ),
    )
    read_as = fields.Dict(required=True, metadata=about("How the file was read."))
    notes = fields.List(fields.String(), required=True)


class Preview(Schema):
    rows = fields.Raw(
        required=True, metadata=about("The first rows.", type="array", items={"type": "object"})
    )
