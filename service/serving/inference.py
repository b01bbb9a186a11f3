"""The Open Inference Protocol v2 over REST. As it requires, unknown fields are passed over."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from halfspace.model.model import Model
from halfspace.tables.values.cells import cell_text
from service.backend import Backend
from service.http.bodies import parse_object, read_bytes
from service.http.problems import ApiError
from service.http.replies import Environ, Reply, json_reply
from service.http.spooling import Spool
from service.serving.answers import BLOCK_VALUES, InputRows, answer, count_values
from service.serving.offloading import LARGE_BODY_BYTES, in_child
from service.serving.predict import list_rows, matrix_rows
from service.serving.tensors import NUMERIC, invalid, parameters, read_tensors, text_bytes
from service.serving.traffic import count_as_scored
from store.encoding import Document, to_json

OUTPUTS = ("labels", "probabilities", "scores")

_HEADER_LENGTH = "Inference-Header-Content-Length"
_VALUES_PER_TEXT = 100  # Writing one takes as long as so many.
_WITH_SCORES: Document = {"include": ("scores",)}


class _Wanted(NamedTuple):
    binary: bool
    top: int = 0  # By Triton's classification extension: so many classes, as text.


class _Call(NamedTuple):
    body: bytes
    json_bytes: int  # at its start
    ref: str
    request_id: str
    model: Model
    notes: tuple[str, ...]


def find(backend: Backend, ref: str, version: str | None) -> tuple[Model, tuple[str, ...]]:
    """A model's one version is its id."""
    model, notes = backend.models.get(ref)
    if version not in (None, model.id):
        raise ApiError(404, "model_not_found", f"The version of this model is {model.id}.")
    return model, notes


def describe(model: Model, ref: str) -> Document:
    encoder = model.encoder
    ignored = {column.name for column in encoder.ignored}
    return {
        "name": ref,
        "versions": [model.id],
        "platform": "halfspace",
        "inputs": [
            {
                "name": c.name,
                "datatype": "FP64" if c.type in ("number", "sparse") else "BYTES",
                "shape": [-1, encoder.plain.width if c.type == "sparse" else 1],
            }
            for c in encoder.inputs
            if c.name not in ignored
        ],
        "outputs": [
            {"name": "labels", "datatype": model.typed_classes[0], "shape": [-1]},
            {"name": "probabilities", "datatype": "FP64", "shape": [-1, len(model.classes)]},
            {"name": "scores", "datatype": "FP64", "shape": [-1, len(model.discriminant.bias)]},
        ],
    }


def handle(backend: Backend, environ: Environ, ref: str, version: str | None = None) -> Reply:
    body = read_bytes(environ, backend.settings)
    declared = environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH", str(len(body)))
    if not (declared.isdecimal() and len(declared) < 16 and int(declared) <= len(body)):
        raise invalid(f"{_HEADER_LENGTH} must be the length of the JSON that starts the body.")
    model, notes = find(backend, ref, version)
    call = _Call(body, int(declared), ref, environ["halfspace.request"], model, notes)
    # Numbers in binary take no parsing.
    is_small = call.json_bytes <= LARGE_BODY_BYTES and len(body) <= 4 * LARGE_BODY_BYTES
    if is_small and (reply := _infer(backend, None, call)):
        return reply
    reply = in_child(backend, environ, _infer, call)
    backend.traffic.add(model, reply.counted)
    return reply


