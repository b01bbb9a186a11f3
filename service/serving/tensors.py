"""Tensors of the Open Inference Protocol, in JSON and in its binary extension."""

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.http.problems import ApiError

NUMERIC = {
    "BOOL": np.dtype("?"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}

_LENGTH = struct.Struct("<I")
_MOST_ROWS = 1 << 31


def invalid(detail: str) -> ApiError:
    return ApiError(400, "invalid_request", detail)


def parameters(holder: dict[str, Any]) -> dict[str, Any]:
    found = holder.get("parameters")
    return found if isinstance(found, dict) else {}


def read_tensors(inputs: Any, binary: memoryview) -> dict[str, NDArray[Any]]:
    """Binary numbers stay typed. All else is objects, for the encoder to judge cell by cell."""
    if not (isinstance(inputs, list) and inputs and all(isinstance(t, dict) for t in inputs)):
        raise invalid("inputs must be a list of tensors, each with name, shape, datatype and data.")
    tensors = {}
    for tensor in inputs:
        name, shape, datatype = _header(tensor)
        size = parameters(tensor).get("binary_data_size")
        if size is None:
            cells = _from_json(name, tensor.get("data"))
        elif type(size) is int and 0 <= size <= len(binary):
            cells, binary = _from_bytes(name, datatype, binary[:size]), binary[size:]
        else:
            raise invalid(f"Input {name!r}: binary_data_size runs past the end of the body.")
        if len(cells) != math.prod(shape):
            raise invalid(f"Input {name!r} has {len(cells)} values, which do not fill {shape}.")
        if name in tensors:
            raise invalid(f"Input {name!r} is given twice.")
        tensors[name] = cells.reshape(shape)
    if len(binary):
        raise invalid(f"{len(binary)} bytes of the body belong to no input.")
    return tensors


def _header(tensor: dict[str, Any]) -> tuple[str, list[int], str]:
    name, shape, datatype = tensor.get("name"), tensor.get("shape"), tensor.get("datatype")
    if not isinstance(name, str):
        raise invalid("Each input needs a name.")
    sizes = isinstance(shape, list) and all(type(n) is int and 0 <= n < _MOST_ROWS for n in shape)
    if not (isinstance(shape, list) and sizes and len(shape) in (1, 2) and all(shape[1:])):
        raise invalid(f"Input {name!r}: shape must be [rows, inputs], [rows, 1] or [rows].")
    if not isinstance(datatype, str) or (datatype != "BYTES" and datatype not in NUMERIC):
        raise invalid(f"Input {name!r}: datatype must be BYTES or one of {', '.join(NUMERIC)}.")
    return name, shape, datatype


def _from_json(name: str, data: Any) -> NDArray[Any]:
    if not isinstance(data, list):
        raise invalid(f"Input {name!r} needs a list in `data`.")
    if data and isinstance(data[0], list):
        if not all(isinstance(row, list) and len(row) == len(data[0]) for row in data):
            raise invalid(f"Input {name!r} has rows of different lengths.")
        data = [cell for row in data for cell in row]
    return np.fromiter(data, object, len(data))


def _from_bytes(name: str, datatype: str, data: memoryview) -> NDArray[Any]:
    try:
        if datatype != "BYTES":
            return np.frombuffer(data, NUMERIC[datatype])
        cells, start = [], 0
        while start < len(data):
            stop = start + _LENGTH.size + _LENGTH.unpack_from(data, start)[0]
            if stop > len(data):
                raise ValueError
            cells.append(str(data[start + _LENGTH.size : stop], "utf-8"))
            start = stop
        return np.array(cells, dtype=object)
    except ValueError, struct.error:
        what = "length-prefixed UTF-8 texts" if datatype == "BYTES" else f"{datatype} values"
        raise invalid(f"Input {name!r}: its bytes are not whole {what}.") from None


def text_bytes(text: str) -> bytes:
    data = text.encode()
    return _LENGTH.pack(len(data)) + data
