"""Reading a large JSON matrix of numbers without making a Python object for each."""

from typing import Any

import numpy as np
import simdjson

from halfspace.arrays import Floats

_WORTH_IT_BYTES = 2048


def split_rows(body: bytes) -> tuple[dict[str, Any], Floats] | None:
    """The other fields and the `rows` of a body whose rows are all numbers and all one length.

    Anything else gives None, and is left to the general reader and its messages.
    """
    if len(body) < _WORTH_IT_BYTES:
        return None
    try:
        document = simdjson.Parser().parse(body)
        if not isinstance(document, simdjson.Object) or len({*document.keys()}) != len(document):
            return None
        rows = document["rows"]
        if not isinstance(rows, simdjson.Array):
            return None
        numbers = np.frombuffer(rows.as_buffer(of_type="d"))
        widths = set(map(len, rows))  # type: ignore[arg-type]
        others = {name: _flat(document[name]) for name in document if name != "rows"}
    except ValueError, TypeError, KeyError, RuntimeError:
        return None
    # `as_buffer` flattens any nesting, which shows as extra brackets.
    lists = 1 + len(rows) + sum(isinstance(value, list) for value in others.values())
    if len(widths) != 1 or body.count(b"[") != lists:
        return None
    return others, numbers.reshape(len(rows), widths.pop())


def _flat(value: Any) -> Any:
    if isinstance(value, simdjson.Object):
        raise TypeError
    return [*map(_flat, value)] if isinstance(value, simdjson.Array) else value
