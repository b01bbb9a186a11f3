"""Marshmallow schemas, made from records. They check requests, with messages fit for users."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, cast

import msgspec
from marshmallow import RAISE, Schema, ValidationError, fields, post_load, pre_load, validate
from msgspec import inspect

from halfspace.errors import HalfspaceError

_SHOWN_ERRORS = 5
_JSON_TYPES: dict[type, tuple[type, str]] = {
    fields.String: (str, "text"),
    fields.Integer: (int, "a number"),
    fields.Float: (float, "a number"),
    fields.Boolean: (bool, "a boolean"),
    fields.Dict: (dict, "an object"),
    fields.Nested: (dict, "an object"),
}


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

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not isinstance(value, list):
            raise self.make_error("invalid")
        self._validate(value)
        items: list[Any] = []
        try:
            for item in value:
                items.append(self.inner.deserialize(item))
        except ValidationError as error:
            raise ValidationError({len(items): error.messages}) from None
        return tuple(items)

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> Any:
        return value  # What is stored is JSON already, and may be a large matrix.


class Union(fields.Field[Any]):
    """One of several fields, chosen by JSON type so that its own message reaches the user."""

    def __init__(self, options: Iterable[fields.Field[Any]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        kinds = {option: _JSON_TYPES.get(type(option), (list, "a list")) for option in options}
        self.options = {kind: option for option, (kind, _) in kinds.items()}
        self._expected = " or ".join(dict.fromkeys(words for _, words in kinds.values()))

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        kind = float if type(value) is int and int not in self.options else type(value)
        if kind not in self.options:
            raise ValidationError(f"Expected {self._expected}.")
        return self.options[kind].deserialize(value)


@cache
def schema_of(record: type) -> type[Schema]:
    """A schema that loads the record. Its `__post_init__` may refuse with a ValueError."""

    def build(_: Schema, data: dict[str, Any], **__: Any) -> Any:
        try:
            return record(**{attributes[name]: value for name, value in data.items()})
        except ValueError as error:
            raise ValidationError(str(error)) from None

    members: dict[str, Any] = {"build": post_load(build)}
    attributes = {each.encode_name: each.name for each in msgspec.structs.fields(record)}
    for each in cast(inspect.StructType, inspect.type_info(record)).fields:
        members[each.encode_name] = field = _field(each.type, required=each.required)
        if each.default not in (msgspec.NODEFAULT, None, ()):
            field.metadata = {**field.metadata, "default": msgspec.to_builtins(each.default)}
    return type(record.__name__, (Strict,), members)


def parse[T](record: type[T], data: Any) -> T:
    try:
        return cast(T, schema_of(cast(Any, record))().load(data))
    except ValidationError as error:
        raise invalid_request(error) from None


def invalid_request(error: ValidationError) -> HalfspaceError:
    return HalfspaceError("invalid_request", " ".join([*_flatten(error.messages)][:_SHOWN_ERRORS]))


def _field(kind: Any, extra: Mapping[str, Any] | None = None, **given: Any) -> fields.Field[Any]:
    extra = extra or {}
    match kind:
        case inspect.Metadata():
            given["metadata"] = {**given.get("metadata", {}), **(kind.extra_json_schema or {})}
            return _field(kind.type, kind.extra or extra, **given)
        case inspect.UnionType():
            options = [each for each in kind.types if not isinstance(each, inspect.NoneType)]
            given.setdefault("allow_none", kind.includes_none)
            return (
                Union(map(_field, options), **given) if options[1:] else _field(options[0], **given)
            )
        case inspect.LiteralType():
            return fields.String(validate=Choice(kind.values), **given)
        case inspect.StrType() if "choices" in extra:
            return fields.String(validate=Choice(extra["choices"]), **given)
        case inspect.StrType() if kind.pattern:
            return fields.String(validate=validate.Regexp(kind.pattern, **extra), **given)
        case inspect.StrType():
            return fields.String(validate=_length(kind), **given)
        case inspect.IntType():
            return fields.Integer(strict=True, validate=_range(kind), **given)
        case inspect.FloatType():
            bounds = {"exclusiveMinimum": kind.gt, "exclusiveMaximum": kind.lt}
            stated = {name: bound for name, bound in bounds.items() if bound is not None}
            given["metadata"] = given.get("metadata", {}) | stated  # apispec leaves these out.
            return fields.Float(validate=_range(kind), **given)
        case inspect.BoolType():
            return fields.Boolean(**given)
        case inspect.CollectionType():
            return List(_field(kind.item_type), validate=_length(kind), **given)
        case inspect.DictType():
            is_any = isinstance(kind.value_type, inspect.AnyType)
            return fields.Dict(values=None if is_any else _field(kind.value_type), **given)
    return fields.Nested(schema_of(kind.cls), **given)


def _length(kind: Any) -> list[Any]:
    bounded = kind.min_length or kind.max_length
    return [validate.Length(kind.min_length, kind.max_length)] if bounded else []


def _range(kind: Any) -> list[Any]:
    low, high = (kind.ge if kind.gt is None else kind.gt), (kind.le if kind.lt is None else kind.lt)
    rule = validate.Range(low, high, min_inclusive=kind.gt is None, max_inclusive=kind.lt is None)
    return [] if low is high is None else [rule]


def _flatten(messages: Any, path: str = "") -> Iterator[str]:
    """Marshmallow's nested messages as `features.drop[0]: Not a valid string.`"""
    if isinstance(messages, dict):
        for name, inner in messages.items():
            step = f"[{name}]" if isinstance(name, int) else f".{name[:80]}"
            yield from _flatten(inner, path if name in ("_schema", "value") else path + step)
    elif isinstance(messages, list):
        for inner in messages:
            yield from _flatten(inner, path)
    else:
        yield f"{path.removeprefix('.')}: {messages}" if path else str(messages)
