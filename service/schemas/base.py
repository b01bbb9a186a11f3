"""Strict input schemas, and the few kinds of field that marshmallow lacks."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from marshmallow import RAISE, Schema, ValidationError, fields, pre_load, validate

SCALAR = {"type": ["string", "number", "boolean"]}
NUMBERS = {"type": "array", "items": {"type": ["number", "null"]}}
MATRIX = {"type": "array", "items": NUMBERS}

NAME = validate.Regexp(
    r"^(?!mdl_)[A-Za-z0-9][A-Za-z0-9._-]{0,63}(?!\n)$",
    error="A name has up to 64 letters, digits, dots, dashes and underscores, starts with a "
    "letter or digit, and does not start with mdl_.",
)


def suggestion(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    near = get_close_matches(word[:80].lower(), names, n=1, cutoff=0.5)
    return f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(names)}."


class Strict(Schema):
    """Refuses an unknown field, with the nearest known name."""

    class Meta:
        unknown = RAISE

    @pre_load
    def refuse_unknown(self, data: Any, **_: Any) -> Any:
        if isinstance(data, Mapping):
            for name in data:
                if name not in self.load_fields:
                    raise ValidationError(
                        f"Unknown field. {suggestion(name, self.load_fields)}", name
                    )
        return data


class Choice(validate.OneOf):
    def __call__(self, value: Any) -> Any:
        if value not in self.choices:
            raise ValidationError(f"{value[:80]!r} is unknown. {suggestion(value, self.choices)}")
        return value


class List(fields.List[Any]):
    """Checks its length first and stops at the first bad item, so that a refusal is quick."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> list[Any]:
        if not isinstance(value, list):
            raise self.make_error("invalid")
        self._validate(value)
        items: list[Any] = []
        try:
            for item in value:
                items.append(self.inner.deserialize(item))
        except ValidationError as error:
            raise ValidationError({len(items): error.messages}) from None
        return items


class Union(fields.Field[Any]):
    """One of several fields, chosen by JSON type so that its own message reaches the user."""

    def __init__(
        self, options: dict[type, fields.Field[Any]], expected: str, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.options = options
        self._expected = expected

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if type(value) not in self.options:
            raise ValidationError(f"Expected {self._expected}.")
        return self.options[type(value)].deserialize(value)


def union_properties(converter: Any, field: fields.Field[Any], **_: Any) -> dict[str, Any]:
    """Describes a Union to apispec."""
    if not isinstance(field, Union):
        return {}
    options = [converter.field2property(option) for option in field.options.values()]
    return {"anyOf": options + [{"type": "null"}] * field.allow_none}


def about(text: str, **more: Any) -> dict[str, Any]:
    return {"description": text, **more}


def scalar(text: str = "A class, as in the data.", **kwargs: Any) -> fields.Raw:
    def check(value: Any) -> None:
        if not isinstance(value, str | int | float):
            raise ValidationError("Expected text, a number or a boolean.")

    types = SCALAR["type"] + ["null"] * ("load_default" in kwargs or "allow_none" in kwargs)
    return fields.Raw(validate=check, metadata=about(text, type=types), **kwargs)


def positive(text: str, **kwargs: Any) -> fields.Float:
    # apispec would document an exclusive range as inclusive.
    return fields.Float(validate=above(0), metadata=about(text, exclusiveMinimum=0), **kwargs)


def above(minimum: float) -> Callable[[float], None]:
    def check(value: float) -> None:
        if value <= minimum:
            raise ValidationError(f"Must be greater than {minimum:g}.")

    return check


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
