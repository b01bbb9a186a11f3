"""What the API's schemas share."""

from typing import Any

from marshmallow import Schema, fields, validate

from halfspace.schemas import Strict, Union

SCALAR = {"type": ["string", "number", "boolean"]}
NUMBERS = {"type": "array", "items": {"type": ["number", "null"]}}
MATRIX = {"type": "array", "items": NUMBERS}


def union_properties(converter: Any, field: fields.Field[Any], **_: Any) -> dict[str, Any]:
    """Describes a Union to apispec."""
    if not isinstance(field, Union):
        return {}
    options = [converter.field2property(option) for option in field.options.values()]
    options = [option for n, option in enumerate(options) if option not in options[:n]]
    return {"anyOf": options + [{"type": "null"}] * field.allow_none}


def about(text: str, **more: Any) -> dict[str, Any]:
    return {"description": text, **more}


class PageQuery(Strict):
    limit = fields.Integer(load_default=100, validate=validate.Range(1, 1000))
    after = fields.String(
        load_default=None,
        validate=validate.Regexp(
            r"^[0-9]{1,18}(?!\n)$", error="Give the `next` of an earlier page."
        ),
        metadata=about("The `next` of the page before."),
    )


def page_of(item: type[Schema]) -> type[Schema]:
    members: dict[str, fields.Field[Any]] = {
        "items": fields.List(fields.Nested(item), required=True, metadata=about("Newest first.")),
        "next": fields.String(required=True, allow_none=True),
    }
    return Schema.from_dict(members, name=f"{item.__name__}Page")


class ProblemSchema(Schema):
    title = fields.String(required=True)
    status = fields.Integer(required=True)
    code = fields.String(required=True, metadata=about("Stable, for programs."))
    detail = fields.String(required=True, metadata=about("The cause and the remedy."))
