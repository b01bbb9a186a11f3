"""A job's fields as Python callers give them: as a mapping, as keywords, and with numpy values."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from halfspace.errors import HalfspaceError


def job_fields(spec: Any, fields: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(spec, msgspec.Struct | Mapping | None):
        detail = 'Give one table and name its label, as in train(frame, label="churned").'
        raise HalfspaceError("invalid_request", detail)
    given = msgspec.to_builtins(spec) if isinstance(spec, msgspec.Struct) else dict(spec or {})
    given |= fields
    if type(label := as_json(given.get("label"))) is int:  # pandas may number its columns.
        given["label"] = str(label)
    return dict(given)


def as_json(value: Any) -> Any:
    """As JSON would carry it: lists for tuples and arrays, plain scalars, and text for keys."""
    if isinstance(value, Mapping):
        return {_as_key(as_json(key)): as_json(each) for key, each in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    return [*map(as_json, value)] if isinstance(value, list | tuple | set) else value


def _as_key(key: Any) -> str:
    return json.dumps(key) if isinstance(key, bool) else str(key)