def _infer(backend: Backend, spool: Spool | None, call: _Call) -> Reply | None:
    """The reply or, outside a child process, None if it would be large."""
    body, length, ref, request_id, model, notes = call
    request = parse_object(body[:length], backend.settings)
    rows = _rows(model, read_tensors(request.get("inputs"), memoryview(body)[length:]))
    rows.notes = notes
    wanted = _wanted(request)
    options = _WITH_SCORES | {"probabilities": "probabilities" in wanted}
    ranked = rows.count * sum(min(each.top, len(model.classes)) for each in wanted.values())
    values = count_values(model, rows, options, backend.settings) + _VALUES_PER_TEXT * ranked
    if values > 4 * BLOCK_VALUES and not spool:
        return None
    rows.watch = partial(backend.traffic.see, model)
    counts = count_as_scored(model, rows) if spool else None
    fields = answer(model, rows, options)

    document: Document = {"model_name": ref, "model_version": model.id}
    document["id"] = request["id"] if isinstance(request.get("id"), str) else request_id
    if rows.notes:
        document["parameters"] = {"notes": " ".join(rows.notes)}
    outputs = [_output(model, name, fields[name], how) for name, how in wanted.items()]
    document["outputs"] = [tensor for tensor, _ in outputs]
    if not any(how.binary for how in wanted.values()):
        return json_reply(document)._replace(counted=counts)
    header = to_json(document)
    headers = [("Content-Type", "application/octet-stream"), (_HEADER_LENGTH, str(len(header)))]
    return Reply(200, headers, b"".join([header, *(data for _, data in outputs)]), counts)


def _rows(model: Model, tensors: dict[str, NDArray[Any]]) -> InputRows:
    inputs = model.encoder.inputs
    name, first = next(iter(tensors.items()))
    is_column = first.shape[1:] in ((), (1,))
    if len(tensors) == 1 and not (is_column and any(column.name == name for column in inputs)):
        if first.ndim == 1:  # One row, unless the model has one input.
            first = first.reshape((-1, 1) if len(inputs) == 1 else (1, -1))
        if first.dtype.kind in "fiu":
            return matrix_rows(model, first)
        return list_rows(model, first.tolist())
    if any(t.shape not in ((len(first),), (len(first), 1)) for t in tensors.values()):
        raise invalid("With one tensor per column, each has the shape [rows] or [rows, 1].")
    return InputRows(len(first), map(model.encoder.encode_columns, (tensors,)))


def _wanted(request: Document) -> dict[str, _Wanted]:
    binary = parameters(request).get("binary_data_output") is True
    outputs = request.get("outputs")
    if not outputs:
        return dict.fromkeys(OUTPUTS, _Wanted(binary))
    named = isinstance(outputs, list) and all(isinstance(output, dict) for output in outputs)
    if not named or any(output.get("name") not in OUTPUTS for output in outputs):
        raise invalid(f"outputs must be a list of objects named {', '.join(OUTPUTS)}.")
    wanted = {}
    for output in outputs:
        top = parameters(output).get("classification", 0)
        if type(top) is not int or top < 0 or (top and output["name"] == "labels"):
            raise invalid("classification is a number of classes, for probabilities or scores.")
        wanted[output["name"]] = _Wanted(parameters(output).get("binary_data", binary) is True, top)
    return wanted


def _ranked(model: Model, values: NDArray[Any], top: int) -> NDArray[np.object_]:
    """[rows, top] of `value:index:label`, highest first."""
    if values.shape[1] == 1:  # The one score of two classes is the positive one's.
        values = values * ([-1, 1] if model.discriminant.positive else [1, -1])
    order = np.argsort(-values, axis=1, kind="stable")[:, :top]
    names = [f"{index}:{cell_text(name)}" for index, name in enumerate(model.classes)]
    pairs = zip(np.take_along_axis(values, order, 1).ravel().tolist(), order.flat, strict=True)
    return np.array([f"{v!r}:{names[index]}" for v, index in pairs], object).reshape(order.shape)


def _output(model: Model, name: str, values: NDArray[Any], how: _Wanted) -> tuple[Document, bytes]:
    datatype, data = "FP64", b""
    if how.top:
        datatype, values = "BYTES", _ranked(model, values, how.top)
    elif name == "labels":
        datatype, classes = model.typed_classes
        values = classes[values]
    tensor = {"name": name, "datatype": datatype, "shape": values.shape}
    if not how.binary:
        return tensor | {"data": values.ravel()}, data
    if datatype == "BYTES":
        texts = values.ravel().tolist()
        data = b"".join(map({text: text_bytes(text) for text in {*texts}}.__getitem__, texts))
    else:
        data = values.astype(NUMERIC[datatype], copy=False).tobytes()
    return tensor | {"parameters": {"binary_data_size": len(data)}}, data
