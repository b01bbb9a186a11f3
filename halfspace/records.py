"""Typed, frozen records. Specs, reports and stored forms are each declared once, as one."""

from collections.abc import Iterable
from typing import Any

import msgspec
import orjson

Label = str | int | float | bool


class Record(msgspec.Struct, frozen=True):
    pass


def choices(values: Iterable[str]) -> msgspec.Meta:
    """For text whose valid values come from a registry, and so cannot be a `Literal`."""
    return msgspec.Meta(extra={"choices": tuple(values)})


def to_json(value: object) -> bytes:
    """Strict JSON from records, arrays and plain values. NaN and infinity become null."""
    return orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else msgspec.to_builtins(value)
