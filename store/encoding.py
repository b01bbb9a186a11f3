"""How values are written: ids, times, JSON and raw arrays. Nothing is pickled."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import orjson

Document = dict[str, Any]

_ID_PREFIXES = {"dataset": "ds_", "job": "job_", "model": "mdl_"}


def new_id(kind: str) -> str:
    return _ID_PREFIXES[kind] + secrets.token_hex(10)


def is_model_id(ref: str) -> bool:
    return ref.startswith(_ID_PREFIXES["model"])


def timestamp(stamp: bytes | int) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=int(stamp))
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def to_json(value: object) -> bytes:
    """Strict JSON: NaN and infinity become null."""
    return orjson.dumps(value, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)
