"""JSON bytes to Python values."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from halfspace.errors import HalfspaceError, past_limit
from halfspace.tables.formats.decoding import decode

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1
_LONGEST_INTEGER = 20


def parse_json(data: bytes, max_depth: int) -> object:
    """Parse JSON, with a byte-order mark, NaN and infinities allowed."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        return _parse_leniently(decode(data), max_depth)
    check_depth(data, max_depth)
    return value


def _parse_leniently(text: str, max_depth: int) -> object:
    check_depth(text.encode(), max_depth)
    try:
        value = json.loads(text, parse_int=_integer)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise HalfspaceError(
            "bad_json", f"This is not valid JSON: {error.msg} ({where})."
        ) from None
    except UnicodeEncodeError, RecursionError:
        detail = "This JSON holds half of a surrogate pair, or nests too deeply to read."
        raise HalfspaceError("bad_json", detail) from None
    return value


def _integer(digits: str) -> float:
    """Beyond 64 bits a float, as orjson has it."""
    fits = len(digits) <= _LONGEST_INTEGER and -(2**63) <= int(digits) < 2**64
    return int(digits) if fits else float(digits)


def check_depth(data: bytes, max_depth: int) -> None:
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = data.translate(None, _NOT_STRUCTURE)
    if len(structure) - structure.count(b'"') <= max_depth:
        return
    marks = np.frombuffer(structure.replace(b'""', b""), np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    depth = int(_STEPS[marks[~in_string]].cumsum(dtype=np.int32).max(initial=0))
    if depth > max_depth:
        what = f"The JSON nests {depth:,} levels deep"
        raise past_limit("json_too_deep", what, max_depth, "HALFSPACE_MAX_JSON_DEPTH")


def flatten(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """An object's values, with those of nested objects under dotted names."""
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat
